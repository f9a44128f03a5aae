// Rewrites GPU functions so that they run on the host, on top of the hooks.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <deque>

#include "backends/virtual/hooks.h"
#include "backends/virtual/math.h"

namespace slipway::virtual_gpu {

inline constexpr unsigned shared_address_space = 3;
inline constexpr unsigned private_address_space = 5;

// What a GPU frame of this function would hold in memory.
std::size_t frame_bytes(const llvm::Function& function);

class Rewriter {
 public:
  // The math functions must outlive the code.
  Rewriter(llvm::Function& function, Code& code, std::deque<MathFunction>& math)
      : function_(function), code_(code), math_(math), builder_(function.getContext()) {}

  void rewrite(bool is_recursive);

 private:
  // In rewriter.cpp.
  std::vector<llvm::Instruction*> in_lock_step_order(
      llvm::SmallPtrSetImpl<const llvm::Instruction*>& meeting_points);
  void rewrite(llvm::Instruction& instruction);
  void rewrite_allocation(llvm::AllocaInst& allocation);
  void rewrite_cast(llvm::AddrSpaceCastInst& cast);
  void rewrite_access(llvm::Instruction& access, unsigned operand, llvm::Type* type, llvm::Align alignment,
                      bool writes);
  void rewrite_block_access(llvm::CallInst& call);
  void rewrite_call(llvm::CallInst& call);
  void check(llvm::Value* address, llvm::Value* bytes, std::uint64_t alignment, bool writes);
  llvm::Value* to_host(llvm::Value* pointer);
  llvm::Value* window_of(unsigned address_space);

  // In intrinsics.cpp. Each returns the call's value, any value if it has none, or null if it is not
  // emulated.
  llvm::Value* emulate(llvm::CallInst& call);
  llvm::Value* emulate_assembly(llvm::CallInst& call, llvm::StringRef text);
  llvm::Value* emulate_nvidia(llvm::CallInst& call, llvm::StringRef name);
  llvm::Value* read_nvidia_register(llvm::StringRef name);
  llvm::Value* shuffle_as_nvidia(llvm::CallInst& call, llvm::StringRef mode);
  llvm::Value* emulate_amd(llvm::CallInst& call, llvm::StringRef name);
  llvm::Value* emulate_math(llvm::CallInst& call, llvm::StringRef name);
  llvm::Value* call_by_value(llvm::CallInst& call, const MathFunction& function,
                             std::optional<unsigned> element);
  llvm::Value* among_lanes(LaneOperation operation, llvm::Value* mask, llvm::Value* value,
                           llvm::Value* source = nullptr);
  llvm::Value* shuffle(llvm::Value* mask, llvm::Value* value, llvm::Value* source);
  llvm::Value* stop(std::string message);

  llvm::Value* site(std::string message = {});
  llvm::Value* load_register(std::size_t offset, llvm::Type* type = nullptr);
  llvm::Value* team_field(std::size_t offset);
  llvm::Value* load_team_register(std::size_t offset, llvm::Type* type = nullptr);
  llvm::Value* address_of(const void* host) {
    return builder_.CreateIntToPtr(builder_.getInt64(bits(host)), builder_.getPtrTy());
  }

  template <class T>
  llvm::Type* type_of() {
    if constexpr (std::is_void_v<T>)
      return builder_.getVoidTy();
    else if constexpr (std::is_pointer_v<T>)
      return builder_.getPtrTy();
    else
      return builder_.getIntNTy(std::max<std::size_t>(8 * sizeof(T), 32));
  }
  llvm::Value* convert(llvm::Value* value, llvm::Type* type);

  template <class R, class... Parameters, class... Values>
  llvm::Value* call_hook(R (*hook)(Parameters...), Values*... values) {
    auto* type = llvm::FunctionType::get(type_of<R>(),
                                         std::initializer_list<llvm::Type*>{type_of<Parameters>()...}, false);
    return builder_.CreateCall(
        type, address_of(reinterpret_cast<const void*>(hook)),
        std::initializer_list<llvm::Value*>{convert(values, type_of<Parameters>())...});
  }

  llvm::Function& function_;
  Code& code_;
  std::deque<MathFunction>& math_;
  llvm::IRBuilder<> builder_;
  llvm::Value* thread_ = nullptr;
  bool next_barrier_is_aligned_ = false;
};

}  // namespace slipway::virtual_gpu
