//! all | | ok: -7 4000000000 -5000000000  3\.14 1\.5e\+00 x \[ab  \] ff 100%.*plain
//! gpus | failed_assertion | fails: said first.*library.cpp:[0-9]+ .*thread [0-9]+: assertion 'i != 77' failed at .*library.cpp
//! gpus | error_directive | fails: warning: .*take care.*error directive: give up
#include <cassert>
#include <cmath>
#include <complex>

#include "check.h"

namespace {

template <class T>
void evaluate(T x, T y, T* out) {
  int exponent = 0;
  T whole = 0;
  const T fraction = std::frexp(x * 100, &exponent) + std::modf(y * 3, &whole);
  for (const T value :
       {std::sin(x),
        std::cos(x),
        std::tan(x),
        std::asin(x),
        std::atan2(x, y),
        std::sinh(x),
        std::tanh(x),
        std::acosh(y),
        std::exp(x),
        std::exp2(x),
        std::expm1(x),
        std::log(x),
        std::log2(y),
        std::log10(y),
        std::log1p(x),
        std::pow(x, y),
        std::sqrt(x),
        std::cbrt(y),
        std::hypot(x, y),
        std::erf(x),
        std::erfc(x),
        std::tgamma(y),
        std::lgamma(x),
        std::floor(y),
        std::ceil(y),
        std::round(y),
        std::fmod(y, x),
        std::remainder(y, x),
        std::fma(x, y, x),
        std::fmax(x, y),
        std::copysign(x, -y),
        std::ldexp(x, 3),
        std::nextafter(x, y),
        fraction + whole + static_cast<T>(exponent + std::ilogb(y) + std::isnan(x) + std::isfinite(y))})
    *out++ = value;
  const std::complex<T> z(x, y);
  const std::complex<T> w = std::exp(z) * z / std::sqrt(z + T{1}) + std::abs(z);
  *out++ = w.real();
  *out = w.imag();
}

template <class T>
void compare_with_host(T tolerance) {
  constexpr int count = 36;
  T on_device[count], on_host[count];
  const T x = opaque(T(0.37)), y = opaque(T(2.6));
#pragma omp target map(from : on_device)
  evaluate(x, y, on_device);
  evaluate(x, y, on_host);
  CHECK_EACH(i, count, std::abs(on_device[i] - on_host[i]) <= tolerance * std::abs(on_host[i]));
}

void math() {
  compare_with_host(1e-5F);
  compare_with_host(1e-13);
}

void complex_reduction() {
  std::complex<double> sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 1000; ++i) sum += std::complex<double>(i, 1) * std::complex<double>(0, 1);
  CHECK(sum == std::complex<double>(-1000, 499'500));
}

void strings_and_output() {
  int right = 0;
#pragma omp target map(right)
  {
    printf("%d %u %ld %5.2f %.1e %c [%-4s] %x 100%%\n", -7, 4'000'000'000U, -5'000'000'000L, 3.14159, 1.5F,
           'x', "ab", 255);
    puts("plain");
    char text[8];
    memcpy(text, opaque("abc"), opaque(4));
    right = strlen(text) == 3 && strcmp(text, "abd") < 0 && memcmp(text, "abc", opaque(3)) == 0;
    right &= std::isnan(nan(opaque(""))) && std::isnan(nanf(opaque("")));
  }
  CHECK(right);
}

struct [[gnu::packed]] Record {
  char tag;
  double wide;
  float narrow;
  uint8_t low_byte;
  uint16_t low_half;
};

Record record_of(double x) {
  const double wide = x / 7;
  const float narrow = static_cast<float>(x) / 3;
  return {'r', wide, narrow, static_cast<uint8_t>(__builtin_bit_cast(uint64_t, wide)),
          static_cast<uint16_t>(__builtin_bit_cast(uint32_t, narrow))};
}

// Such numbers are stored a byte at a time, which must take their bits and not convert their values.
void unaligned_numbers() {
  Record records[66];
  double sum = 0;
#pragma omp target teams distribute parallel for map(from : records)
  for (int i = 0; i < 64; ++i) records[i] = record_of(i);
#pragma omp target map(records, sum)
  {
    for (int i = 0; i < 64; ++i) sum += records[i].wide;
    records[64].wide = sum;
#pragma omp atomic capture
    {
      records[65].wide = sum;
      sum += 1;
    }
  }
  for (int i = 0; i < 64; ++i) {
    const Record expected = record_of(i);
    CHECK(memcmp(&records[i], &expected, sizeof expected) == 0);
  }
  CHECK(sum > 288 && records[64].wide + 1 == sum && records[65].wide + 1 == sum);
}

void constant_table() {
  int found[64];
  const int step = opaque(1);
#pragma omp target teams distribute parallel for map(from : found)
  for (int i = 0; i < 64; ++i) {
    const int reversed[8] = {0, 4, 2, 6, 1, 5, 3, 7};
    found[i] = reversed[i * step % 8];
  }
  CHECK_EACH(i, 64, found[i] == (i & 1) * 4 + (i & 2) + (i & 4) / 4);
}

void failed_assertion() {
  puts("said first");
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 1000; ++i) assert(i != 77);
}

void error_directive() {
#pragma omp target
  {
#pragma omp error at(execution) severity(warning) message("take care")
#pragma omp error at(execution) severity(fatal) message("give up")
  }
}

}  // namespace

TEST_MAIN(CASE(math), CASE(complex_reduction), CASE(strings_and_output), CASE(unaligned_numbers),
          CASE(constant_table), NAMED_CASE(failed_assertion), NAMED_CASE(error_directive))
