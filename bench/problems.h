// The inputs and expected results of the kernels that have a CUDA twin.
#pragma once

#include <cmath>
#include <numeric>

#include "bench/harness.h"

namespace bench {

template <class T>
struct Triad {
  int n;
  std::vector<T> a = pattern<T>(n), b = pattern<T>(n), c = pattern<T>(n);
  [[nodiscard]] bool is_right() const {
    return for_all(n, [&](std::size_t i) { return a[i] == b[i] + 3 * c[i]; });
  }
};

struct Dot {
  int n;
  std::vector<double> a = pattern(n), b = pattern(n);
  double expected = std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
};

// Sums, extremes and counts of one array.
template <class T>
struct Statistics {
  int n = opaque(1 << 26);
  std::vector<T> a = pattern<T>(n);
  double sum = std::accumulate(a.begin(), a.end(), 0.0);
  double squares = std::inner_product(a.begin(), a.end(), a.begin(), 0.0);
  long large = std::count_if(a.begin(), a.end(), [](T value) { return value > 7; });
  [[nodiscard]] bool is_near_sum(double value) const { return std::abs(value - sum) < 1e-4 * sum; }
};

// Keys are spread over all the bins.
struct Histogram {
  int bins;
  int n = opaque(1 << 24);
  std::vector<int> keys = pattern<int>(n), expected = std::vector<int>(bins), counts = expected;
  explicit Histogram(int bin_count) : bins(bin_count) {
    for (int i = 0; i < n; ++i)
      ++expected[keys[i] = static_cast<int>((keys[i] + (i * 2654435761U >> 8)) % bins)];
  }
};

struct Stencil {
  int m = opaque(384), n = m * m * m;
  std::vector<double> a = pattern(n), b = pattern(n);
  [[nodiscard]] bool is_right() const {
    const auto is_edge = [&](int v) { return v % m == 0 || v % m == m - 1; };
    return for_all(n, [&](int i) {
      return is_edge(i) || is_edge(i / m) || is_edge(i / m / m) ||
             b[i] == a[i - 1] + a[i + 1] + a[i - m] + a[i + m] + a[i - m * m] + a[i + m * m];
    });
  }
};

struct Jacobi {
  int m = opaque(6000), n = m * m;
  std::vector<double> a = pattern(n), b = pattern(n);
  [[nodiscard]] bool is_right(double residual) const {
    double largest = 0;
    for (int y = 1; y < m - 1; ++y)
      for (int i = y * m + 1; i < y * m + m - 1; ++i) {
        if (b[i] != (a[i - 1] + a[i + 1] + a[i - m] + a[i + m]) / 4) return false;
        largest = std::max(largest, std::abs(b[i] - a[i]));
      }
    return residual == largest;
  }
};

struct Gemv {
  int columns = opaque(1024), n = 1 << 25, rows = n / columns;
  std::vector<double> matrix = pattern(n), x = pattern(columns), y = pattern(rows);
  template <class Expected>
  [[nodiscard]] bool has_rows(Expected expected) const {
    return for_all(rows, [&](std::size_t row) { return y[row] == expected(&matrix[row * columns]); });
  }
  [[nodiscard]] bool is_right() const {
    return has_rows([&](const double* row) { return std::inner_product(x.begin(), x.end(), row, 0.0); });
  }
};

// Compressed rows with 1 to 16 entries near the diagonal.
struct SparseProduct {
  int rows = opaque(1 << 21);
  std::vector<int> starts = pattern<int>(rows + 1), columns;
  std::vector<double> values, x = pattern(rows), y = pattern(rows);
  SparseProduct() {
    for (int row = 0; row <= rows; ++row) {
      const int length = row < rows ? starts[row] + 1 : 0;
      starts[row] = static_cast<int>(columns.size());
      for (int entry = 0; entry < length; ++entry) columns.push_back((row + entry * entry * 37) % rows);
    }
    values = pattern(columns.size());
  }
  [[nodiscard]] bool is_right() const {
    return for_all(rows, [&](int row) {
      double sum = 0;
      for (int entry = starts[row]; entry < starts[row + 1]; ++entry)
        sum += values[entry] * x[columns[entry]];
      return y[row] == sum;
    });
  }
};

struct Transpose {
  int m = opaque(8192), n = m * m;
  std::vector<float> a = pattern<float>(n), b = pattern<float>(n);
  [[nodiscard]] bool is_right() const {
    constexpr int step = 61;
    return for_all(n / step, [&](int sample) {
      return b[sample * step] == a[sample * step % m * m + sample * step / m];
    });
  }
};

struct MatrixProduct {
  int m = opaque(2048), n = m * m;
  std::vector<float> a = pattern<float>(n), b = pattern<float>(n), c = pattern<float>(n);
  [[nodiscard]] bool is_right() const {
    constexpr int step = 4099;
    return for_all(n / step, [&](int sample) {
      float sum = 0;
      for (int k = 0; k < m; ++k) sum += a[sample * step / m * m + k] * b[k * m + sample * step % m];
      return c[sample * step] == sum;
    });
  }
};

#ifdef __CUDACC__
#define BENCH_ANYWHERE __host__ __device__
#else
#define BENCH_ANYWHERE
#endif

BENCH_ANYWHERE inline float pull_on(int body, int n, const float* x, const float* y, const float* z) {
  float pull = 0;
  for (int other = 0; other < n; ++other) {
    const float dx = x[other] - x[body], dy = y[other] - y[body], dz = z[other] - z[body];
    const float squared = dx * dx + dy * dy + dz * dz + 1;
    pull += powf(squared, -1.5F) + 1 / sqrtf(squared);
  }
  return pull;
}

struct Bodies {
  int n = opaque(8192);
  std::vector<float> x = pattern<float>(n), y = pattern<float>(n), z = pattern<float>(n),
                     pull = pattern<float>(n);
  [[nodiscard]] bool is_right() const {
    constexpr int step = 127;
    return for_all(n / step, [&](int sample) {
      return std::abs(pull[sample * step] / pull_on(sample * step, n, x.data(), y.data(), z.data()) - 1) <
             1e-3;
    });
  }
};

// Sizes for the transfer sweep: powers of eight or so, and odd ones.
inline const std::vector<std::pair<std::string, std::size_t>> sweep_sizes{
    {"8B", 8},           {"1001B", 1001},      {"32KB", 32 << 10},
    {"100003B", 100003}, {"512KB", 512 << 10}, {"3000001B", 3000001},
    {"32MB", 32 << 20},  {"512MB", 512 << 20}, {"4GB", std::size_t{4} << 30}};

}  // namespace bench
