// How a loop's accesses move with its index. Neighbouring lanes should touch neighbouring elements.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include "passes/common/versions.h"
#include "passes/speed/analyses.h"

namespace slipway::passes {

using namespace llvm;

namespace {

using Values = SetVector<const Value*>;

template <class Range>
Values computed_from(const Range& sources) {
  Values values(sources.begin(), sources.end());
  for (std::size_t next = 0; next < values.size(); ++next) insert_all(values, values[next]->users());
  return values;
}

// Whether the value rises by one, or by one element, with the index. `varying` is all that depends on that.
bool follows(const Value& value, const PHINode& index, const Values& varying) {
  if (&value == &index) return true;
  const auto* step = dyn_cast<Instruction>(&value);
  if (step == nullptr || count_if(step->operands(), [&](Value* each) { return varying.contains(each); }) != 1)
    return false;
  const Use& source = *find_if(step->operands(), [&](Value* each) { return varying.contains(each); });
  const bool is_first = source.getOperandNo() == 0;
  const bool is_last = source.getOperandNo() + 1 == step->getNumOperands();
  const bool keeps_pace = isa<CastInst>(step) || step->getOpcode() == Instruction::Add ||
                          (step->getOpcode() == Instruction::Sub && is_first) ||
                          (isa<GetElementPtrInst>(step) && (is_last || is_first));
  return keeps_pace && follows(*source, index, varying);
}

}  // namespace

bool stores_to_one_place(const Loop& loop, const PHINode& index) {
  const Values varying = computed_from(std::array{&index});
  return any_of(loop.blocks(), [&](const BasicBlock* block) {
    return any_of(*block, [&](const Instruction& instruction) {
      return isa<StoreInst>(instruction) && !varying.contains(getLoadStorePointerOperand(&instruction));
    });
  });
}

bool runs_along_own_row(const Loop& loop, const PHINode& index) {
  const auto row_indices = loop.getOutermostLoop()->getHeader()->phis();
  const Values of_row = computed_from(make_pointer_range(row_indices));
  const Values varying = computed_from(std::array{&index});
  int balance = 0;
  bool has_own_row = false;
  for (const BasicBlock* block : loop.blocks())
    for (const Instruction& instruction : *block) {
      const Value* address = getLoadStorePointerOperand(&instruction);
      if (!varying.contains(address)) continue;
      const bool is_along = follows(*address, index, varying);
      balance += is_along ? 1 : -1;
      has_own_row |= is_along && of_row.contains(address);
    }
  return has_own_row && balance > 0;
}

}  // namespace slipway::passes
