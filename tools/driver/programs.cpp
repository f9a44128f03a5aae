#include "tools/driver/programs.h"

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/raw_ostream.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace slipway::driver {
namespace {

using References = llvm::SmallVector<llvm::StringRef>;

void shorten(std::vector<std::string>& command) {
  if (!llvm::sys::commandLineFitsWithinSystemLimits(command[0], References(command.begin(), command.end())))
    command = {command[0], "@" + file_in_memory(quoted({command.begin() + 1, command.end()}))};
}

}  // namespace

std::string error_text(const std::string& cause) {
  return program_invocation_short_name + (": error: " + cause);
}

void refuse(const std::string& cause) {
  llvm::errs() << error_text(cause) << '\n';
  std::exit(EXIT_FAILURE);
}

void become(std::vector<std::string> command) {
  shorten(command);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  llvm::outs().flush();
  execv(words[0], words.data());
  refuse(command[0] + " could not be run: " + std::strerror(errno));
}

std::string output_of(std::vector<std::string> command) {
  shorten(command);
  const std::string output = file_in_memory("");
  std::string failure;
  const int status = llvm::sys::ExecuteAndWait(command[0], References(command.begin(), command.end()), {},
                                               {std::nullopt, output, std::nullopt}, 0, 0, &failure);
  if (status < 0) refuse(command[0] + " failed: " + failure);
  if (status > 0) std::exit(status);
  return read_file(output);
}

std::string file_in_memory(std::string_view text) {
  const int file = memfd_create("slipway", 0);
  llvm::raw_fd_ostream(file, false) << text;
  return "/proc/self/fd/" + std::to_string(file);
}

void write_file(const std::string& path, std::string_view text) {
  std::error_code failure;
  llvm::raw_fd_ostream stream(path, failure);
  if (failure) refuse(path + " cannot be written: " + failure.message());
  stream << text;
}

std::string read_file(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  return file ? (*file)->getBuffer().str() : "";
}

std::string quoted(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    if (!text.empty()) text += ' ';
    if (word.empty()) text += "''";
    for (const char letter : word) {
      const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                            std::strchr("+,-./:=@_", letter) != nullptr;
      text += is_plain ? std::string{letter} : letter == '\n' ? "'\n'" : std::string{'\\', letter};
    }
  }
  return text;
}

}  // namespace slipway::driver
