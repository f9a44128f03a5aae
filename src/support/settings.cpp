#include "support/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "support/format.h"
#include "support/sizes.h"
#include "support/text.h"

namespace slipway {
namespace {

// The parsers get text that is trimmed, and in lower case unless it names a file.
template <auto Field, std::size_t Least = 0>
bool size(std::string_view text, Settings& settings) {
  const auto bytes = parse_size(text);
  if (!bytes || *bytes < Least) return false;
  settings.*Field = *bytes;
  return true;
}

template <auto Field, class Number, Number Least = 0, Number Most = std::numeric_limits<Number>::max()>
bool number(std::string_view text, Settings& settings) {
  Number value = 0;
  const bool is_hexadecimal = text.starts_with("0x");
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hexadecimal ? 2 : 0), text.end(), value, is_hexadecimal ? 16 : 10);
  settings.*Field = value;
  return error == std::errc{} && end == text.end() && value >= Least && value <= Most;
}

template <auto Field>
bool flag(std::string_view text, Settings& settings) {
  settings.*Field = text == "1" || text == "true" || text == "on" || text == "yes";
  return settings.*Field || text == "0" || text == "false" || text == "off" || text == "no";
}

bool info_mask(std::string_view text, Settings& settings) {
  settings.info = UINT32_MAX;
  return text == "-1" || number<&Settings::info, std::uint32_t>(text, settings);
}

bool offload_policy(std::string_view text, Settings& settings) {
  if (text == "mandatory") settings.offload = OffloadPolicy::mandatory;
  if (text == "disabled") settings.offload = OffloadPolicy::disabled;
  return text == "mandatory" || text == "disabled" || text == "default";
}

bool trace_file(std::string_view text, Settings& settings) {
  settings.trace_file = text;
  return true;
}

constexpr std::string_view any_size = "a size such as 4096, 32K or 6G";
constexpr std::string_view positive_size = "a size above zero, such as 4096, 32K or 6G";
constexpr std::string_view any_flag = "1, true, on, 0, false or off";

constexpr std::array table{
    Setting{"OMP_TARGET_OFFLOAD", "default", "mandatory, disabled or default", offload_policy},
    Setting{"LIBOMPTARGET_INFO", "0", "a bit mask such as 16 or 0x30, or -1 for everything", info_mask},
    Setting{"LIBOMPTARGET_PROFILE", "no trace", "the name of a file", trace_file},
    Setting{"LIBOMPTARGET_SHARED_MEMORY_SIZE", "0", any_size, size<&Settings::dynamic_shared_bytes>},
    Setting{"LIBOMPTARGET_STACK_SIZE", "4 KiB for kernels that recurse", positive_size,
            size<&Settings::stack_bytes, 1>},
    Setting{"LIBOMPTARGET_HEAP_SIZE", "1/32 of the card", positive_size, size<&Settings::heap_bytes, 1>},
    Setting{"LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", "no limit", any_size,
            size<&Settings::largest_pooled_bytes>},
    Setting{"LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS", "off", any_flag, flag<&Settings::always_attach>},
    Setting{"SLIPWAY_DEFER", "off", any_flag, flag<&Settings::defer>},
    Setting{"SLIPWAY_PROFILE", "off", any_flag, flag<&Settings::prints_profile>},
    Setting{"SLIPWAY_SHARED_STACK_SIZE", "chosen per kernel", any_size, size<&Settings::shared_stack_bytes>},
    Setting{"SLIPWAY_COPY_THREADS", "the usable cores, at most 16", "a number from 1 to 64",
            number<&Settings::copy_threads, std::uint32_t, 1, 64>},
    Setting{"SLIPWAY_VIRTUAL_DEVICES", "1", "a number from 0 to 64",
            number<&Settings::virtual_devices, std::uint32_t, 0, 64>},
    Setting{"SLIPWAY_VIRTUAL_SEED", "no shuffling", "a whole number from 0 up",
            number<&Settings::virtual_seed, std::uint64_t>},
};

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j)
      diagonal =
          std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])}));
  }
  return row.back();
}

// Other variables may share our prefixes (SLIPWAY_ROOT, LLVM's other settings), so only a near miss is an
// error.
Status check_spelling(std::string_view name) {
  constexpr std::size_t most_typos = 2;
  const std::string lower = lower_case(name);
  if (!lower.starts_with("slipway_") && !lower.starts_with("libomptarget_")) return {};
  for (const Setting& setting : table)
    if (edit_distance(lower, lower_case(setting.name)) <= most_typos)
      return Error{Errc::bad_setting, text::format("there is no setting named {}", name),
                   text::format("rename it to {}, or unset it", setting.name)};
  return {};
}

Status apply(std::string_view name, std::string_view value, Settings& settings) {
  const std::string_view text = trimmed(value);
  if (text.empty()) return {};
  const auto* setting = std::ranges::find(table, name, &Setting::name);
  if (setting == table.end()) return check_spelling(name);
  if (setting->parse(setting->parse == trace_file ? std::string(text) : lower_case(text), settings))
    return {};
  return Error{Errc::bad_setting, text::format("{} cannot be '{}'", name, value),
               text::format("set it to {}", setting->accepts)};
}

}  // namespace

std::span<const Setting> settings_table() { return table; }

Result<Settings> parse_settings(const char* const* environment) {
  Settings settings;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::size_t equals = entry.find('=');
    if (equals == std::string_view::npos) continue;
    if (auto applied = apply(entry.substr(0, equals), entry.substr(equals + 1), settings); !applied)
      return applied.error();
  }
  return settings;
}

}  // namespace slipway
