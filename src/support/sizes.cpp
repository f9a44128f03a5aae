#include "support/sizes.h"

#include <array>
#include <charconv>
#include <cmath>

#include "support/format.h"
#include "support/text.h"

namespace slipway {
namespace {

std::optional<double> unit_bytes(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib"))
    return {};
  return std::pow(1024.0, power + 1);
}

}  // namespace

std::optional<std::size_t> parse_size(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  const char* end = lower.data() + lower.size();
  double number = 0;
  const auto [rest, error] = std::from_chars(lower.data(), end, number, std::chars_format::fixed);
  if (error != std::errc{}) return {};
  const auto unit = unit_bytes(trimmed(rest));
  if (!unit) return {};
  const double bytes = number * *unit;
  const bool splits_a_byte = *unit == 1 && bytes != std::floor(bytes);
  // Up to 2^53 a double holds every whole number.
  if (!(bytes >= 0 && bytes <= 0x1p53) || splits_a_byte) return {};
  return static_cast<std::size_t>(std::ceil(bytes));
}

std::string format_size(std::size_t bytes) {
  if (bytes < kib) return text::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / kib;
  std::size_t unit = 0;
  for (; amount >= kib; ++unit) amount /= kib;
  return text::format("{:.4g} {}", amount, units.at(unit));
}

}  // namespace slipway
