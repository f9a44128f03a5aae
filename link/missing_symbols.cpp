#include "link/missing_symbols.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/raw_ostream.h>

namespace slipway::link {
namespace {

using namespace llvm;

// By the driver, or by the virtual GPU in place of the vendors' libraries.
bool is_supplied_later(const GlobalValue& symbol, bool is_virtual) {
  const StringRef name = symbol.getName();
  constexpr unsigned shared_space = 3;
  return name.starts_with("llvm.") || name == "vprintf" || name == "__nvvm_reflect" ||
         symbol.getAddressSpace() == shared_space || symbol.hasExternalWeakLinkage() ||
         (is_virtual &&
          (name.starts_with("__nv_") || name.starts_with("__ocml_") || name.starts_with("__ockl_")));
}

// "__omp_offloading_<device>_<file>_<function>_l<line>"
std::string describe_kernel(StringRef name) {
  const auto [function, line] = name.drop_front(17).split('_').second.split('_').second.rsplit("_l");
  return ("the target region at line " + line.split('_').first + " of " + demangle(function)).str();
}

// The nearest kernel that leads to it, and the line in that kernel if the program has lines.
std::string where_reached(const GlobalValue& symbol) {
  SetVector<const Value*> reached;
  reached.insert(&symbol);
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (const User* user : reached[next]->users()) {
      const auto* instruction = dyn_cast<Instruction>(user);
      const Function* function = instruction != nullptr ? instruction->getFunction() : nullptr;
      reached.insert(function != nullptr ? function : user);
      if (function == nullptr || !function->hasKernelCallingConv() ||
          !function->getName().starts_with("__omp_offloading_"))
        continue;
      std::string place;
      // Inner frames may be in libraries' headers.
      for (const DILocation* frame = instruction->getDebugLoc(); frame != nullptr;
           frame = frame->getInlinedAt())
        if (frame->getLine() != 0 && frame->getFile() == function->getSubprogram()->getFile()) {
          place = (frame->getFilename() + ":" + Twine(frame->getLine()) + ", in ").str();
          break;
        }
      return place + describe_kernel(function->getName());
    }
  return "device code";
}

}  // namespace

bool report_missing_symbols(const Module& module, bool is_virtual) {
  bool is_any_missing = false;
  for (const GlobalValue& symbol : module.global_values()) {
    symbol.removeDeadConstantUsers();
    if (!symbol.isDeclaration() || symbol.use_empty() || is_supplied_later(symbol, is_virtual)) continue;
    errs() << "slipway: error: " << where_reached(symbol) << " needs '" << demangle(symbol.getName())
           << "', which has no definition for the device\n";
    is_any_missing = true;
  }
  if (is_any_missing)
    errs() << "slipway: remedy: put your own function or variable in a declare target directive, in the file "
              "that "
              "defines it, and link that file; move a library's to the host\n";
  return is_any_missing;
}

}  // namespace slipway::link
