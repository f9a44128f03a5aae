// slipway-cc, slipway-c++ and slipway-fortran: run Clang or Flang with OpenMP offloading through Slipway.
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Regex.h>

#include <format>
#include <print>

#include "protocol/driver.h"
#include "tools/driver/adaptations.h"
#include "tools/driver/flang_jobs.h"
#include "tools/driver/offload_flags.h"
#include "tools/driver/programs.h"

namespace slipway::driver {
namespace {

void print_usage() {
  std::print(R"(Usage: {} [--offload-arch=NAME] [compiler options] FILE...

Compiles and links OpenMP offload programs for Slipway. Other options go to the compiler.

{}
  -fno-slipway-speed        leave out the passes that make kernels faster
  -Rpass=slipway            report what those passes did; -Rpass-missed=slipway, what they left alone
  --showme                  print the compiler's command line instead of running it
  --showme:flags            print only the options that this adds, one to a line

SLIPWAY_OFFLOAD_ARCH gives the architectures, and replaces any real GPU that flags name. With neither, they are
this machine's GPUs. SLIPWAY_CLANG picks the C and C++ compiler: 19 to 22, which is the default, or a path.
)",
             program_invocation_short_name, architecture_help);
}

class Driver {
 public:
  Driver(Toolchain tools, std::span<char*> arguments)
      : tools_(std::move(tools)), line_(arguments, tools_.language) {}

  void run() {
    if (line_.has({OPT_help})) return print_usage();
    if (line_.has({OPT__version})) {
      std::println("{} (Slipway) {}", program_invocation_short_name, SLIPWAY_VERSION);
      std::fflush(stdout);
    }
    const std::string shown = line_.take_last_of({"--showme", "--showme:flags"});
    is_fast_ = line_.take_last_of({"-fslipway-speed", "-fno-slipway-speed"}) != "-fno-slipway-speed";
    targets_ = take_targets(line_);
    if (shown == "--showme:flags") return print_flags();
    const Words command = make_command(!shown.empty());
    if (shown.empty()) become(command);
    std::println("{}", quoted(command));
  }

 private:
  static std::string no_gpu() {
    return std::format("this machine has no GPU to build for. Choose one:\n{}", architecture_help);
  }
  [[nodiscard]] bool is_fortran() const { return tools_.language == Language::fortran; }

  void print_flags() const {
    if (targets_.empty()) refuse(no_gpu());
    for (const std::string& flag : offload_flags(tools_, targets_, is_fast_)) std::println("{}", flag);
  }

  [[nodiscard]] Words command_for(const Targets& targets, const CommandLine& line) const {
    Words command = tools_.compiler;
    // Flang warns of no unused option.
    if (!is_fortran()) command.emplace_back("--start-no-unused-arguments");
    command.append_range(offload_flags(tools_, targets, is_fast_));
    command.append_range(further_flags_);
    if (!is_fortran()) command.emplace_back("--end-no-unused-arguments");
    command.append_range(line.words());
    return command;
  }

  Words make_command(bool is_only_shown) {
    Inputs inputs = inputs_of(line_);
    // Build systems ask the compiler about itself, and Meson about its linker.
    const bool asks_linker = inputs.sources.empty() && std::ranges::contains(line_.words(), "-Wl,--version");
    if ((!inputs.has_any || asks_linker) && !is_only_shown) {
      Words command = tools_.compiler;
      command.append_range(line_.words());
      return command;
    }
    const bool only_preprocesses = line_.has({OPT_E, OPT_M, OPT_MM});
    const bool links =
        !only_preprocesses && inputs.headers.empty() && !line_.has({OPT_c, OPT_S, OPT_fsyntax_only});
    if (links && line_.has({OPT_static, OPT_static_pie}))
      refuse(
          "a static program cannot load a GPU's driver; drop -static, and link single libraries statically "
          "with -Wl,-Bstatic");
    drop_other_runtimes(line_);
    further_flags_ = ptxas_flags(tools_, line_.take({OPT_Xcuda_ptxas}));
    is_fortran() ? adapt_fortran() : read_headers_as_text(line_);
    if (!is_only_shown && !line_.has({OPT__HASH_HASH_HASH})) {
      save_standard_input(line_);
      if (only_preprocesses && std::getenv("CCACHE_DISABLE") != nullptr && !is_fortran())
        preprocess_for_ccache();
      if (!only_preprocesses && inputs.headers.size() == 1 && inputs.sources.empty())
        precompile(inputs.headers.front());
    }
    if (only_preprocesses && !line_.has({OPT_offload_device_only})) return command_for({}, line_);

    if (inputs.has_preprocessed) {
      targets_.clear();
      refuse_offloading(
          "code that offloads cannot be built from preprocessed source, which is for the host alone; "
          "compile the original");
    } else if (targets_.empty()) {
      refuse_offloading(no_gpu());
      if (is_fortran() && !is_only_shown && !inputs.sources.empty()) check_that_fortran_stays_on_host();
    }
    if (!is_fortran() && !targets_.empty()) keep_from_device(line_);
    Words command = command_for(targets_, line_);
    if (links && targets_.empty()) command.append_range(flags_to_find_device_code(tools_));
    return command;
  }

  void adapt_fortran() {
    replace_foreign_mpi_files(line_, tools_.library);
    // The plugin makes OpenMP 5.2 the default. The option would have Flang warn at every file.
    if (!line_.has({OPT_fopenmp_version_EQ}))
      further_flags_.append_range(Words{"-U_OPENMP", "-D_OPENMP=202111"});
  }

  static void refuse_offloading(const std::string& cause) {
    setenv(protocol::refusal_variable, error_text(cause).c_str(), 1);
  }

  [[nodiscard]] std::string preprocessed(const Targets& targets, const Words& flags) const {
    CommandLine line = line_;
    line.take({OPT_o, OPT_c, OPT_S, OPT_E, OPT_fsyntax_only});
    if (!targets.empty()) {
      line.take({OPT_MD, OPT_MMD, OPT_MF, OPT_MT, OPT_MQ, OPT_MP});
      keep_from_device(line);
    }
    line.options.push_back({OPT_E, {}, flags});
    return output_of(command_for(targets, line));
  }

  // Flang has no plugin that sees directives.
  void check_that_fortran_stays_on_host() const {
    const llvm::Regex directive(R"(^ *[!c*]\$omp.*[ (]target)",
                                llvm::Regex::IgnoreCase | llvm::Regex::Newline);
    if (directive.match(preprocessed({}, {"-E", "-w"})) ||
        line_.value_of(OPT_fdo_concurrent_to_openmp_EQ) == "device")
      refuse("the source offloads, and " + no_gpu());
  }

  // ccache, which sets that variable for its compiler, takes equal output to mean equal objects. So the
  // output has the devices' code and our options too. Its header keeps ccache from skipping this step.
  [[noreturn]] void preprocess_for_ccache() const {
    std::string text = preprocessed({}, {"-E"});
    for (const auto& [triple, target] : targets_) {
      Target one = target;
      while (one.chips.size() > 1) one.chips.erase(one.chips.begin());
      text += preprocessed({{triple, one}}, {"-E", "-w", "--offload-device-only", "-o", "-"});
    }
    text += std::format("# 1 \"{}/ccache.h\" 1\n{}\n", tools_.library,
                        quoted(command_for(targets_, CommandLine({}, tools_.language))));
    write_file(line_.has({OPT_o}) ? line_.value_of(OPT_o) : "-", text);
    std::exit(EXIT_SUCCESS);
  }

  [[noreturn]] void precompile(const std::string& header) {
    const std::string output = take_precompiled_output(line_, header);
    output_of(command_for({}, line_));
    llvm::SmallString<128> path(header);
    llvm::sys::fs::make_absolute(path);
    write_file(output, std::format("#include \"{}\"\n", path.c_str()));
    std::exit(EXIT_SUCCESS);
  }

  const Toolchain tools_;
  CommandLine line_;
  Targets targets_;
  Words further_flags_;
  bool is_fast_ = true;
};

}  // namespace
}  // namespace slipway::driver

int main(int count, char** words) {
  using namespace slipway::driver;
  const std::span arguments(words, count);
  const Toolchain tools = find_toolchain();
  run_flang_job(tools, arguments);
  Driver(tools, arguments.subspan(1)).run();
}
