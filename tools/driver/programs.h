// Running other programs, and stopping this one.
#pragma once

#include <string>
#include <vector>

namespace slipway::driver {

[[noreturn]] void refuse(const std::string& cause);
// As the first line of an error of this program's.
std::string error_text(const std::string& cause);

// Replaces this process.
[[noreturn]] void become(std::vector<std::string> command);
// What the command prints. If it fails, this process ends in the same way.
std::string output_of(std::vector<std::string> command);
// A path by which this process and its children can read the text.
std::string file_in_memory(std::string_view text);
void write_file(const std::string& path, std::string_view text);
// "-" is standard input. Empty if it cannot be read.
std::string read_file(const std::string& path);
// For a shell or a response file.
std::string quoted(const std::vector<std::string>& words);

}  // namespace slipway::driver
