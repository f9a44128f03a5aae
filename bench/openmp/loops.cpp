// Kernels that are one loop over the whole grid.
#include "bench/openmp/cases.h"

namespace bench {
namespace {

template <class T, class Kernel>
Outcome triad_by(int n, Kernel kernel) {
  Triad<T> problem{n};
  const double time =
      time_with([=](T* a, const T* b, const T* c) { kernel(a, b, c, n); }, problem.a, problem.b, problem.c);
  return {time, problem.is_right()};
}

template <class T>
Outcome triad(int count) {
  return triad_by<T>(count, [](T* a, const T* b, const T* c, int n) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
  });
}

Outcome triad_as_loop() {
  return triad_by<double>(1 << 25, [](double* a, const double* b, const double* c, std::size_t n) {
#pragma omp target teams loop
    for (std::size_t i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
  });
}

Outcome triad_as_simd() {
  return triad_by<double>(1 << 25, [](double* a, const double* b, const double* c, int n) {
#pragma omp target teams distribute simd
    for (int i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
  });
}

Outcome triad_with_stated_grid() {
  return triad_by<double>(1 << 25, [](double* a, const double* b, const double* c, int n) {
#pragma omp target teams distribute parallel for num_teams(1024) thread_limit(512)
    for (int i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
  });
}

Outcome dynamic_schedule() {
  return triad_by<double>(1 << 22, [](double* a, const double* b, const double* c, int n) {
#pragma omp target teams distribute parallel for schedule(dynamic)
    for (int i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
  });
}

// One iteration in 64 does a thousand times the work of the others.
Outcome imbalanced_schedule() {
  return triad_by<double>(1 << 18, [](double* a, const double* b, const double* c, int n) {
#pragma omp target teams distribute parallel for schedule(dynamic) dist_schedule(static, 2048)
    for (int i = 0; i < n; ++i) {
      const int steps = i * 2654435761U >> 26 == 0 ? 1024 : 1;
      double sum = b[i];
      for (int step = 0; step < steps; ++step) sum += 3 * c[i] / steps;
      a[i] = sum;
    }
  });
}

Outcome dot(int n) {
  Dot problem{n};
  double start = 0;
  bool is_right = true;
  const double time = time_with(
      [&](const double* a, const double* b) {
        double sum = ++start;
#pragma omp target teams distribute parallel for reduction(+ : sum)
        for (int i = 0; i < n; ++i) sum += a[i] * b[i];
        is_right &= sum == problem.expected + start;
      },
      problem.a, problem.b);
  return {time, is_right};
}

template <class T, class Kernel>
Outcome statistics_by(Kernel kernel) {
  Statistics<T> problem;
  bool is_right = true;
  const double time = time_with([&](const T* a) { is_right &= kernel(problem, a, problem.n); }, problem.a);
  return {time, is_right};
}

Outcome float_sum() {
  return statistics_by<float>([](const Statistics<float>& problem, const float* a, int n) {
    float sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; ++i) sum += a[i];
    return problem.is_near_sum(sum);
  });
}

Outcome extremes() {
  return statistics_by<int>([](const Statistics<int>&, const int* a, int n) {
    int least = 99;
    int most = -1;
#pragma omp target teams distribute parallel for reduction(min : least) reduction(max : most)
    for (int i = 0; i < n; ++i) {
      least = a[i] < least ? a[i] : least;
      most = a[i] > most ? a[i] : most;
    }
    return least == 0 && most == 15;
  });
}

Outcome moments() {
  return statistics_by<double>([](const Statistics<double>& problem, const double* a, int n) {
    double sum = 0;
    double squares = 0;
    long large = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, squares, large)
    for (int i = 0; i < n; ++i) {
      sum += a[i];
      squares += a[i] * a[i];
      large += a[i] > 7 ? 1 : 0;
    }
    return sum == problem.sum && squares == problem.squares && large == problem.large;
  });
}

Outcome array_reduction() {
  Histogram problem(16);
  bool is_right = true;
  const double time = time_with(
      [&, n = problem.n](const int* keys) {
        int bins[16] = {};
#pragma omp target teams distribute parallel for reduction(+ : bins)
        for (int i = 0; i < n; ++i) ++bins[keys[i]];
        is_right &= std::ranges::equal(bins, problem.expected);
      },
      problem.keys);
  return {time, is_right};
}

Outcome atomics() {
  Histogram problem(1 << 16);
  int rounds = 0;
  const int n = problem.n;
  const double time = time_with(
      [&](const int* keys, int* counts) {
        ++rounds;
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; ++i) {
#pragma omp atomic
          ++counts[keys[i]];
        }
      },
      problem.keys, problem.counts);
  return {time, for_all(problem.bins,
                        [&](int bin) { return problem.counts[bin] == rounds * problem.expected[bin]; })};
}

Outcome stencil() {
  Stencil problem;
  const int m = problem.m;
  const double time = time_with(
      [=](const double* a, double* b) {
#pragma omp target teams distribute parallel for collapse(3)
        for (int z = 1; z < m - 1; ++z)
          for (int y = 1; y < m - 1; ++y)
            for (int x = 1; x < m - 1; ++x) {
              const int i = (z * m + y) * m + x;
              b[i] = a[i - 1] + a[i + 1] + a[i - m] + a[i + m] + a[i - m * m] + a[i + m * m];
            }
      },
      problem.a, problem.b);
  return {time, problem.is_right()};
}

Outcome jacobi() {
  Jacobi problem;
  const int m = problem.m;
  double last_residual = 0;
  const double time = time_with(
      [&](const double* a, double* b) {
        double residual = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : residual)
        for (int y = 1; y < m - 1; ++y)
          for (int x = 1; x < m - 1; ++x) {
            const int i = y * m + x;
            b[i] = (a[i - 1] + a[i + 1] + a[i - m] + a[i + m]) / 4;
            residual = std::fmax(residual, std::fabs(b[i] - a[i]));
          }
        last_residual = residual;
      },
      problem.a, problem.b);
  return {time, problem.is_right(last_residual)};
}

Outcome sparse_product() {
  SparseProduct problem;
  const int rows = problem.rows;
  const double time = time_with(
      [=](const int* starts, const int* columns, const double* values, const double* x, double* y) {
#pragma omp target teams distribute parallel for
        for (int row = 0; row < rows; ++row) {
          double sum = 0;
          for (int entry = starts[row]; entry < starts[row + 1]; ++entry)
            sum += values[entry] * x[columns[entry]];
          y[row] = sum;
        }
      },
      problem.starts, problem.columns, problem.values, problem.x, problem.y);
  return {time, problem.is_right()};
}

Outcome transpose() {
  Transpose problem;
  const int m = problem.m;
  const double time = time_with(
      [=](const float* a, float* b) {
#pragma omp target teams distribute parallel for collapse(2)
        for (int y = 0; y < m; ++y)
          for (int x = 0; x < m; ++x) b[y * m + x] = a[x * m + y];
      },
      problem.a, problem.b);
  return {time, problem.is_right()};
}

Outcome bodies() {
  Bodies problem;
  const int n = problem.n;
  const double time = time_with(
      [=](const float* x, const float* y, const float* z, float* pull) {
#pragma omp target teams distribute parallel for
        for (int body = 0; body < n; ++body) pull[body] = pull_on(body, n, x, y, z);
      },
      problem.x, problem.y, problem.z, problem.pull);
  return {time, problem.is_right()};
}

}  // namespace

void add_loop_cases(Cases& cases) {
  cases.insert(cases.end(), {{"dot_10k", [] { return dot(10'000); }},
                             {"dot_1M", [] { return dot(1 << 20); }},
                             {"dot_128M", [] { return dot(1 << 27); }},
                             {"sum_float", float_sum},
                             {"min_max_int", extremes},
                             {"three_reductions", moments},
                             {"reduce_array", array_reduction},
                             {"triad_128M", [] { return triad<double>(1 << 27); }},
                             {"triad_float", [] { return triad<float>(1 << 26); }},
                             {"triad_int_300k", [] { return triad<int>(300'000); }},
                             {"triad_teams_loop", triad_as_loop},
                             {"triad_simd", triad_as_simd},
                             {"triad_stated_grid", triad_with_stated_grid},
                             {"stencil_collapse3", stencil},
                             {"jacobi_residual", jacobi},
                             {"sparse_product", sparse_product},
                             {"transpose_plain", transpose},
                             {"nbody", bodies},
                             {"atomic_histogram", atomics},
                             {"schedule_dynamic", dynamic_schedule},
                             {"schedule_imbalanced", imbalanced_schedule}});
}

}  // namespace bench
