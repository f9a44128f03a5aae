// How the body of a region uses one variable.
#pragma once

#include <clang/AST/Decl.h>

namespace slipway::frontend {

struct VariableUses {
  bool is_assigned = false;
  bool escapes = false;  // Its address is taken, or a reference bound to it.
  bool escapes_for_writing = false;
  bool is_read_unassigned = false;  // Some path reads it before plainly assigning it.
  bool is_atomic = false;           // In an atomic construct, on such a path.

  // Of the region, and the program's functions that it calls.
  bool has_barrier = false;
  bool has_atomic = false;
  bool has_exclusion = false;  // A critical construct, a lock or a flush: what can order different teams.
  bool has_unseen_call = false;
};

VariableUses find_uses(const clang::Stmt& body, const clang::VarDecl& variable);

}  // namespace slipway::frontend
