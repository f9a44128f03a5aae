#include "tools/driver/offload_flags.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

#include <format>

#include "protocol/driver.h"
#include "tools/driver/flang_jobs.h"
#include "tools/driver/programs.h"

namespace slipway::driver {
namespace {

bool lacks_vendor_library(const std::string& triple, const Target& target) {
  const char* rocm = std::getenv("ROCM_PATH");
  return target.is_virtual ||
         (triple == amd_triple && !llvm::sys::fs::is_directory(rocm != nullptr ? rocm : "/opt/rocm"));
}

Words flang_flags(const Toolchain& tools, const Targets& targets, bool is_fast) {
  if (targets.size() > 1) refuse("Flang builds for one kind of device at a time; build the program twice");
  Words flags{std::format("--config={}/link-{}.cfg", tools.library, is_fast ? "fast" : "plain")};
  if (!targets.empty() && !llvm::sys::fs::exists(tools.folder() + "/slipway-flang.so"))
    refuse(
        "this Slipway was built without Fortran; install libflang-22-dev and libmlir-22-dev, and build it "
        "again");
  for (const auto& [triple, target] : targets) {
    if (target.chips.empty())
      refuse("Flang's code for --offload-arch=cpu needs a GPU's runtime; use --offload-arch=virtual");
    flags.push_back("--offload-arch=" + llvm::join(target.chips, ","));
    if (lacks_vendor_library(triple, target)) flags.emplace_back("-nogpulib");
    flags.push_back(stand_in_for_flang_jobs(tools, is_fast));
  }
  return flags;
}

Words clang_flags(const Toolchain& tools, const Targets& targets, bool is_fast) {
  Words flags{std::format("--config={}/{}.cfg", tools.folder(), is_fast ? "fast" : "plain")};
  if (!targets.empty())
    flags.push_back("-fopenmp-targets=" + llvm::join(llvm::make_first_range(targets), ","));
  for (const auto& [triple, target] : targets) {
    const std::string for_device =
        tools.version <= 20 ? "-Xopenmp-target=" + triple : "-Xarch_" + triple.substr(0, triple.find('-'));
    if (!target.chips.empty())
      flags.append_range(Words{for_device, "--offload-arch=" + llvm::join(target.chips, ",")});
    if (lacks_vendor_library(triple, target)) flags.append_range(Words{for_device, "-nogpulib"});
    if (target.is_virtual && triple == nvidia_triple)
      flags.push_back("--config=" + tools.library + "/no-toolkit.cfg");
  }
  return flags;
}

}  // namespace

Words offload_flags(const Toolchain& tools, const Targets& targets, bool is_fast) {
  Words flags = (tools.language == Language::fortran ? flang_flags : clang_flags)(tools, targets, is_fast);
  for (const auto& [triple, target] : targets) {
    if (!target.is_virtual) continue;
    if (tools.version > 19) {
      flags.push_back(std::format("--config={}/virtual-{}.cfg", tools.library, triple));
    } else if (llvm::all_of(llvm::make_second_range(targets), std::mem_fn(&Target::is_virtual))) {
      flags.push_back(std::format("--config={}/virtual.cfg", tools.folder()));
    } else {
      refuse("with Clang 19, a program for the virtual GPU can hold no other code; build it twice");
    }
  }
  return flags;
}

Words flags_to_find_device_code(const Toolchain& tools) {
  if (tools.language == Language::fortran)
    return {"--offload-arch=sm_80", "-nogpulib", "--offload-host-only"};
  return {"--offload-link", "-lomptarget"};
}

Words ptxas_flags(const Toolchain& tools, const std::vector<Option>& options) {
  Words flags;
  Words values;
  for (const Option& option : options) {
    values.push_back(option.value());
    flags.append_range(tools.version == 19
                           ? option.words
                           : Words{"-Xlinker", std::format("--device-linker={}=--slipway-ptxas={}",
                                                           nvidia_triple, option.value())});
  }
  if (!values.empty())
    flags.append_range(
        Words{"-Xclang", "-default-function-attr", "-Xclang",
              std::format("{}={}", protocol::ptxas_options_attribute, llvm::join(values, "\n"))});
  return flags;
}

}  // namespace slipway::driver
