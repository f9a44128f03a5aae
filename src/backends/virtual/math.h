// The functions of NVIDIA's libdevice and AMD's OCML, by name.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace slipway::virtual_gpu {

// An argument or result. Reals are widened to double, and integers sign-extended.
class MathValue {
 public:
  template <std::integral T>
  MathValue(T integer) : bits_(integer) {}                               // NOLINT(*-explicit-*)
  MathValue(double real) : bits_(std::bit_cast<std::uint64_t>(real)) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] double real() const { return std::bit_cast<double>(bits_); }
  template <class T = std::int64_t>
  [[nodiscard]] T as() const {
    if constexpr (std::is_pointer_v<T>)
      return reinterpret_cast<T>(bits_);
    else
      return static_cast<T>(bits_);
  }

 private:
  std::uint64_t bits_;
};

inline constexpr std::size_t most_math_arguments = 4;
using MathArguments = std::array<MathValue, most_math_arguments>;
using MathBody = std::function<MathValue(const MathArguments&)>;

// One of the two is set.
struct MathFunction {
  void* in_c_library = nullptr;  // With the same signature.
  MathBody by_value = {};
};

std::optional<MathFunction> find_math_function(std::string_view name);
std::uint64_t evaluate(const MathFunction* function, std::uint64_t a, std::uint64_t b, std::uint64_t c,
                       std::uint64_t d);

// The families whose names spell out what they do: "fadd_ru", "double2int_rz", "vaddus4". Empty for other
// names.
MathBody find_rounded_operation(std::string_view name);
MathBody find_packed_operation(std::string_view name);
MathBody find_integer_operation(std::string_view name);

}  // namespace slipway::virtual_gpu
