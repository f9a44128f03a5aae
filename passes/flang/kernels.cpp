// Tells the repair plugin what Flang's LLVM IR for a GPU no longer says: which loops have a schedule or a
// barrier, and which kernels have sequential code.
#include <mlir/IR/Matchers.h>

#include "passes/flang/ir.h"
#include "passes/flang/repairs.h"
#include "protocol/fortran.h"
#include "protocol/schedule.h"

namespace slipway::flang {
namespace {

using protocol::Schedule;

// Empty where threads that take single iterations in turn meet all that is stated. With no dist_schedule, a
// team's chunk may be one iteration for each of its threads.
std::optional<Schedule> needed_schedule(omp::WsloopOp loop, bool is_in_free_chunks) {
  using enum omp::ClauseScheduleKind;
  const auto kind = loop.getScheduleKind();
  const bool has_chunks =
      loop.getScheduleChunk() && !mlir::matchPattern(loop.getScheduleChunk(), mlir::m_One());
  if (kind == Runtime) return Schedule::runtime;
  if (!kind || kind == Auto || (is_in_free_chunks && !has_chunks)) return {};
  if (kind == Dynamic) return Schedule::dynamic;
  if (kind == Guided) return Schedule::guided;
  if (!loop.getScheduleChunk()) return Schedule::static_blocks;
  return has_chunks ? std::optional(Schedule::static_chunked) : std::nullopt;
}

bool ends_parallel_region(Operation* loop) {
  return isa<omp::ParallelOp>(loop->getParentOp()) && isa<omp::TerminatorOp>(loop->getNextNode());
}

void mark(Operation* outermost) {
  auto among_teams = dyn_cast<omp::DistributeOp>(outermost);
  auto among_threads =
      dyn_cast<omp::WsloopOp>(among_teams ? &among_teams.getRegion().front().front() : outermost);
  if (!among_teams && !among_threads) return;
  const bool has_team_schedule = among_teams && among_teams.getDistScheduleStatic();
  const bool is_ordered = among_threads && among_threads.getOrdered();
  auto schedule =
      among_threads ? needed_schedule(among_threads, among_teams && !has_team_schedule) : std::nullopt;
  const bool is_scheduled = schedule || has_team_schedule || is_ordered;
  const bool waits = !among_teams && !among_threads.getNowait() && !ends_parallel_region(outermost);
  if (!is_scheduled && !waits) return;

  Builder code(outermost);
  const auto number = [&](bool applies, std::int32_t value) {
    return code.createIntegerConstant(code.location, code.getI32Type(), applies ? value : 0);
  };
  const auto chunk = [&](Value stated) { return stated ? code.word(stated) : code.word(0); };
  code.call(
      protocol::fortran::schedule_marker,
      {number(is_scheduled && among_teams, std::to_underlying(Schedule::distribute_chunked)),
       chunk(among_teams ? among_teams.getDistScheduleChunkSize() : nullptr),
       number(is_scheduled && among_threads, std::to_underlying(schedule.value_or(Schedule::static_chunked)) +
                                                 (is_ordered ? protocol::ordered_schedule_offset : 0)),
       chunk(among_threads ? among_threads.getScheduleChunk() : nullptr), number(waits, 1)});
}

// Whether every thread could do this for itself, as it can all that only prepares a construct's variables.
bool only_prepares(Operation& op) {
  if (isa<omp::TeamsOp>(op)) return llvm::all_of(op.getRegion(0).getOps(), only_prepares);
  if (auto store = dyn_cast<fir::StoreOp>(op)) return store.getMemref().getDefiningOp<fir::AllocaOp>();
  if (auto variable = dyn_cast<fir::AllocaOp>(op)) return !variable.getUniqName();
  return isa<omp::ParallelOp, omp::LoopOp, omp::TerminatorOp, fir::LoadOp, hlfir::DeclareOp, fir::EmboxOp>(
             op) ||
         mlir::isMemoryEffectFree(&op);
}

bool is_combined_loop(omp::TargetOp target) {
  Operation* innermost = target.getInnermostCapturedOmpOp();
  return isa_and_present<omp::LoopNestOp>(innermost) &&
         !bitEnumContainsAny(target.getKernelExecFlags(innermost), omp::TargetRegionFlags::generic);
}

}  // namespace

void mark_schedules(ModuleOp module) {
  for (const omp::LoopNestOp loop : all_in<omp::LoopNestOp>(module))
    if (runs_on_device(loop)) mark(outermost_wrapper(loop));
}

void mark_sequential_code(ModuleOp module) {
  for (omp::TargetOp target : all_in<omp::TargetOp>(module)) {
    if (is_combined_loop(target) && llvm::all_of(target.getRegion().getOps(), only_prepares)) continue;
    Builder code(&target.getRegion().front().front());
    code.call(protocol::fortran::sequential_marker, code.createNullConstant(code.location));
  }
}

// Where only the loop names a team's copy, Flang has the loop's threads reduce across teams, as if the kernel
// were SPMD.
void reduce_on_main_threads(ModuleOp module) {
  for (omp::TargetOp target : all_in<omp::TargetOp>(module)) {
    const bool is_marked = llvm::any_of(target.getOps<fir::CallOp>(), [](fir::CallOp call) {
      return call.getCallee() && call.getCallee()->getLeafReference() == protocol::fortran::sequential_marker;
    });
    if (!is_marked && is_combined_loop(target)) continue;
    Builder code(&target.getRegion().front().front());
    if (!is_marked) code.call(protocol::fortran::sequential_marker, code.createNullConstant(code.location));
    for (omp::TeamsOp teams : target.getOps<omp::TeamsOp>())
      for (const Value own : cast<omp::BlockArgOpenMPOpInterface>(*teams).getReductionBlockArgs()) {
        Builder inside(&teams.getRegion().front().front());
        inside.call(protocol::fortran::sequential_marker,
                    inside.as(inside.getRefType(inside.getNoneType()), own));
      }
  }
}

}  // namespace slipway::flang
