#include "tools/driver/adaptations.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <array>

#include "tools/driver/programs.h"

namespace slipway::driver {
namespace {

using llvm::is_contained;
using llvm::StringRef;

bool is_for_host_only(const Option& option) {
  constexpr std::array starts{"-fcf-protection",
                              "-fstack-protector",
                              "-fstack-clash-protection",
                              "-fsplit-stack",
                              "-fzero-call-used-regs",
                              "-mbranch-protection",
                              "-mindirect-branch",
                              "-mfunction-return",
                              "-mretpoline",
                              "-mshstk",
                              "-mcmodel=",
                              "-finstrument-function",
                              "-fpatchable-function-entry",
                              "-fxray-",
                              "-mfentry",
                              "-fsanitize",
                              "-fno-sanitize",
                              "-fprofile-",
                              "-fcs-profile-",
                              "-ftest-coverage",
                              "-fcoverage-m",
                              "--coverage",
                              "-coverage",
                              "-fmemory-profile",
                              "-gsplit-dwarf",
                              "-gz",
                              "-fdebug-types-section",
                              "-fveclib=",
                              "-fwhole-program-vtables",
                              "-ffat-lto-objects"};
  const auto fortifies = [](StringRef value) { return value.contains("_FORTIFY_SOURCE"); };
  return option.id == OPT_pg || option.id == OPT_p ||
         (is_contained({OPT_D, OPT_Wp_COMMA}, option.id) && llvm::any_of(option.values, fortifies)) ||
         (option.words.size() == 1 &&
          llvm::any_of(starts, [&](const char* start) { return option.words.front().starts_with(start); }));
}

bool passes_on(const Option& option, StringRef value) {
  return option.id == OPT_Xclang && option.value() == value;
}

}  // namespace

Inputs inputs_of(const CommandLine& line) {
  Inputs inputs;
  std::string stated = "none";
  for (const Option& option : line.options) {
    if (option.id == OPT_x) stated = option.value();
    inputs.has_any |= is_contained({OPT_INPUT, OPT_l, OPT_Wl_COMMA, OPT_Xlinker, OPT__DASH_DASH}, option.id);
    if (option.id != OPT_INPUT && option.id != OPT__DASH_DASH) continue;
    for (const std::string& file : option.values) {
      const std::string extension = llvm::sys::path::extension(file).lower();
      const auto is = [&](std::string_view language, std::initializer_list<std::string_view> extensions) {
        return stated == "none" ? is_contained(extensions, extension) : stated.ends_with(language);
      };
      inputs.has_preprocessed |= is("cpp-output", {".i", ".ii"});
      if (is("-header", {".h", ".hh", ".hpp", ".hxx"}))
        inputs.headers.push_back(file);
      else if (stated != "none" ? !stated.starts_with("assembler")
                                : extension.starts_with(".c") || extension.starts_with(".f"))
        inputs.sources.push_back(file);
    }
  }
  return inputs;
}

void drop_other_runtimes(CommandLine& line) {
  line.take({OPT_fopenmp_EQ, OPT_foffload_lto_EQ, OPT_fno_offload_lto, OPT_fopenmp_target_jit});
  std::erase_if(line.options, [](const Option& option) {
    return option.id == OPT_l && is_contained({"gomp", "iomp5"}, option.value());
  });
}

void keep_from_device(CommandLine& line) {
  for (Option& option : line.options)
    if (is_for_host_only(option)) option.words = {"-Xarch_host", llvm::join(option.words, "")};
}

void replace_foreign_mpi_files(CommandLine& line, const std::string& library) {
  const auto replace = [&](const char* file, StringRef sign, const std::string& folder) {
    if (llvm::any_of(line.options, [&](const Option& option) {
          return option.id == OPT_I && StringRef(read_file(option.value() + file)).contains(sign);
        }))
      line.options.insert(line.options.begin(), {OPT_I, {folder}, {"-I" + folder}});
  };
  replace("/mpif-sizeof.h", "REAL128", library + "/open-mpi");
  replace("/mpi.mod", "\x1f\x8b", library + "/modules");  // The start of a gzip file.
}

void save_standard_input(CommandLine& line) {
  for (Option& option : line.options)
    if (option.id == OPT_INPUT && option.value() == "-") {
      option.values = {file_in_memory(read_file("-"))};
      option.words = {"-I.", option.value()};
    }
}

void read_headers_as_text(CommandLine& line) {
  std::vector<Option>& options = line.options;
  // CMake names the original too.
  const bool names_original =
      llvm::any_of(options, [](const Option& each) { return passes_on(each, "-include"); });
  for (auto option = options.begin(); option != options.end(); ++option) {
    const bool is_passed_on = passes_on(*option, "-include-pch") && option + 1 != options.end();
    if (is_passed_on && names_original) {
      option->words.clear();
      (++option)->words.clear();
    } else if (is_passed_on || option->id == OPT_include_pch) {
      if (is_passed_on) (option++)->words.clear();
      if (read_file(option->value()).starts_with("CPCH"))
        refuse(option->value() + " was precompiled for the host alone; precompile it with this wrapper");
      option->words = {"-Xclang", "-include", "-Xclang", option->value()};
    } else if (option->id == OPT_include &&
               llvm::any_of(std::array{".pch", ".gch"}, [&](const char* extension) {
                 return llvm::sys::fs::exists(option->value() + extension);
               })) {
      option->words = {"-Xclang", "-include", "-Xclang", option->value()};
    }
  }
}

std::string take_precompiled_output(CommandLine& line, const std::string& header) {
  std::string output = line.has({OPT_o}) ? line.value_of(OPT_o) : header + ".pch";
  std::erase_if(line.options, [](const Option& option) { return passes_on(option, "-emit-pch"); });
  // The output's name stays, for the list of dependencies.
  line.take({OPT_c});
  line.options.push_back({OPT_fsyntax_only, {}, {"-fsyntax-only", "-Qunused-arguments"}});
  return output;
}

}  // namespace slipway::driver
