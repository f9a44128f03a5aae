// Arithmetic on byte counts, and their written form.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace slipway {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t gib = 1024 * mib;

template <std::unsigned_integral T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0);
}
template <std::unsigned_integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

// With no division.
constexpr std::size_t align_up(std::size_t value, std::size_t power_of_two) {
  return (value + power_of_two - 1) & -power_of_two;
}

// Accepts "4096", "64M", "64 MiB", "1.5gb" and the like. Every unit is a power of 1024.
std::optional<std::size_t> parse_size(std::string_view text);
// "512 bytes", "64 KiB", "1.5 GiB".
std::string format_size(std::size_t bytes);

}  // namespace slipway
