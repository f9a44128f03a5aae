// Kernels, and what the host is told about each.
#pragma once

#include <llvm/IR/Module.h>

#include <optional>

#include "passes/common/runtime.h"
#include "passes/common/versions.h"
#include "protocol/kernel.h"
#include "protocol/teams.h"

namespace slipway::passes {

// Both vendors number these alike.
inline constexpr unsigned global_address_space = 1;
inline constexpr unsigned shared_address_space = 3;

bool is_nvptx(const llvm::Module& module);
bool is_gpu_module(const llvm::Module& module);
unsigned lane_count(const llvm::Module& module);
bool is_kernel(const llvm::Function& function);
llvm::SmallVector<llvm::Function*> kernels_of(llvm::Module& module);

// A kernel's `_kernel_environment`, and the launch bounds that must agree with it.
class Environment {
 public:
  // Empty for a bare kernel, and for any other function.
  static std::optional<Environment> of(llvm::Function& kernel);

  [[nodiscard]] protocol::ExecutionMode mode() const {
    return static_cast<protocol::ExecutionMode>(field(mode_field));
  }
  void set_mode(protocol::ExecutionMode mode);
  void dismiss_workers() { set_field(workers_field, 0); }
  // Those that the program sees. A generic kernel is launched with one warp more. Zero or less stands for no
  // limit.
  [[nodiscard]] std::int64_t max_threads() const { return field(max_threads_field); }
  [[nodiscard]] std::int64_t max_block_threads() const;
  void set_max_threads(std::int64_t threads);
  void make_room_for_record(std::int64_t bytes) {
    set_field(record_field, std::max(bytes, field(record_field)));
  }

 private:
  static constexpr unsigned workers_field = 0;
  static constexpr unsigned mode_field = 2;
  static constexpr unsigned max_threads_field = 4;
  static constexpr unsigned record_field = 7;

  Environment(llvm::Function& kernel, llvm::GlobalVariable& global) : kernel_(&kernel), global_(&global) {}
  [[nodiscard]] std::int64_t field(unsigned index) const;
  void set_field(unsigned index, std::int64_t value);

  llvm::Function* kernel_;
  llvm::GlobalVariable* global_;
};

// Bare for any function with no environment.
protocol::ExecutionMode mode_of(llvm::Function& kernel);

// The traits travel with the kernel, from whichever pass finds them to the end of any link.
protocol::KernelTraits traits_of(const llvm::Function& kernel);
void change_traits(llvm::Function& kernel, llvm::function_ref<void(protocol::KernelTraits&)> change);
// A kernel parameter's bit in the masks of its traits. Zero for any other value.
std::uint64_t parameter_bit(const llvm::Value& value);

// Storage for one team, which starts with no value. The result is an ordinary pointer.
llvm::Constant* add_team_variable(llvm::Module& module, llvm::Type* type, llvm::Align alignment,
                                  const llvm::Twine& name);
// Storage for one call of the function.
llvm::AllocaInst* add_local(llvm::Function& function, llvm::Type* type);

}  // namespace slipway::passes
