// Times the virtual GPU, with its checks on. The argument picks the case.
#include <omp.h>
#include <sys/resource.h>

#include <cstdio>
#include <string_view>
#include <vector>

namespace {

bool triad(int count) {
  std::vector<double> storage(3UL * count, 2);
  double* a = storage.data();
  const double* b = a + count;
  const double* c = b + count;
#pragma omp target teams distribute parallel for map(from : a[ : count]) map(to : b[ : count], c[ : count])
  for (int i = 0; i < count; ++i) a[i] = b[i] + 3 * c[i];
  return a[0] == 8 && a[count - 1] == 8;
}

bool reduction(long count) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (long i = 0; i < count; ++i) sum += omp_is_initial_device() ? 0 : i;
  return sum == count * (count - 1) / 2;
}

bool grid(int teams) {
  int arrivals = 0;
#pragma omp target teams num_teams(teams) thread_limit(32) map(arrivals)
#pragma omp parallel
  {
#pragma omp atomic
    ++arrivals;
  }
  return arrivals == teams * 32;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view name = argc > 1 ? argv[1] : "small";
  bool is_right = reduction(100);
  const double start = omp_get_wtime();
  if (name == "triad_10M") is_right &= triad(10'000'000);
  if (name == "reduction_1M") is_right &= reduction(1'000'000);
  if (name == "teams_100") is_right &= grid(100);
  if (name == "teams_100k") is_right &= grid(100'000);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%-13s case %.3f s, peak %4ld MiB, ", name.data(), omp_get_wtime() - start,
              usage.ru_maxrss / 1024);
  return is_right ? 0 : 1;
}
