#include "passes/common/kernels.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/ConstantFold.h>
#include <llvm/TargetParser/Triple.h>

#include <cstring>

namespace slipway::passes {

using namespace llvm;
using protocol::ExecutionMode;
using protocol::KernelTraits;

namespace {

constexpr StringLiteral traits_attribute = "slipway-traits";

}  // namespace

bool is_nvptx(const Module& module) { return Triple(module.getTargetTriple()).isNVPTX(); }

bool is_gpu_module(const Module& module) {
  return is_nvptx(module) || Triple(module.getTargetTriple()).isAMDGCN();
}

unsigned lane_count(const Module& module) {
  return is_nvptx(module) ? protocol::nvptx_lanes : protocol::amdgcn_lanes;
}

bool is_kernel(const Function& function) { return function.hasFnAttribute("kernel"); }

SmallVector<Function*> kernels_of(Module& module) {
  SmallVector<Function*> kernels;
  for (Function& function : module)
    if (!function.isDeclaration() && is_kernel(function)) kernels.push_back(&function);
  return kernels;
}

std::optional<Environment> Environment::of(Function& kernel) {
  auto* global = kernel.getParent()->getGlobalVariable(
      (kernel.getName() + protocol::kernel_environment_suffix).str(), true);
  if (!is_kernel(kernel) || global == nullptr || !global->hasInitializer()) return {};
  return Environment(kernel, *global);
}

std::int64_t Environment::field(unsigned index) const {
  return cast<ConstantInt>(ConstantFoldExtractValueInstruction(global_->getInitializer(), {0, index}))
      ->getSExtValue();
}

void Environment::set_field(unsigned index, std::int64_t value) {
  Constant* whole = global_->getInitializer();
  Type* type = ConstantFoldExtractValueInstruction(whole, {0, index})->getType();
  global_->setInitializer(
      ConstantFoldInsertValueInstruction(whole, ConstantInt::getSigned(type, value), {0, index}));
}

void Environment::set_mode(ExecutionMode mode) {
  set_field(mode_field, std::to_underlying(mode));
  set_field(workers_field, mode == ExecutionMode::generic);
  set_max_threads(max_threads());
}

std::int64_t Environment::max_block_threads() const {
  if (max_threads() <= 0) return 0;
  const unsigned main_warp = mode() == ExecutionMode::generic ? lane_count(*kernel_->getParent()) : 0;
  return std::min<std::int64_t>(max_threads() + main_warp, protocol::most_team_threads);
}

void Environment::set_max_threads(std::int64_t threads) {
  constexpr StringLiteral amd_bound = "amdgpu-flat-work-group-size";
  set_field(max_threads_field, threads);
  if (is_nvptx(*kernel_->getParent()))
    set_nvptx_launch_bound(*kernel_, max_block_threads());
  else if (threads > 0)
    kernel_->addFnAttr(amd_bound, "1," + std::to_string(max_block_threads()));
  else
    kernel_->removeFnAttr(amd_bound);
}

ExecutionMode mode_of(Function& kernel) {
  const auto environment = Environment::of(kernel);
  return environment ? environment->mode() : ExecutionMode::bare;
}

KernelTraits traits_of(const Function& kernel) {
  KernelTraits traits;
  if (const std::string bytes = fromHex(kernel.getFnAttribute(traits_attribute).getValueAsString());
      bytes.size() == sizeof traits)
    std::memcpy(static_cast<void*>(&traits), bytes.data(), sizeof traits);
  return traits;
}

void change_traits(Function& kernel, function_ref<void(KernelTraits&)> change) {
  KernelTraits traits = traits_of(kernel);
  change(traits);
  kernel.addFnAttr(traits_attribute, toHex(StringRef(reinterpret_cast<const char*>(&traits), sizeof traits)));
}

std::uint64_t parameter_bit(const Value& value) {
  const auto* parameter = dyn_cast<Argument>(&value);
  // The first is the launch word.
  return parameter != nullptr && is_kernel(*parameter->getParent()) && parameter->getArgNo() - 1 < 64
             ? std::uint64_t{1} << (parameter->getArgNo() - 1)
             : 0;
}

Constant* add_team_variable(Module& module, Type* type, Align alignment, const Twine& name) {
  auto* variable =
      new GlobalVariable(module, type, false, GlobalValue::InternalLinkage, UndefValue::get(type), name,
                         nullptr, GlobalValue::NotThreadLocal, shared_address_space);
  variable->setAlignment(alignment);
  return ConstantExpr::getAddrSpaceCast(variable, PointerType::getUnqual(module.getContext()));
}

AllocaInst* add_local(Function& function, Type* type) {
  BasicBlock& entry = function.getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
}

}  // namespace slipway::passes
