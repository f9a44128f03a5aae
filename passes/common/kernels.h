// Recognises kernels and runtime calls in the IR that Clang emits.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "passes/common/versions.h"
#include "protocol/kernel.h"

namespace slipway::passes {

inline constexpr unsigned shared_address_space = 3;

bool is_nvptx(const llvm::Module& module);
bool is_kernel(const llvm::Function& function);
bool is_runtime_function(llvm::StringRef name);
bool is_vendor_math(llvm::StringRef name);
// Whether the intrinsic may tell a thread its place in the grid.
bool reads_special_register(llvm::StringRef name);
bool has_indirect_call(const llvm::Function& function);
bool is_from_flang(const llvm::Module& module);
bool is_gpu_module(const llvm::Module& module);
llvm::SmallVector<llvm::Function*> kernels_of(llvm::Module& module);

// The name of the function that a call names directly, or empty.
llvm::StringRef callee_name(const llvm::Value& value);
llvm::SmallVector<llvm::CallInst*> calls_in(llvm::Function& function, llvm::StringRef name_prefix);
llvm::SmallVector<llvm::CallInst*> calls_to(llvm::Module& module, llvm::StringRef name);
std::optional<std::int64_t> constant_argument(const llvm::CallBase& call, unsigned index);
// Declares one of the device runtime's functions.
llvm::FunctionCallee runtime_function(llvm::Module& module, llvm::StringRef name, llvm::Type* result,
                                      llvm::ArrayRef<llvm::Type*> parameters);
llvm::CallInst* call_runtime(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::Type* result,
                             llvm::ArrayRef<llvm::Value*> arguments = {});

// The arguments of parallel_entry. Clang 19 lacks the last.
enum ParallelArgument : std::uint8_t {
  condition_argument = 2,
  threads_argument,
  body_argument = 5,
  captures_argument = 7,
  count_argument,
  strict_argument
};
inline constexpr unsigned parameters_before_captures = 2;
// What the region's body is passed, in order. Null where it cannot be told.
llvm::SmallVector<llvm::Value*> captures_of(llvm::CallInst& parallel);
llvm::SmallVector<llvm::StoreInst*> capturing_stores(llvm::CallInst& parallel);

// A kernel's `_kernel_environment`, and the launch bounds that must agree with it.
class Environment {
 public:
  // Empty for a bare kernel.
  static std::optional<Environment> of(llvm::Function& kernel);

  [[nodiscard]] protocol::ExecutionMode mode() const {
    return static_cast<protocol::ExecutionMode>(field(mode_field));
  }
  [[nodiscard]] std::int64_t max_threads() const;
  void make_spmd();
  void make_generic();
  // `spare` threads may be launched beyond those that the program sees.
  void set_max_threads(unsigned threads, unsigned spare = 0);
  void drop_max_threads();

 private:
  static constexpr unsigned state_machine_field = 0;
  static constexpr unsigned mode_field = 2;
  static constexpr unsigned max_threads_field = 4;

  Environment(llvm::Function& kernel, llvm::GlobalVariable& global) : kernel_(&kernel), global_(&global) {}
  [[nodiscard]] std::int64_t field(unsigned index) const;
  void set_field(unsigned index, std::int64_t value);

  llvm::Function* kernel_;
  llvm::GlobalVariable* global_;
};

unsigned lane_count(const llvm::Module& module);

// What a function can reach.
enum class Follow : std::uint8_t {
  calls,       // Direct calls only, so not the bodies of parallel regions.
  references,  // Also functions that it names, and for an indirect call every one whose address is taken.
};
llvm::SetVector<llvm::Function*> reachable_from(
    llvm::Function& root, Follow follow, llvm::function_ref<bool(const llvm::Function&)> stops_at = nullptr);
bool is_used_in(const llvm::Constant& value, const llvm::SetVector<llvm::Function*>& functions);
// The functions that can call themselves, by way of parallel regions and pointers too.
llvm::SetVector<llvm::Function*> recursive_functions(llvm::Module& module);

}  // namespace slipway::passes
