// Kernels in which a team has sequential code of its own, shares memory, or allocates.
#include <omp.h>

#include <cstdlib>

#include "bench/openmp/cases.h"

namespace bench {
namespace {

#pragma omp begin declare target
[[gnu::noinline]] double row_dot(const double* row, const double* x, int columns) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int j = 0; j < columns; ++j) sum += row[j] * x[j];
  return sum;
}

[[gnu::noinline]] double tile_ends(const double* row) {
  double tile[256];
#pragma omp parallel for
  for (int j = 0; j < 256; ++j) tile[j] = row[j];
  return tile[0] + tile[255];
}

// Recursion keeps the passes from placing the array, so the runtime has to allocate it.
double tile_ends_deep(const double* row, int depth) {
  if (depth == 0) return 0;
  double tile[256];
#pragma omp parallel for
  for (int j = 0; j < 256; ++j) tile[j] = row[j];
  const double rest = tile_ends_deep(row + 256, depth - 1);
  return tile[0] + tile[255] + rest;
}
#pragma omp end declare target

template <class Kernel>
double time_rows(Gemv& problem, Kernel kernel) {
  return time_with(
      [=, rows = problem.rows, columns = problem.columns](const double* matrix, const double* x, double* y) {
        kernel(matrix, x, y, rows, columns);
      },
      problem.matrix, problem.x, problem.y);
}

template <class Kernel>
Outcome gemv_by(Kernel kernel, int columns = 1024) {
  Gemv problem{opaque(columns)};
  const double time = time_rows(problem, kernel);
  return {time, problem.is_right()};
}

Outcome gemv_nested(int length) {
  return gemv_by(
      [](const double* matrix, const double* x, double* y, int rows, int columns) {
#pragma omp target teams distribute
        for (int i = 0; i < rows; ++i) {
          double sum = 0;
#pragma omp parallel for reduction(+ : sum)
          for (int j = 0; j < columns; ++j) sum += matrix[static_cast<std::size_t>(i) * columns + j] * x[j];
          y[i] = sum;
        }
      },
      length);
}

Outcome gemv_call() {
  return gemv_by([](const double* matrix, const double* x, double* y, int rows, int columns) {
#pragma omp target teams distribute
    for (int i = 0; i < rows; ++i) y[i] = row_dot(matrix + static_cast<std::size_t>(i) * columns, x, columns);
  });
}

Outcome gemv_simd() {
  return gemv_by([](const double* matrix, const double* x, double* y, int rows, int columns) {
#pragma omp target teams distribute
    for (int i = 0; i < rows; ++i) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int j = 0; j < columns; ++j) sum += matrix[static_cast<std::size_t>(i) * columns + j] * x[j];
      y[i] = sum;
    }
  });
}

Outcome gemv_loop() {
  return gemv_by([](const double* matrix, const double* x, double* y, int rows, int columns) {
#pragma omp target teams loop
    for (int i = 0; i < rows; ++i) {
      double sum = 0;
#pragma omp loop reduction(+ : sum)
      for (int j = 0; j < columns; ++j) sum += matrix[static_cast<std::size_t>(i) * columns + j] * x[j];
      y[i] = sum;
    }
  });
}

Outcome gemv_in_place() {
  return gemv_by([](const double* matrix, const double* x, double* y, int rows, int columns) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < rows; ++i) {
      y[i] = 0;
      for (int j = 0; j < columns; ++j) y[i] += matrix[static_cast<std::size_t>(i) * columns + j] * x[j];
    }
  });
}

// The passes cannot make a kernel SPMD if its sequential code changes a setting. bench/run checks that it
// did not.
Outcome gemv_generic() {
  return gemv_by([](const double* matrix, const double* x, double* y, int rows, int columns) {
#pragma omp target teams distribute
    for (int i = 0; i < rows; ++i) {
      omp_set_dynamic(0);
      y[i] = row_dot(matrix + static_cast<std::size_t>(i) * columns, x, columns);
    }
  });
}

Outcome team_scratch() {
  Gemv problem;
  const double time =
      time_rows(problem, [](const double* matrix, const double*, double* y, int rows, int columns) {
#pragma omp target teams distribute
        for (int i = 0; i < rows; ++i) y[i] = tile_ends(matrix + static_cast<std::size_t>(i) * columns);
      });
  return {time, problem.has_rows([](const double* row) { return row[0] + row[255]; })};
}

Outcome shared_recursion() {
  Gemv problem;
  const double time =
      time_rows(problem, [](const double* matrix, const double*, double* y, int rows, int columns) {
#pragma omp target teams distribute num_teams(1024)
        for (int i = 0; i < rows; ++i)
          y[i] = tile_ends_deep(matrix + static_cast<std::size_t>(i) * columns, columns / 512);
      });
  return {time, problem.has_rows([](const double* row) { return row[0] + row[255] + row[256] + row[511]; })};
}

Outcome tiled_transpose() {
  Transpose problem;
  const int m = problem.m;
  const double time = time_with(
      [=](const float* a, float* b) {
#pragma omp target teams distribute collapse(2) thread_limit(256)
        for (int top = 0; top < m; top += 32)
          for (int left = 0; left < m; left += 32) {
            float tile[32][33];
#pragma omp parallel
            {
#pragma omp for collapse(2)
              for (int y = 0; y < 32; ++y)
                for (int x = 0; x < 32; ++x) tile[y][x] = a[(top + y) * m + left + x];
#pragma omp for collapse(2) nowait
              for (int y = 0; y < 32; ++y)
                for (int x = 0; x < 32; ++x) b[(left + y) * m + top + x] = tile[x][y];
            }
          }
      },
      problem.a, problem.b);
  return {time, problem.is_right()};
}

Outcome tiled_product() {
  MatrixProduct problem;
  const int m = problem.m;
  const double time = time_with(
      [=](const float* a, const float* b, float* c) {
#pragma omp target teams num_teams(m / 16 * (m / 16)) thread_limit(256)
        {
          float tile_a[16][16];
          float tile_b[16][16];
#pragma omp parallel
          {
            const int x = omp_get_thread_num() % 16;
            const int y = omp_get_thread_num() / 16;
            const int column = omp_get_team_num() % (m / 16) * 16 + x;
            const int row = omp_get_team_num() / (m / 16) * 16 + y;
            float sum = 0;
            for (int start = 0; start < m; start += 16) {
              tile_a[y][x] = a[row * m + start + x];
              tile_b[y][x] = b[(start + y) * m + column];
#pragma omp barrier
              for (int k = 0; k < 16; ++k) sum += tile_a[y][k] * tile_b[k][x];
#pragma omp barrier
            }
            c[row * m + column] = sum;
          }
        }
      },
      problem.a, problem.b, problem.c);
  return {time, problem.is_right()};
}

Outcome device_heap() {
  constexpr int n = 1 << 15;
  std::vector<int> results(n);
  std::vector<int*> pointers(n);
  int round = 0;
  const double time = time_with(
      [&](int* out, int** blocks) {
        const int base = ++round;
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; ++i) {
          blocks[i] = static_cast<int*>(std::malloc(16 + i % 7 * 8));
          if (blocks[i] != nullptr) blocks[i][1] = base + i;
        }
#pragma omp target teams distribute parallel for
        for (int i = 0; i < n; ++i) {
          int* block = blocks[n - 1 - i];
          out[n - 1 - i] = block != nullptr ? block[1] : -1;
          std::free(block);
        }
      },
      results, pointers);
  return {time, for_all(n, [&](int i) { return results[i] == round + i; })};
}

}  // namespace

void add_team_cases(Cases& cases) {
  cases.insert(cases.end(), {{"gemv_nested", [] { return gemv_nested(1024); }},
                             {"gemv_short_rows", [] { return gemv_nested(32); }},
                             {"gemv_few_rows", [] { return gemv_nested(1 << 19); }},
                             {"gemv_call", gemv_call},
                             {"gemv_simd", gemv_simd},
                             {"gemv_loop", gemv_loop},
                             {"gemv_in_place", gemv_in_place},
                             {"gemv_generic", gemv_generic},
                             {"team_scratch", team_scratch},
                             {"shared_recursion", shared_recursion},
                             {"transpose_tiled", tiled_transpose},
                             {"matmul_tiled", tiled_product},
                             {"device_malloc", device_heap}});
}

}  // namespace bench
