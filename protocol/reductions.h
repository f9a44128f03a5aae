// PTX's atomic updates that return nothing. The speed passes write them as inline assembly, which the virtual
// GPU reads.
#pragma once

#include <llvm/IR/Instructions.h>

#include <array>

namespace slipway::protocol {

struct ReductionForm {
  llvm::AtomicRMWInst::BinOp operation;
  const char* name;  // The width in bits follows.
};

inline constexpr std::array<ReductionForm, 9> reduction_forms{{{llvm::AtomicRMWInst::Add, "add.u"},
                                                               {llvm::AtomicRMWInst::FAdd, "add.f"},
                                                               {llvm::AtomicRMWInst::And, "and.b"},
                                                               {llvm::AtomicRMWInst::Or, "or.b"},
                                                               {llvm::AtomicRMWInst::Xor, "xor.b"},
                                                               {llvm::AtomicRMWInst::Min, "min.s"},
                                                               {llvm::AtomicRMWInst::Max, "max.s"},
                                                               {llvm::AtomicRMWInst::UMin, "min.u"},
                                                               {llvm::AtomicRMWInst::UMax, "max.u"}}};

}  // namespace slipway::protocol
