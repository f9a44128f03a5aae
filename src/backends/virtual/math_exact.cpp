// The math functions whose results are exact: those with a stated rounding, and those on integers.
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>
#include <map>
#include <string>

#include "backends/virtual/math.h"

#pragma STDC FENV_ACCESS ON

namespace slipway::virtual_gpu {
namespace {

using Arguments = const MathArguments&;
using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

template <class Value>
Value look_up(const std::map<std::string_view, Value>& table, std::string_view name) {
  const auto found = table.find(name);
  return found != table.end() ? found->second : Value{};
}

template <class T>
MathBody arithmetic(std::string_view operation) {
  const auto on = [](auto function) -> MathBody {
    return [=](Arguments a) {
      return double{
          function(static_cast<T>(a[0].real()), static_cast<T>(a[1].real()), static_cast<T>(a[2].real()))};
    };
  };
  return look_up<MathBody>({{"add", on([](T x, T y, T) { return x + y; })},
                            {"sub", on([](T x, T y, T) { return x - y; })},
                            {"mul", on([](T x, T y, T) { return x * y; })},
                            {"div", on([](T x, T y, T) { return x / y; })},
                            {"rcp", on([](T x, T, T) { return 1 / x; })},
                            {"sqrt", on([](T x, T, T) { return std::sqrt(x); })},
                            {"fma", on([](T x, T y, T z) { return std::fma(x, y, z); })}},
                           operation);
}

// A GPU saturates where C leaves the result undefined.
template <class T>
MathValue to_integer(long double value) {
  if (std::isnan(value)) return 0;
  return static_cast<T>(std::clamp<long double>(std::nearbyint(value), std::numeric_limits<T>::min(),
                                                std::numeric_limits<T>::max()));
}

// Rounds to the 11 bits of a half, or fewer below its smallest normal.
double to_half_precision(long double value) {
  const int exponent = std::max(std::ilogb(value), -14) - 10;
  return std::isfinite(value)
             ? static_cast<double>(std::ldexp(std::nearbyint(std::ldexp(value, -exponent)), exponent))
             : static_cast<double>(value);
}

// A long double holds every value of every type here.
MathBody conversion(std::string_view from, std::string_view to) {
  using Reader = long double (*)(MathValue);
  using Writer = MathValue (*)(long double);
  const auto read = look_up<Reader>({{"float", [](MathValue v) -> long double { return v.real(); }},
                                     {"double", [](MathValue v) -> long double { return v.real(); }},
                                     {"int", [](MathValue v) -> long double { return v.as<int32_t>(); }},
                                     {"uint", [](MathValue v) -> long double { return v.as<uint32_t>(); }},
                                     {"ll", [](MathValue v) -> long double { return v.as<int64_t>(); }},
                                     {"ull", [](MathValue v) -> long double { return v.as<uint64_t>(); }}},
                                    from);
  const auto write =
      look_up<Writer>({{"float", [](long double x) -> MathValue { return double{static_cast<float>(x)}; }},
                       {"double", [](long double x) -> MathValue { return static_cast<double>(x); }},
                       {"float16", [](long double x) -> MathValue { return to_half_precision(x); }},
                       {"half",
                        [](long double x) -> MathValue {
                          return std::bit_cast<std::uint16_t>(static_cast<_Float16>(static_cast<float>(x)));
                        }},
                       {"int", to_integer<int32_t>},
                       {"uint", to_integer<uint32_t>},
                       {"ll", to_integer<int64_t>},
                       {"ull", to_integer<uint64_t>}},
                      to);
  return read != nullptr && write != nullptr ? MathBody([=](Arguments a) { return write(read(a[0])); })
                                             : nullptr;
}

MathBody unrounded(std::string_view name) {
  if (const std::size_t two = name.find('2'); two != std::string_view::npos)
    return conversion(name.substr(0, two), name.substr(two + 1));
  if (name == "fma") return arithmetic<double>(name);
  if (name.starts_with("fmaf")) return arithmetic<float>("fma");
  return name.starts_with('f') ? arithmetic<float>(name.substr(1)) : arithmetic<double>(name.substr(1));
}

// The lanes of a packed operation are read as signed or unsigned, and its results may saturate.
struct PackedOperation {
  int64_t (*apply)(int64_t, int64_t);
  bool is_signed;
  bool saturates = false;
};

PackedOperation packed_comparison(std::string_view name) {
  using Comparison = int64_t (*)(int64_t, int64_t);
  return {look_up<Comparison>({{"eq", [](int64_t x, int64_t y) -> int64_t { return x == y; }},
                               {"ne", [](int64_t x, int64_t y) -> int64_t { return x != y; }},
                               {"ge", [](int64_t x, int64_t y) -> int64_t { return x >= y; }},
                               {"gt", [](int64_t x, int64_t y) -> int64_t { return x > y; }},
                               {"le", [](int64_t x, int64_t y) -> int64_t { return x <= y; }},
                               {"lt", [](int64_t x, int64_t y) -> int64_t { return x < y; }}},
                              name.substr(0, 2)),
          name.ends_with('s')};
}

PackedOperation packed_arithmetic(std::string_view name) {
  using Apply = int64_t (*)(int64_t, int64_t);
  const std::map<std::string_view, Apply> operations{
      {"absdiff", [](int64_t x, int64_t y) { return std::abs(x - y); }},
      {"sad", [](int64_t x, int64_t y) { return std::abs(x - y); }},
      {"abs", [](int64_t x, int64_t) { return std::abs(x); }},
      {"neg", [](int64_t x, int64_t) { return -x; }},
      {"add", [](int64_t x, int64_t y) { return x + y; }},
      {"sub", [](int64_t x, int64_t y) { return x - y; }},
      {"avg", [](int64_t x, int64_t y) { return (x + y + (x + y >= 0)) >> 1; }},
      {"hadd", [](int64_t x, int64_t y) { return (x + y) >> 1; }},
      {"max", [](int64_t x, int64_t y) { return std::max(x, y); }},
      {"min", [](int64_t x, int64_t y) { return std::min(x, y); }}};
  for (const std::string_view suffix : {"", "s", "u", "ss", "us"})
    if (const Apply apply = name.ends_with(suffix)
                                ? look_up(operations, name.substr(0, name.size() - suffix.size()))
                                : nullptr)
      return {apply, !suffix.starts_with('u'), suffix.size() == 2};
  return {};
}

uint32_t permute_bytes(Arguments a) {
  const uint64_t bytes = a[0].as<uint32_t>() | a[1].as<uint64_t>() << 32;
  uint32_t result = 0;
  for (int place = 0; place < 4; ++place)
    result |= (bytes >> 8 * (a[2].as() >> 4 * place & 7) & 0xff) << 8 * place;
  return result;
}

}  // namespace

MathBody find_rounded_operation(std::string_view name) {
  const std::map<std::string_view, int> modes{
      {"_rn", FE_TONEAREST}, {"_rd", FE_DOWNWARD}, {"_ru", FE_UPWARD}, {"_rz", FE_TOWARDZERO}};
  const auto mode = modes.find(name.substr(std::min(name.rfind('_'), name.size())));
  const MathBody body =
      mode != modes.end() && name.size() > 3 ? unrounded(name.substr(0, name.size() - 3)) : nullptr;
  if (!body) return nullptr;
  return [body, rounding = mode->second](Arguments a) {
    std::fesetround(rounding);
    const MathValue result = body(a);
    std::fesetround(FE_TONEAREST);
    return result;
  };
}

MathBody find_packed_operation(std::string_view name) {
  if (!name.starts_with('v') || !(name.ends_with('2') || name.ends_with('4'))) return nullptr;
  const int width = 32 / (name.back() - '0');
  name = name.substr(1, name.size() - 2);
  const bool makes_masks = name.starts_with("cmp");
  const bool sums = name.starts_with("sad");
  const PackedOperation operation =
      makes_masks || name.starts_with("set") ? packed_comparison(name.substr(3)) : packed_arithmetic(name);
  if (operation.apply == nullptr) return nullptr;
  return [=](Arguments a) {
    const int64_t least = operation.is_signed ? -(1 << (width - 1)) : 0;
    const int64_t mask = (1 << width) - 1;
    uint32_t result = 0;
    for (int shift = 0; shift < 32; shift += width) {
      const auto lane = [&](MathValue packed) { return (((packed.as() >> shift) - least) & mask) + least; };
      int64_t value = operation.apply(lane(a[0]), lane(a[1]));
      if (operation.saturates) value = std::clamp(value, least, least + mask);
      result += sums ? value : ((makes_masks ? -value : value) & mask) << shift;
    }
    return result;
  };
}

MathBody find_integer_operation(std::string_view name) {
  const auto as = []<class T>(T, auto function) -> MathBody {
    return [=](Arguments a) -> MathValue { return function(a[0].as<T>(), a[1].as<T>()); };
  };
  const auto smaller = [](auto x, auto y) { return std::min(x, y); };
  const auto larger = [](auto x, auto y) { return std::max(x, y); };
  const auto half_sum = [](int64_t x, int64_t y) { return (x + y) >> 1; };
  const auto rounded_half_sum = [](int64_t x, int64_t y) { return (x + y + 1) >> 1; };
  const auto high_product = [](auto x, auto y) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(x) * y >> 8 * sizeof x);
  };
  const auto leading_zeros = [](auto x, auto) { return std::countl_zero(x); };
  const auto ones = [](auto x, auto) { return std::popcount(x); };
  const auto float_bits = [](Arguments a) {
    return std::bit_cast<uint32_t>(static_cast<float>(a[0].real()));
  };
  const auto bits_as_float = [](Arguments a) { return double{std::bit_cast<float>(a[0].as<uint32_t>())}; };
  const auto same_bits = [](Arguments a) { return a[0]; };
  return look_up<MathBody>(
      {{"min", as(int32_t{}, smaller)},
       {"umin", as(uint32_t{}, smaller)},
       {"llmin", as(int64_t{}, smaller)},
       {"ullmin", as(uint64_t{}, smaller)},
       {"max", as(int32_t{}, larger)},
       {"umax", as(uint32_t{}, larger)},
       {"llmax", as(int64_t{}, larger)},
       {"ullmax", as(uint64_t{}, larger)},
       {"hadd", as(int32_t{}, half_sum)},
       {"uhadd", as(uint32_t{}, half_sum)},
       {"rhadd", as(int32_t{}, rounded_half_sum)},
       {"urhadd", as(uint32_t{}, rounded_half_sum)},
       {"mulhi", as(int32_t{}, high_product)},
       {"umulhi", as(uint32_t{}, high_product)},
       {"mul64hi", as(int64_t{}, high_product)},
       {"umul64hi", as(uint64_t{}, high_product)},
       {"mul24", as(uint32_t{},
                    [](uint32_t x, uint32_t y) {
                      return int64_t{static_cast<int32_t>(x << 8) >> 8} * (static_cast<int32_t>(y << 8) >> 8);
                    })},
       {"umul24", as(uint32_t{}, [](uint32_t x, uint32_t y) { return (x & 0xffffff) * (y & 0xffffff); })},
       {"clz", as(uint32_t{}, leading_zeros)},
       {"clzll", as(uint64_t{}, leading_zeros)},
       {"popc", as(uint32_t{}, ones)},
       {"popcll", as(uint64_t{}, ones)},
       {"brev", [](Arguments a) { return __builtin_bitreverse32(a[0].as<uint32_t>()); }},
       {"brevll", [](Arguments a) { return __builtin_bitreverse64(a[0].as<uint64_t>()); }},
       {"sad", [](Arguments a) { return std::abs(a[0].as() - a[1].as()) + a[2].as(); }},
       {"usad",
        [](Arguments a) { return std::abs(int64_t{a[0].as<uint32_t>()} - a[1].as<uint32_t>()) + a[2].as(); }},
       {"byte_perm", permute_bytes},
       {"float_as_int", float_bits},
       {"float_as_uint", float_bits},
       {"int_as_float", bits_as_float},
       {"uint_as_float", bits_as_float},
       {"double_as_longlong", same_bits},
       {"longlong_as_double", same_bits},
       {"double2loint", same_bits},
       {"double2hiint", [](Arguments a) { return a[0].as() >> 32; }},
       {"hiloint2double", [](Arguments a) { return a[0].as<uint64_t>() << 32 | a[1].as<uint32_t>(); }},
       {"half2float",
        [](Arguments a) { return static_cast<double>(std::bit_cast<_Float16>(a[0].as<std::uint16_t>())); }}},
      name);
}

}  // namespace slipway::virtual_gpu
