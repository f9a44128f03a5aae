// The repairs of Flang's plugin, in the order in which they run.
#pragma once

#include <map>
#include <set>
#include <string>

namespace Fortran::parser {
class Parsing;
}
namespace llvm {
class Module;
}
namespace mlir {
class ModuleOp;
class Operation;
}  // namespace mlir

namespace slipway::flang {

// What the directives said, where their new text no longer does.
struct Notes {
  // By the directive's line.
  std::map<unsigned, std::set<std::string>> firstprivates, lastprivates, device_pointers;
  // By the name that stands for each.
  std::map<std::string, std::string> sections;
  bool requires_unified_memory = false;
  bool has_workdistribute = false;
};

// Between preprocessing and parsing.
Notes rewrite_directives(Fortran::parser::Parsing& parsing, unsigned version);

// Before Flang's own passes over OpenMP constructs.
void keep_copies_on_stack(mlir::ModuleOp module);
void lower_workdistribute(mlir::ModuleOp module);
void repair_clauses(mlir::ModuleOp module, const Notes& notes);
void keep_named_procedures(mlir::ModuleOp module);
void mark_sequential_code(mlir::ModuleOp module);
void map_data_constructs(mlir::ModuleOp module, const Notes& notes);
void pass_variables_to_regions(mlir::ModuleOp module, const Notes& notes);

// After them.
void limit_host_teams(mlir::ModuleOp module);
void repair_reductions(mlir::ModuleOp module);
void reduce_on_main_threads(mlir::ModuleOp module);
bool prints_on_device(mlir::ModuleOp module);

// Once Flang has put loops in the place of intrinsic functions.
void allow_negative_indices(mlir::Operation* function);

// Once Flang has turned `workshare` and array statements into loops.
void mark_schedules(mlir::ModuleOp module);
void simplify_assignments(mlir::ModuleOp module);

// On the host's LLVM IR.
void share_loops_within_team(llvm::Module& module);
void name_places(llvm::Module& module);
void register_output(llvm::Module& module);

}  // namespace slipway::flang
