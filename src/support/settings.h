// Every environment variable that Slipway reads, in one table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "support/error.h"

namespace slipway {

enum class OffloadPolicy : std::uint8_t { if_possible, mandatory, disabled };

// An empty optional leaves the choice to the runtime.
struct Settings {
  OffloadPolicy offload = OffloadPolicy::if_possible;
  std::uint32_t info = 0;
  std::size_t dynamic_shared_bytes = 0;
  std::optional<std::size_t> shared_stack_bytes;
  std::optional<std::size_t> stack_bytes;
  std::optional<std::size_t> heap_bytes;
  std::optional<std::size_t> largest_pooled_bytes;
  bool always_attach = false;
  bool defer = false;
  bool prints_profile = false;
  std::string trace_file;
  std::optional<std::uint32_t> copy_threads;
  std::uint32_t virtual_devices = 1;
  std::optional<std::uint64_t> virtual_seed;
};

struct Setting {
  std::string_view name;
  std::string_view by_default;  // As the manual and `slipway info` give it.
  std::string_view accepts;
  bool (*parse)(std::string_view text, Settings& settings);
};

std::span<const Setting> settings_table();

// `environment` is a null-terminated list of NAME=VALUE. An empty value counts as unset.
Result<Settings> parse_settings(const char* const* environment);

}  // namespace slipway
