// What it costs to move data.
#include <omp.h>

#include <array>
#include <memory>

#include "bench/openmp/cases.h"

extern "C" void* llvm_omp_target_alloc_host(std::size_t bytes, int device);
extern "C" void llvm_omp_target_free_host(void* pointer, int device);

namespace bench {
namespace {

double time_round_trip(double* a, double* b, double* c, int n) {
  return microseconds([=] {
    ++b[0], ++c[n - 1];
#pragma omp target teams distribute parallel for map(to : b[ : n], c[ : n]) map(from : a[ : n])
    for (int i = 0; i < n; ++i) a[i] = b[i] + 3 * c[i];
  });
}

Outcome round_trip(int n) {
  Triad<double> problem{n};
  const double time = time_round_trip(problem.a.data(), problem.b.data(), problem.c.data(), n);
  return {time, problem.is_right()};
}

Outcome pinned_round_trip(int n) {
  auto* a = static_cast<double*>(llvm_omp_target_alloc_host(3 * sizeof(double) * n, 0));
  double* b = a + n;
  double* c = b + n;
  std::ranges::copy(pattern(2UL * n), b);
  const double time = time_round_trip(a, b, c, n);
  const bool is_right = for_all(n, [&](int i) { return a[i] == b[i] + 3 * c[i]; });
  llvm_omp_target_free_host(a, 0);
  return {time, is_right};
}

// Objects of 64 bytes, with gaps between them on the host.
using Object = std::array<double, 8>;
#define EIGHT(n) n##0, n##1, n##2, n##3, n##4, n##5, n##6, n##7
#define SIXTY_FOUR EIGHT(a), EIGHT(b), EIGHT(c), EIGHT(d), EIGHT(e), EIGHT(f), EIGHT(g), EIGHT(h)

template <class... Objects>
void count_up(Objects&... objects) {
  (++objects[0], ...);
}

Outcome one_object() {
  Object object{};
  int rounds = 0;
  const double time = microseconds([&] {
    ++rounds;
#pragma omp target map(object)
    count_up(object);
  });
  return {time, object[0] == rounds};
}

Outcome many_objects() {
  static Object SIXTY_FOUR;
  int rounds = 0;
  const double time = microseconds([&] {
    ++rounds;
#pragma omp target map(SIXTY_FOUR)
    count_up(a0, h7);
  });
  return {time, a0[0] == rounds && h7[0] == rounds && d3[0] == 0};
}

struct Cell {
  int n;
  double* v;
};
#pragma omp declare mapper(Cell c) map(c, c.v[ : c.n])

Outcome deep_copy(int n) {
  std::vector<std::vector<double>> rows;
  std::vector<Cell> cells;
  for (int i = 0; i < n; ++i) cells.push_back({32, rows.emplace_back(pattern(32)).data()});
  const auto before = rows;
  int rounds = 0;
  Cell* c = cells.data();
  const double time = microseconds([&] {
    ++rounds;
#pragma omp target teams distribute parallel for map(c[ : n])
    for (int i = 0; i < n; ++i) c[i].v[3] += 1;
  });
  return {time, for_all(n, [&](int i) {
            return cells[i].v == rows[i].data() && rows[i][3] == before[i][3] + rounds;
          })};
}

// Each case sends the bytes to the device and back, from an odd address if their count is odd.
enum class Route : std::uint8_t { map, update, routine };

Outcome there_and_back(Route route, std::size_t n) {
  std::vector<char> buffer(n + 1);
  char* data = buffer.data() + n % 2;
  const auto mark = [](std::size_t i) { return static_cast<char>(i % 251); };
  for (std::size_t i = 0; i < n; i += 61) data[i] = mark(i);
  double time = 0;
  if (route == Route::map) {
    time = microseconds([=] {
#pragma omp target data map(data[ : n])
      {
      }
    });
  } else if (route == Route::update) {
#pragma omp target data map(alloc : data[ : n])
    time = microseconds([=] {
#pragma omp target update to(data[ : n])
      data[0] = -1;
#pragma omp target update from(data[ : n])
    });
  } else {
    void* device = omp_target_alloc(n, 0);
    time = microseconds([=] {
      omp_target_memcpy(device, data, n, 0, 0, 0, omp_get_initial_device());
      data[0] = -1;
      omp_target_memcpy(data, device, n, 0, 0, omp_get_initial_device(), 0);
    });
    omp_target_free(device, 0);
  }
  return {time,
          for_all((n + 60) / 61, [&](std::size_t sample) { return data[sample * 61] == mark(sample * 61); })};
}

}  // namespace

void add_data_cases(Cases& cases) {
  cases.insert(cases.end(), {{"map_3x8KB", [] { return round_trip(1 << 10); }},
                             {"map_3x1MB", [] { return round_trip(1 << 17); }},
                             {"map_3x256MB", [] { return round_trip(1 << 25); }},
                             {"map_pinned_3x256MB", [] { return pinned_round_trip(1 << 25); }},
                             {"map_1_object", one_object},
                             {"map_64_objects", many_objects},
                             {"mapper_2k_structs", [] { return deep_copy(2000); }}});
#if __clang_major__ >= 22  // LLVM 19's runtime takes minutes.
  cases.push_back({"mapper_1M_structs", [] { return deep_copy(1'000'000); }});
#endif
  for (const auto& [size, bytes] : sweep_sizes)
    for (const auto& [name, route] : {std::pair("map", Route::map), std::pair("update", Route::update),
                                      std::pair("memcpy", Route::routine)})
      cases.push_back({"sweep_" + size + "_" + name,
                       [route = route, bytes = bytes] { return there_and_back(route, bytes); }});
}

}  // namespace bench
