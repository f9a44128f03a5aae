#include "observe/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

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

std::string Place::text() const { return line == 0 ? "" : fmt::format("{}:{}", file, line); }

std::string_view variable_name(const char* description) {
  if (description != nullptr && *description != ';') return description;
  return parse_place(description).file;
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
