#include "backends/virtual/math.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <string>

namespace slipway::virtual_gpu {
namespace {

using Arguments = const MathArguments&;
using Wide = long double;

// For a decreasing function. Doubles of one sign are ordered as their bits, so this ends on the last bit.
template <class Function>
double solve(Function function, Wide wanted) {
  const auto number = [](std::int64_t rank) {
    return std::copysign(std::bit_cast<double>(std::abs(rank)), static_cast<double>(rank));
  };
  auto high = std::bit_cast<std::int64_t>(40.0);
  for (std::int64_t low = -high; low < high;) {
    const auto middle = static_cast<std::int64_t>((__int128_t{low} + high) >> 1);
    if (function(number(middle)) > wanted)
      low = middle + 1;
    else
      high = middle;
  }
  return number(high);
}

double inverse_erfc(double y) {
  if (!(y > 0 && y < 2)) return y == 0 ? HUGE_VAL : y == 2 ? -HUGE_VAL : NAN;
  return y == 1 ? 0 : solve([](Wide x) { return std::erfc(x); }, y);
}

double inverse_erf(double y) {
  if (!(std::abs(y) < 0.5)) return std::copysign(inverse_erfc(1 - std::abs(y)), y);
  return y == 0 ? y : solve([](Wide x) { return -std::erf(x); }, -y);
}

double scaled_erfc(double x) {
  // Beyond this the factors overflow, and the asymptotic series has converged.
  constexpr double largest_direct = 100;
  if (x < largest_direct) return static_cast<double>(std::exp(Wide{x} * x) * std::erfc(Wide{x}));
  const double t = 1 / (2 * x * x);
  return std::numbers::inv_sqrtpi / x * (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t))));
}

double sin_pi(double x) {
  const double turn = std::remainder(x, 2);
  return std::abs(turn) == 1 ? std::copysign(0.0, x)
                             : static_cast<double>(std::sin(std::numbers::pi_v<Wide> * turn));
}

double cos_pi(double x) {
  return static_cast<double>(std::sin(std::numbers::pi_v<Wide> * (0.5L - std::abs(std::remainder(x, 2)))));
}

double bessel_i(int order, double x) {
  if (std::isnan(x)) return x;
  const double magnitude = std::abs(x) > 720 ? HUGE_VAL : std::cyl_bessel_i(order, std::abs(x));
  return order == 1 ? std::copysign(magnitude, x) : magnitude;
}

template <class Element>
double length(std::size_t count, Element element) {
  Wide total = 0;
  for (std::size_t index = 0; index < count; ++index) total = std::hypot(total, Wide{element(index)});
  return static_cast<double>(total);
}

// Those that the C library lacks, or defines differently. T is what their pointers point to.
template <class T>
MathBody find_special(const std::string& name) {
  const auto unary = [](auto function) {
    return [=](Arguments a) -> MathValue { return function(a[0].real()); };
  };
  const auto norm = [](std::size_t count) {
    return [=](Arguments a) { return length(count, [&](std::size_t i) { return a.at(i).real(); }); };
  };
  const auto array_norm = [](Arguments a) {
    return length(a[0].as<int>(), [&](std::size_t i) { return a[1].as<const T*>()[i]; });
  };
  const auto reciprocal = [](auto function) { return [=](Arguments a) { return 1 / function(a); }; };
  const auto put = [](MathValue pointer, double value) { return *pointer.as<T*>() = static_cast<T>(value); };
  const std::map<std::string, MathBody> table{
      {"cospi", unary(cos_pi)},
      {"sinpi", unary(sin_pi)},
      {"sincospi",
       [=](Arguments a) { return put(a[1], sin_pi(a[0].real())), double{put(a[2], cos_pi(a[0].real()))}; }},
      {"amd_sincospi", [=](Arguments a) { return put(a[1], cos_pi(a[0].real())), sin_pi(a[0].real()); }},
      {"amd_sincos", [=](Arguments a) { return put(a[1], std::cos(a[0].real())), std::sin(a[0].real()); }},
      {"cyl_bessel_i0", unary([](double x) { return bessel_i(0, x); })},
      {"cyl_bessel_i1", unary([](double x) { return bessel_i(1, x); })},
      {"erfcinv", unary(inverse_erfc)},
      {"erfinv", unary(inverse_erf)},
      {"erfcx", unary(scaled_erfc)},
      {"normcdf",
       unary([](double x) { return static_cast<double>(std::erfc(-x / std::numbers::sqrt2_v<Wide>) / 2); })},
      {"normcdfinv", unary([](double p) { return -std::numbers::sqrt2 * inverse_erfc(2 * p); })},
      {"norm", array_norm},
      {"norm3d", norm(3)},
      {"norm4d", norm(4)},
      {"rnorm", reciprocal(array_norm)},
      {"rhypot", reciprocal(norm(2))},
      {"rnorm3d", reciprocal(norm(3))},
      {"rnorm4d", reciprocal(norm(4))},
      {"rcbrt", unary([](double x) { return 1 / std::cbrt(x); })},
      {"rsqrt", unary([](double x) { return static_cast<double>(1 / std::sqrt(Wide{x})); })},
      {"rcp", unary([](double x) { return 1 / x; })},
      {"powi", [](Arguments a) { return std::pow(a[0].real(), a[1].as<int>()); }},
      {"fdivide", [](Arguments a) { return a[0].real() / a[1].real(); }},
      {"saturate", unary([](double x) { return x > 0 ? std::min(x, 1.0) : 0.0; })},
      {"isfinite", unary([](double x) { return std::isfinite(x); })},
      {"isinf", unary([](double x) { return std::isinf(x); })},
      {"isnan", unary([](double x) { return std::isnan(x); })},
      {"signbit", unary([](double x) { return std::signbit(x); })},
  };
  const auto found = table.find(name);
  return found != table.end() ? found->second : nullptr;
}

void* in_c_library(const std::string& name) {
  static void* const library = dlopen("libm.so.6", RTLD_NOW);
  return dlsym(library, name.c_str());
}

std::string alias_of(const std::string& name) {
  static const std::map<std::string, std::string> aliases{
      {"isfinited", "isfinite"}, {"finite", "isfinite"}, {"isinfd", "isinf"},       {"isnand", "isnan"},
      {"signbitd", "signbit"},   {"rcp64h", "rcp"},      {"frsqrt_rn", "rsqrt"},    {"i0", "cyl_bessel_i0"},
      {"i1", "cyl_bessel_i1"},   {"len3", "norm3d"},     {"len4", "norm4d"},        {"rlen3", "rnorm3d"},
      {"rlen4", "rnorm4d"},      {"ncdf", "normcdf"},    {"ncdfinv", "normcdfinv"}, {"pown", "powi"}};
  const auto found = aliases.find(name);
  return found != aliases.end() ? found->second : name;
}

std::optional<MathFunction> with_body(MathBody body) {
  return body ? std::optional(MathFunction{.by_value = std::move(body)}) : std::nullopt;
}

std::optional<MathFunction> find_nvidia(std::string name) {
  if (name.starts_with("fast_")) name.erase(0, 5);
  if (auto body = find_special<double>(alias_of(name))) return with_body(body);
  if (auto body =
          name.ends_with('f') ? find_special<float>(alias_of(name.substr(0, name.size() - 1))) : nullptr)
    return with_body(body);
  for (const auto find : {find_rounded_operation, find_packed_operation, find_integer_operation})
    if (auto body = find(name)) return with_body(body);
  void* function = in_c_library(name);
  return function != nullptr ? std::optional(MathFunction{function}) : std::nullopt;
}

// Halves are computed as doubles.
MathBody widened(const std::string& name) {
  void* function = in_c_library(name);
  if (function == nullptr) return nullptr;
  return [=](Arguments a) {
    return reinterpret_cast<double (*)(double, double, double)>(function)(a[0].real(), a[1].real(),
                                                                          a[2].real());
  };
}

// "sin_f32" is libdevice's "sinf", and "add_rtp_f64" its "dadd_ru".
std::optional<MathFunction> find_amd(std::string name) {
  if (name.starts_with("native_")) name.erase(0, 7);
  const std::string type = name.substr(name.rfind('_') + 1);
  name = alias_of(name.substr(0, name.rfind('_')));
  if (name.starts_with("sincos")) name = "amd_" + name;
  static const std::map<std::string, std::string> modes{
      {"rte", "_rn"}, {"rtn", "_rd"}, {"rtp", "_ru"}, {"rtz", "_rz"}};
  if (name.starts_with("cvt") && modes.contains(name.substr(3, 3)))
    return with_body(find_rounded_operation("float2float16" + modes.at(name.substr(3, 3))));
  if (const auto mode = modes.find(name.substr(name.rfind('_') + 1)); mode != modes.end())
    return with_body(
        find_rounded_operation((type == "f32" ? "f" : "d") + name.substr(0, name.rfind('_')) + mode->second));
  if (!type.ends_with("f16")) return find_nvidia(type == "f32" ? name + "f" : name);
  const MathBody special = find_special<double>(name);
  return with_body(special ? special : widened(name));
}

}  // namespace

std::optional<MathFunction> find_math_function(std::string_view name) {
  if (name.starts_with("__nv_")) return find_nvidia(std::string(name.substr(5)));
  if (name.starts_with("__ocml_")) return find_amd(std::string(name.substr(7)));
  if (name != "__ockl_fdot2") return {};
  return with_body([](Arguments a) {
    const auto half = [&](std::size_t vector, int shift) {
      return static_cast<double>(
          std::bit_cast<_Float16>(static_cast<std::uint16_t>(a.at(vector).as() >> shift)));
    };
    const double sum = half(0, 0) * half(1, 0) + half(0, 16) * half(1, 16) + a[2].real();
    return a[3].as() != 0 ? std::clamp(sum, 0.0, 1.0) : sum;
  });
}

std::uint64_t evaluate(const MathFunction* function, std::uint64_t a, std::uint64_t b, std::uint64_t c,
                       std::uint64_t d) {
  return function->by_value({a, b, c, d}).as<std::uint64_t>();
}

}  // namespace slipway::virtual_gpu
