// On the host, Flang gives every team all of a combined loop that states a schedule, and trips libomp if the
// loop's region is serial. Its reductions across teams never end. Such a construct gets a single team.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"

namespace slipway::flang {

void limit_host_teams(ModuleOp module) {
  const auto is_combined = [](omp::DistributeOp loop) { return isa<omp::ParallelOp>(loop->getParentOp()); };
  for (omp::DistributeOp loop : llvm::make_filter_range(all_in<omp::DistributeOp>(module), is_combined)) {
    loop.setDistScheduleStatic(false);
    loop.getDistScheduleChunkSizeMutable().clear();
  }
  for (omp::TeamsOp teams : all_in<omp::TeamsOp>(module)) {
    // A procedure may hold such a loop.
    bool needs_one =
        !teams.getReductionVars().empty() || llvm::any_of(all_in<fir::CallOp>(teams), [](fir::CallOp call) {
          return !call.getCallee() || !call.getCallee()->getLeafReference().strref().starts_with("omp_");
        });
    needs_one |= llvm::any_of(all_in<omp::DistributeOp>(teams), is_combined);
    if (Builder code(teams); needs_one)
      teams.getIfExprMutable().assign(code.createBool(code.location, false));
  }
}

// With one team, the threads share the whole loop.
void share_loops_within_team(llvm::Module& module) {
  constexpr unsigned team_bound = 6;
  for (const std::string suffix : {"4u", "8u"}) {
    llvm::Function* combined = module.getFunction("__kmpc_dist_for_static_init_" + suffix);
    if (combined == nullptr) continue;
    for (llvm::User* user : llvm::to_vector(combined->users())) {
      auto& call = *cast<llvm::CallInst>(user);
      llvm::IRBuilder<> code(&call);
      SmallVector<llvm::Value*> arguments(call.args());
      SmallVector<llvm::Type*> types(combined->getFunctionType()->params());
      arguments.erase(arguments.begin() + team_bound);
      types.erase(types.begin() + team_bound);
      code.CreateCall(module.getOrInsertFunction("__kmpc_for_static_init_" + suffix,
                                                 llvm::FunctionType::get(code.getVoidTy(), types, false)),
                      arguments);
      call.eraseFromParent();
    }
  }
}

}  // namespace slipway::flang
