#include "observe/events.h"

#include <cxxabi.h>
#include <algorithm>
#include <charconv>

#include "support/format.h"
#include "support/libraries.h"

namespace slipway::observe {
namespace {

// Takes fields from the end, because a file name or an expression may itself hold a semicolon.
std::string_view take_last_field(std::string_view& text) {
  const std::size_t separator = text.rfind(';');
  const std::string_view field = text.substr(separator + 1);
  text = text.substr(0, separator == std::string_view::npos ? 0 : separator);
  return field;
}

}  // namespace

std::string place_of_kernel(std::string_view kernel) {
  // __omp_offloading_<device>_<file>_<function>_l<line>, and _<count> if the line has several.
  constexpr std::string_view prefix = "__omp_offloading_";
  const std::size_t start = kernel.find('_', kernel.find('_', prefix.size()) + 1) + 1;
  const std::size_t end = kernel.rfind("_l");
  if (!kernel.starts_with(prefix) || end == std::string_view::npos || end < start) return std::string(kernel);
  std::string mangled(kernel.substr(start, end - start));
  // Flang's names are in lower case, with a capital before each part.
  if (mangled.starts_with("_Q")) mangled.erase(0, mangled.find_last_of("QMFP") + 1);
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      mangled.starts_with("_Z") ? ::abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  const std::string_view line = kernel.substr(end + 2);
  return text::format("{}:{}", demangled ? demangled.get() : mangled, line.substr(0, line.find('_')));
}

Place parse_place(const char* source) {
  std::string_view text = source != nullptr ? source : "";
  if (!text.starts_with(';') || !text.ends_with(";;")) return {};
  text = text.substr(1, text.size() - 3);
  take_last_field(text);
  const std::string_view line = take_last_field(text);
  Place place;
  place.function = take_last_field(text);
  place.file = text;
  std::from_chars(line.begin(), line.end(), place.line);
  return place.file == "unknown" ? Place{} : place;
}

std::string Place::text() const { return line == 0 ? "" : text::format("{}:{}", file, line); }

std::string_view variable_name(const char* description) {
  if (description != nullptr && *description != ';') return description;
  // Clang puts the variable before its file, and Flang after it.
  const Place fields = parse_place(description);
  if (fields.function.find_first_of("./") != std::string_view::npos) return fields.file;
  return fields.function == "unknown" ? "" : fields.function;
}

std::string_view Construct::title() const {
  switch (kind) {
    case ConstructKind::target:
      return "target region";
    case ConstructKind::enter_data:
      return "target data entry";
    case ConstructKind::exit_data:
      return "target data exit";
    case ConstructKind::update:
      return "target update";
    case ConstructKind::routine:
      break;
  }
  return routine;
}

std::string Construct::place() const {
  if (std::string text = parse_place(source).text(); !text.empty()) return text;
  if (kernel != nullptr) return place_of_kernel(kernel);
  const auto file = file_loaded_at(return_address);
  if (!file) return "an unknown place";
  // The address is inside the call instruction, as addr2line wants it.
  return text::format("{}+{:#x}", file->path.substr(file->path.rfind('/') + 1),
                      bits(return_address) - 1 - bits(file->start));
}

std::string Construct::label() const { return text::format("{} at {}", title(), place()); }

bool Events::wants_device_times() const {
  return is_on() && std::ranges::any_of(listeners_, &Listener::wants_device_times);
}

std::string_view mode_name(protocol::ExecutionMode mode) {
  switch (mode) {
    case protocol::ExecutionMode::bare:
      return "bare";
    case protocol::ExecutionMode::generic:
      return "generic";
    case protocol::ExecutionMode::spmd:
      return "SPMD";
    case protocol::ExecutionMode::converted:
      return "generic-SPMD";
  }
  return "unknown";
}

}  // namespace slipway::observe
