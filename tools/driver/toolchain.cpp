#include "tools/driver/toolchain.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

#include <format>

#include "tools/driver/programs.h"

namespace slipway::driver {
namespace {

namespace fs = llvm::sys::fs;
using llvm::StringRef;
using llvm::sys::path::filename;
using llvm::sys::path::parent_path;

constexpr int oldest_clang = 19, newest_clang = 22;

// The plugins suit the compiler that they were built for, so PATH comes last.
std::string find_program(const std::string& name, const Toolchain& tools) {
  const std::string beside = parent_path(parent_path(tools.library)).str() + "/bin";
  const std::string built_for = StringRef(read_file(tools.folder() + "/compilers")).trim().str();
  auto path = llvm::sys::findProgramByName(name, {beside, built_for});
  if (!path) path = llvm::sys::findProgramByName(name);
  return path && fs::can_execute(*path) ? *path : "";
}

int version_of(const std::string& clang) {
  llvm::SmallString<128> file;
  int version = 0;
  if (StringRef name; !fs::real_path(clang, file) && (name = filename(file)).consume_front("clang-") &&
                      !name.getAsInteger(10, version))
    return version;
  StringRef(output_of({clang, "-dumpversion"})).split('.').first.getAsInteger(10, version);
  return version;
}

void choose_clang(Toolchain& tools) {
  const char* setting = std::getenv("SLIPWAY_CLANG");
  const StringRef choice = StringRef(setting != nullptr ? setting : "").trim();
  const bool is_path = !choice.empty() && choice.getAsInteger(10, tools.version);
  const std::string name = is_path ? choice.str() : std::format("clang-{}", tools.version);
  const std::string clang = find_program(name, tools);
  if (clang.empty())
    refuse(std::format(
        "{} is not installed; install it, or set SLIPWAY_CLANG to a version from {} to {}, or a path", name,
        oldest_clang, newest_clang));
  if (is_path) tools.version = version_of(clang);
  if (tools.version < oldest_clang || tools.version > newest_clang)
    refuse(
        std::format("{} is version {}, and Slipway can repair only the code of Clang {} to {}; unset "
                    "SLIPWAY_CLANG to use Clang {}",
                    name, tools.version, oldest_clang, newest_clang, newest_clang));
  if (!fs::exists(tools.folder() + "/fast.cfg"))
    refuse(std::format(
        "this Slipway was built without Clang {0}; install its development headers and LLVM's, and build "
        "Slipway again with llvm-config-{0} on PATH, or with -DSLIPWAY_LLVM_PREFIX_{0}=FOLDER",
        tools.version));
  tools.compiler = {clang};
  if (tools.language == Language::cxx) tools.compiler.emplace_back("--driver-mode=g++");
}

}  // namespace

Toolchain find_toolchain() {
  const std::string self = fs::getMainExecutable(program_invocation_name, nullptr);
  const Language language = filename(self) == "slipway-fortran" ? Language::fortran
                            : filename(self) == "slipway-c++"   ? Language::cxx
                                                                : Language::c;
  Toolchain tools{language, parent_path(parent_path(self)).str() + "/lib/slipway", newest_clang, {}};
  if (language != Language::fortran)
    choose_clang(tools);
  else if (tools.compiler = {find_program("flang-22", tools)}; tools.compiler.front().empty())
    refuse("flang-22 is not installed; on Debian, install flang-22 and libflang-22-dev");
  return tools;
}

}  // namespace slipway::driver
