#pragma once

#include <llvm/IR/Module.h>

namespace slipway::link {

// Says what linked device code needs that nothing defines, and where the program reaches it. Returns whether
// there is any.
bool report_missing_symbols(const llvm::Module& module, bool is_virtual);

}  // namespace slipway::link
