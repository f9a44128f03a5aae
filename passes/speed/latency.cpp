// A kernel reaches the memory's full rate only with enough loads in flight, and enough work in each block to
// pay for starting it. Neither changes what it computes.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/FormatVariadic.h>

#include "passes/common/kernels.h"
#include "passes/speed/analyses.h"
#include "passes/speed/speed.h"
#include "protocol/annotations.h"

namespace slipway::passes {

using namespace llvm;

namespace {

// Enough for a dozen loads of doubles, and at most 64 with what ptxas adds, so that any team still fits.
constexpr unsigned ballast_registers = 56;

bool loads_next_element(const Instruction& instruction, const Loop& loop) {
  const auto* load = dyn_cast<LoadInst>(&instruction);
  if (load == nullptr || load->isAtomic() || loop.isLoopInvariant(load->getPointerOperand())) return false;
  SmallVector<const Value*> objects;
  getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, 0);
  return all_of(objects, IsaPred<Argument, LoadInst>);
}

// An inner loop with several loads from global memory that could be issued together.
bool streams(const Loop* loop) {
  constexpr std::ptrdiff_t least_loads = 4;
  return !loop->isOutermost() && loop->getNumBlocks() == 1 &&
         count_if(*loop->getHeader(),
                  [&](const Instruction& each) { return loads_next_element(each, *loop); }) >= least_loads;
}

// PTX can limit a kernel's registers, but not ask for some. This code needs many, and never runs.
std::string register_ballast() {
  std::string loads;
  std::string stores;
  for (unsigned pair = 0; pair < ballast_registers / 2; pair += 2) {
    loads += formatv("ld.volatile.shared.v2.b64 {{x{0}, x{1}}, [size];\n", pair, pair + 1);
    stores += formatv("st.volatile.shared.v2.b64 [size], {{x{0}, x{1}};\n", pair, pair + 1);
  }
  return formatv(
      SLIPWAY_NOTE_BALLAST
      "\n{{ .reg .pred skips; .reg .b32 size; .reg .b64 x<{0}>;\n"
      "mov.u32 size, %dynamic_smem_size; setp.lt.u32 skips, size, 0x1000000; @skips bra end;\n{1}{2}end: }",
      ballast_registers / 2, loads, stores);
}

Decision<Function*> decide(Function& kernel) {
  // Large teams that meet at barriers need many warps more than they need registers.
  if (!is_nvptx(*kernel.getParent()) || (!kernel.hasFnAttribute(own_iterations_attribute) &&
                                         traits_of(kernel).inner_work != protocol::InnerWork::reducing))
    return does_not_apply();
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  if (none_of(loops.getLoopsInPreorder(), streams)) return does_not_apply();
  return &kernel;
}

// ptxas keeps to 32 registers if it can, even if an inner loop must then wait for each load in turn.
void add_ballast(Function* const& kernel) {
  IRBuilder<> builder(&*kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  builder.CreateCall(
      InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), register_ballast(), "", true));
}

}  // namespace

const Pass make_room_for_loads{"slipway-make-room-for-loads", [](Module& module) {
                                 transform_each(kernels_of(module), decide, add_ballast);
                               }};

unsigned iterations_to_fill_a_thread(Function& kernel) {
  constexpr std::uint64_t wanted_bytes = 32;
  constexpr std::uint64_t most = 8;
  constexpr std::uint64_t least_after_division = 4;
  SmallDenseMap<const Value*, std::uint64_t> element_bytes;
  bool divides = false;
  for (Instruction& instruction : instructions(kernel)) {
    if (isa<AtomicRMWInst>(instruction)) return 1;
    // The loop's own arithmetic divides too, but without a sign.
    divides |= is_contained({Instruction::SDiv, Instruction::SRem}, instruction.getOpcode()) &&
               !isa<Constant>(instruction.getOperand(1));
    const Value* address = getLoadStorePointerOperand(&instruction);
    if (address != nullptr && !instruction.isAtomic() &&
        isa<GetElementPtrInst>(address->stripInBoundsConstantOffsets()))
      element_bytes[getUnderlyingObject(address, 0)] =
          kernel.getDataLayout().getTypeStoreSize(getLoadStoreType(&instruction));
  }
  std::uint64_t bytes = 0;
  for (const auto& array : element_bytes) bytes += array.second;
  return std::clamp(wanted_bytes / std::max<std::uint64_t>(bytes, 1), divides ? least_after_division : 1,
                    most);
}

}  // namespace slipway::passes
