#include "tools/driver/architectures.h"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>

#include <format>

#include "tools/driver/programs.h"

namespace slipway::driver {

const char* const architecture_help =
    R"(  --offload-arch=sm_90      an NVIDIA GPU (sm_75 or later; several may be listed, with commas)
  --offload-arch=native     the GPUs of this machine
  --offload-arch=virtual    the virtual GPU, running NVIDIA code with 32 lanes
  --offload-arch=virtual64  the virtual GPU, running AMD code with 64 lanes
  --offload-arch=cpu        Clang's host offload target
  --offload-arch=gfx90a     an AMD GPU; such programs link, but Slipway cannot run them)";

namespace {

using llvm::StringRef;
using Names = std::set<std::string>;

void add_names(StringRef list, Names& names) {
  llvm::SmallVector<StringRef> parts;
  llvm::SplitString(list, parts, ", \t\n;");
  for (const StringRef part : parts) names.insert(part.lower());
}

// NVML answers without starting CUDA, which takes a third of a second.
Names installed_gpus() {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  const auto succeeds = [&]<class... Arguments>(const char* name, Arguments... arguments) {
    void* function = nvml != nullptr ? dlsym(nvml, name) : nullptr;
    return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  };
  Names names;
  unsigned count = 0;
  if (!succeeds("nvmlInit_v2") || !succeeds("nvmlDeviceGetCount_v2", &count)) return names;
  for (unsigned index = 0; index < count; ++index) {
    void* gpu = nullptr;
    int major = 0, minor = 0;
    if (succeeds("nvmlDeviceGetHandleByIndex_v2", index, &gpu) &&
        succeeds("nvmlDeviceGetCudaComputeCapability", gpu, &major, &minor))
      names.insert(std::format("sm_{}{}", major, minor));
  }
  return names;
}

// Options for the device that name no chip stay, for whatever the device turns out to be.
Names take_names(CommandLine& line) {
  Names names;
  std::erase_if(line.options, [&](Option& option) {
    if (!llvm::is_contained({OPT_Xopenmp_target, OPT_Xopenmp_target_EQ, OPT_Xarch_device, OPT_Xarch__},
                            option.id))
      return false;
    const std::string inner = option.value();
    if (StringRef list = inner; list.consume_front("-march=") || list.consume_front("--offload-arch=")) {
      if (option.id == OPT_Xarch__ && !list.starts_with("sm_") && !list.starts_with("gfx")) return false;
      add_names(list, names);
      return true;
    }
    if (option.id != OPT_Xarch__) option.words = {"-Xarch_device", inner};
    return false;
  });
  for (const Option& option : line.take({OPT_offload_arch_EQ, OPT_no_offload_arch_EQ}))
    for (const std::string& list : option.values)
      if (option.id == OPT_offload_arch_EQ)
        add_names(list, names);
      else
        std::erase_if(names, [&](const std::string& name) { return list == "all" || list == name; });
  // Clang has no form with a space, and would take the name for a file.
  for (auto option = line.options.begin(); option != line.options.end();)
    if (option->words.front() == "--offload-arch" && option + 1 != line.options.end()) {
      add_names(option[1].words.front(), names);
      option = line.options.erase(option, option + 2);
    } else {
      ++option;
    }
  return names;
}

bool is_ours(const std::string& name) { return name == "virtual" || name == "virtual64" || name == "cpu"; }

void add_target(const std::string& name, const std::string& host, Targets& targets) {
  const auto add = [&](std::string_view triple, const std::string& chip, bool is_virtual) {
    Target& target = targets.try_emplace(std::string(triple), Target{{}, is_virtual}).first->second;
    if (target.is_virtual != is_virtual)
      refuse("one program cannot hold both virtual and real code for one vendor; build it twice");
    target.chips.insert(chip);
  };
  unsigned number = 0;
  if (name == "virtual")
    add(nvidia_triple, "sm_80", true);
  else if (name == "virtual64")
    add(amd_triple, "gfx90a", true);
  else if (name == "cpu")
    targets[host];
  else if (name.starts_with("gfx9"))
    add(amd_triple, name, false);
  else if (StringRef rest = name; !rest.consume_front("sm_") || rest.consumeInteger(10, number))
    refuse(std::format("unknown architecture '{}'. Choose one:\n{}", name, architecture_help));
  else if (number < 70)
    refuse(name +
           " is too old; Slipway needs sm_70 or later, and CUDA 13 needs sm_75. SLIPWAY_OFFLOAD_ARCH "
           "replaces the "
           "GPUs that a build's own flags name");
  else
    add(nvidia_triple, name, false);
}

}  // namespace

Targets take_targets(CommandLine& line) {
  Names names = take_names(line);
  for (const Option& option : line.take({OPT_offload_targets_EQ}))
    for (const StringRef triple : option.values)
      if (triple.starts_with("x86_64") || triple.starts_with("aarch64")) names.insert("cpu");

  // A build's own flags name the GPU of whoever wrote them. Only ours can have been meant for Slipway.
  Names from_environment;
  if (const char* list = std::getenv("SLIPWAY_OFFLOAD_ARCH")) add_names(list, from_environment);
  if (!from_environment.empty() && llvm::none_of(names, is_ours)) names = from_environment;
  if (const bool is_stated = names.erase("native") > 0; is_stated || names.empty()) {
    Names installed = installed_gpus();
    if (is_stated && installed.empty())
      refuse(std::format("this machine has no GPU to build for. Choose one:\n{}", architecture_help));
    names.merge(installed);
  }

  const std::string host = line.value_of(OPT_target);
  Targets targets;
  for (const std::string& name : names) add_target(name, host.empty() ? SLIPWAY_HOST_TRIPLE : host, targets);
  return targets;
}

}  // namespace slipway::driver
