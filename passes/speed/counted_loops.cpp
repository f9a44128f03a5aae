// Gives the loops of `for` with chunks of one a trip count, so that they can be unrolled. Each thread runs
// the same iterations as before, in the same order.
#include "passes/common/kernels.h"
#include "passes/speed/speed.h"
#include "passes/speed/static_loop.h"
#include "protocol/schedule.h"

namespace slipway::passes {

using namespace llvm;

namespace {

struct Plan {
  CallInst* init;
  StaticLoop loop;
};

Decision<Plan> decide(CallInst& init) {
  const auto loop = StaticLoop::match(init).or_else([&] { return StaticLoop::match_chunk_loop(init); });
  if (!loop || init.getFunction()->hasOptNone()) return does_not_apply();
  return Plan{&init, *loop};
}

void rewrite(const Plan& plan) {
  CallInst& init = *plan.init;
  Type* type = plan.loop.index_type();
  Constant* one = ConstantInt::get(type, 1);
  IRBuilder<> builder(&init);
  const auto load = [&](unsigned argument) { return builder.CreateLoad(type, init.getArgOperand(argument)); };
  Value* lower = load(loop_argument::lower);
  Value* last = load(loop_argument::upper);
  init.setArgOperand(loop_argument::step, ConstantInt::get(type, protocol::step_of_counted_loop));
  builder.SetInsertPoint(init.getNextNode());
  Value* first = load(loop_argument::lower);
  Value* step = load(loop_argument::stride);
  Value* rounds = builder.CreateAdd(builder.CreateUDiv(builder.CreateSub(last, first), step), one);
  Value* has_work = builder.CreateICmpULT(builder.CreateSub(first, lower),
                                          builder.CreateSub(builder.CreateAdd(last, one), lower));
  plan.loop.make_counted(first, step, builder.CreateSelect(has_work, rounds, ConstantInt::get(type, 0)),
                         true);
  report(init, "gave the worksharing loop a trip count");
}

}  // namespace

const Pass count_worksharing_loops{"slipway-count-worksharing-loops", [](Module& module) {
                                     transform_each(calls_in(module, Runtime::for_init), decide, rewrite);
                                   }};

}  // namespace slipway::passes
