#include "tools/driver/flang_jobs.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <algorithm>

#include "tools/driver/programs.h"

namespace slipway::driver {
namespace {

constexpr const char* plugins_variable = "SLIPWAY_FLANG_PLUGINS";

Words compile_for_device(const Toolchain& tools, const Words& job) {
  // Only with -O1 or more does Flang turn array intrinsics into loops.
  Words words{"-fc1", "-O1", "-flto=full"};
  for (const std::string& word : std::span(job).subspan(1))
    if (word != "-O0" && !word.starts_with("-vectorize-"))
      words.push_back(word == "-S" ? "-emit-llvm-bc" : word);
  // The device has no library for complex numbers.
  words.append_range(Words{"-complex-range=improved", "-mmlir", "--force-mlir-complex"});
  // With no toolkit to ask, Flang picks a PTX version that is older than the chip.
  if (llvm::is_contained(job, "-nogpulib") && llvm::is_contained(job, "nvptx64-nvidia-cuda"))
    words.append_range(Words{"-target-feature", "+ptx80"});
  for (const llvm::StringRef plugin : llvm::split(std::getenv(plugins_variable), ' '))
    words.push_back("-fpass-plugin=" + tools.folder() + "/slipway-" + plugin.str() + ".so");
  return words;
}

// The plugin takes the place of any job that turns Fortran into code.
void add_plugin(const Toolchain& tools, Words& job) {
  const auto output = std::ranges::find_first_of(
      job, std::array{"-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm", "-emit-hlfir"});
  const auto language = std::ranges::find(job, "-x");
  if (output == job.end() || job.end() - language < 2 || !language[1].starts_with("f95")) return;
  job.append_range(Words{"-load", tools.folder() + "/slipway-flang.so", "-plugin", "slipway" + *output,
                         "-mmlir", "--enable-delayed-privatization-staging"});
}

}  // namespace

std::string stand_in_for_flang_jobs(const Toolchain& tools, bool is_fast) {
  setenv(plugins_variable, is_fast ? "repair speed" : "repair", 1);
  return "-B" + tools.library + "/flang-jobs";
}

void run_flang_job(const Toolchain& tools, std::span<char*> arguments) {
  using namespace llvm::sys::path;
  if (filename(parent_path(arguments[0])) != "flang-jobs" || std::getenv(plugins_variable) == nullptr) return;
  const Words job(arguments.begin() + 1, arguments.end());
  if (filename(arguments[0]) == "ptxas") {
    // The input follows the output, and is bitcode already.
    const auto output = std::ranges::find(job, "--output-file");
    if (job.end() - output < 3) refuse("Flang called ptxas in a way that Slipway does not know");
    write_file(output[1], read_file(output[2]));
    std::exit(EXIT_SUCCESS);
  }
  Words command = tools.compiler;
  command.append_range(llvm::is_contained(job, "-fopenmp-is-target-device") ? compile_for_device(tools, job)
                                                                            : job);
  add_plugin(tools, command);
  become(std::move(command));
}

}  // namespace slipway::driver
