#include "observe/log.h"

#include <array>
#include <cstdio>

#include "support/format.h"

namespace slipway::observe {
namespace {

std::string_view name_or_placeholder(const char* description) {
  const std::string_view name = variable_name(description);
  return name.empty() ? "(unnamed)" : name;
}

std::string_view clause_of(std::uint32_t map_type) {
  constexpr std::uint32_t firstprivate_or_literal = 0x180;
  constexpr std::uint32_t attach = 0x4000;
  if ((map_type & attach) != 0) return "attach";
  if ((map_type & firstprivate_or_literal) != 0) return "firstprivate";
  return std::array{"alloc", "to", "from", "tofrom"}.at(map_type & 3);
}

}  // namespace

void print_info(int device, std::string_view text) {
  std::fputs(text::format("slipway: device {}: {}\n", device, text).c_str(), stderr);
}

void Log::note(int device, std::string_view text) {
  if (shows(UINT32_MAX)) print_info(device, text);
}

void Log::began(const Construct& construct) {
  if (!shows(kernel_arguments)) return;
  print_info(construct.device, construct.label());
}

void Log::argument(const Construct& construct, const ArgumentEvent& event) {
  if (!shows(kernel_arguments)) return;
  print_info(construct.device, text::format("  {}({}), {} bytes", clause_of(event.map_type),
                                            name_or_placeholder(event.name), event.bytes));
}

void Log::mapping(const Construct& construct, const MappingEvent& event) {
  using Action = MappingEvent::Action;
  const Bit bit = event.action == Action::found    ? existing_mappings
                  : event.action == Action::absent ? absent_mappings
                                                   : table_changes;
  if (!shows(bit)) return;
  constexpr std::array verbs{"created mapping", "found mapping", "removed mapping", "no mapping",
                             "associated",      "disassociated", "allocated",       "freed"};
  std::string text = text::format("{}: {}, host {}", verbs.at(static_cast<std::size_t>(event.action)),
                                  name_or_placeholder(event.name), event.host);
  if (event.action != Action::absent)
    text += text::format(", device {:#x}, {} bytes, {} references", bits(event.device), event.bytes,
                         event.references);
  print_info(construct.device, text);
}

void Log::copy(const Construct& construct, const CopyEvent& event) {
  if (!shows(copies)) return;
  constexpr std::array directions{"to the device", "to the host", "between device addresses"};
  print_info(
      construct.device,
      text::format("copy {}: {}, {} bytes from {} to {}", directions.at(std::to_underlying(event.direction)),
                   name_or_placeholder(event.name), event.bytes, event.from, event.to));
}

void Log::launch(const Construct& construct, const LaunchEvent& event) {
  if (!shows(launches)) return;
  print_info(construct.device,
             text::format(
                 "launch {} with {} teams of {} threads in {} mode, {} registers, {} bytes of shared memory",
                 event.kernel, event.teams, event.threads, mode_name(event.mode), event.registers,
                 event.shared_bytes));
}

}  // namespace slipway::observe
