// The `slipway` command.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstring>
#include <filesystem>

#include "tools/slipway/info.h"

namespace {

using namespace slipway;

// The library does the work. Taking the program's place keeps its signals and exit status as they are.
[[noreturn]] void profile(std::vector<std::string> command, const std::string& trace) {
  if (!command.empty() && command.front() == "--") command.erase(command.begin());
  if (command.empty())
    fail({Errc::bad_argument, "there is no program to profile",
          "run slipway profile [--trace FILE] PROGRAM [ARGUMENTS...]"});
  setenv("SLIPWAY_PROFILE", "1", 1);
  // The program may change its folder before it first uses a device.
  if (!trace.empty()) setenv("LIBOMPTARGET_PROFILE", std::filesystem::absolute(trace).c_str(), 1);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  fail({Errc::bad_argument, command.front() + " cannot be run: " + std::strerror(errno),
        "give its path, as in ./" + std::filesystem::path(command.front()).filename().string()});
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Shows what OpenMP offload programs can run on, and where their time goes.", "slipway");
  app.set_version_flag("--version", "slipway (Slipway) " SLIPWAY_VERSION);
  app.require_subcommand(1);

  std::string program;
  CLI::App* info =
      app.add_subcommand("info", "List devices and settings, and a program's images and kernels");
  info->add_option("PROGRAM", program, "An executable or shared library");

  std::string trace;
  CLI::App* profiling =
      app.add_subcommand("profile", "Run a program, and print its device time by source line");
  profiling->add_option("--trace", trace, "Also write a timeline for Perfetto or Chrome")->type_name("FILE");
  profiling->footer("The program and its arguments follow the options.");

  // Whatever follows the program's name is the program's, even a word that we know.
  int ours = argc;
  if (argc > 1 && argv[1] == std::string_view("profile"))
    for (ours = 2; ours < argc && argv[ours][0] == '-' && argv[ours] != std::string_view("--");)
      ours = std::min(argc, ours + (argv[ours] == std::string_view("--trace") ? 2 : 1));
  CLI11_PARSE(app, ours, argv);

  if (*profiling) profile({argv + ours, argv + argc}, trace);
  if (const Status usable = tool::print_info(program); !usable) fail(usable.error());
}
