// For a strided section, Clang first stores the address of its first element in the array of begin pointers,
// and then overwrites it with the address of a list of axes, from which that element cannot be found. This
// saves it.
#include "protocol/strided.h"

#include <llvm/IR/IRBuilder.h>

#include "passes/common/kernels.h"
#include "passes/repair/repairs.h"

namespace slipway::passes {

using namespace llvm;

namespace {

struct Place {
  const Value* array;
  std::int64_t offset;
  bool operator==(const Place&) const = default;
};

Place place_of(const Value* pointer, const DataLayout& layout) {
  APInt offset(64, 0);
  const Value* array = pointer->stripAndAccumulateConstantOffsets(layout, offset, true);
  return {array, offset.getSExtValue()};
}

// Clang fills the arrays in straight-line code.
StoreInst* store_before(Instruction& start, Place place) {
  for (Instruction* earlier = start.getPrevNode(); earlier != nullptr; earlier = earlier->getPrevNode())
    if (auto* store = dyn_cast<StoreInst>(earlier);
        store != nullptr && place_of(store->getPointerOperand(), start.getDataLayout()) == place)
      return store;
  return nullptr;
}

AllocaInst* as_axes(Value* value) {
  auto* list = dyn_cast<AllocaInst>(value);
  const auto* array = list != nullptr ? dyn_cast<ArrayType>(list->getAllocatedType()) : nullptr;
  const auto* axis = array != nullptr ? dyn_cast<StructType>(array->getElementType()) : nullptr;
  return axis != nullptr && axis->hasName() && axis->getName().starts_with("struct.descriptor_dim") ? list
                                                                                                    : nullptr;
}

// A section's size should be its number of axes. Clang 22 stores its bytes instead, unless they are a
// constant.
void correct_size(StoreInst& begin_store, std::uint64_t axis_count) {
  Instruction* next = begin_store.getNextNode();
  while (next != nullptr && !isa<StoreInst>(next)) next = next->getNextNode();
  auto* store = cast_or_null<StoreInst>(next);
  if (store == nullptr) return;
  const auto* sizes =
      dyn_cast<AllocaInst>(place_of(store->getPointerOperand(), store->getDataLayout()).array);
  if (sizes != nullptr && sizes->getAllocatedType()->isArrayTy() &&
      sizes->getAllocatedType()->getArrayElementType()->isIntegerTy(64))
    store->setOperand(0, ConstantInt::get(store->getValueOperand()->getType(), axis_count));
}

// With nowait the call is in a task, and the arrays are copied there. So this looks for the stores, not the
// call.
void mark(StoreInst& axes_store, AllocaInst& axes) {
  const DataLayout& layout = axes_store.getDataLayout();
  StoreInst* begin_store = store_before(axes_store, place_of(axes_store.getPointerOperand(), layout));
  if (begin_store == nullptr) return;
  IRBuilder<> builder(&axes_store);
  Value* begin = builder.CreatePtrToInt(begin_store->getValueOperand(), builder.getInt64Ty());
  const std::uint64_t last_axis = axes.getAllocatedType()->getArrayNumElements() - 1;
  correct_size(*begin_store, last_axis + 1);
  builder.CreateStore(builder.CreateOr(begin, protocol::exact_start_mark),
                      builder.CreateConstInBoundsGEP2_64(axes.getAllocatedType(), &axes, 0, last_axis));
}

}  // namespace

void mark_strided_sections(Module& module) {
  if (none_of(module, [](const Function& function) {
        return function.getName().starts_with("__tgt_target_data_update");
      }))
    return;
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    for (Instruction& instruction : function.getEntryBlock())
      if (AllocaInst* axes = as_axes(&instruction))
        for (User* user : SmallVector<User*>(axes->users()))
          if (auto* store = dyn_cast<StoreInst>(user); store != nullptr && store->getValueOperand() == axes)
            mark(*store, *axes);
  }
}

}  // namespace slipway::passes
