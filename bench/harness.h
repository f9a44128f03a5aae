// Timing and reporting, for the OpenMP programs and their CUDA twins alike.
// A program prints "case microseconds ok|WRONG" for each case. Arguments are prefixes of the cases to run.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace bench {

// The median time of one call, over seven batches of about 5 ms, or three if a call is slow.
template <class Body>
double microseconds(Body body) {
  const auto time = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) body();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           calls;
  };
  time(1);
  const double estimate = time(1);
  std::vector<double> batches(estimate > 50'000 ? 3 : 7);
  for (double& batch : batches) batch = time(std::max(1, static_cast<int>(5000 / std::max(estimate, 5.0))));
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

struct Outcome {
  double microseconds;
  bool is_right;
};

struct Case {
  std::string name;
  std::function<Outcome()> run;
};
using Cases = std::vector<Case>;

inline int run(const Cases& cases, int argc, char** argv) {
  bool all_right = true;
  for (const Case& each : cases) {
    if (argc > 1 && std::none_of(argv + 1, argv + argc,
                                 [&](const char* prefix) { return each.name.rfind(prefix, 0) == 0; }))
      continue;
    const Outcome outcome = each.run();
    std::printf("%-24s %12.2f %s\n", each.name.c_str(), outcome.microseconds,
                outcome.is_right ? "ok" : "WRONG");
    std::fflush(stdout);
    all_right &= outcome.is_right;
  }
  return all_right ? 0 : 1;
}

// Fresh random whole numbers below 16, so that sums are exact in any order.
template <class T = double>
std::vector<T> pattern(std::size_t count) {
  static std::uint64_t state = std::chrono::steady_clock::now().time_since_epoch().count();
  std::vector<T> values(count);
  for (T& value : values)
    value = static_cast<T>((state = state * 6364136223846793005U + 1442695040888963407U) >> 60);
  return values;
}

template <class Predicate>
bool for_all(std::size_t count, Predicate holds) {
  for (std::size_t index = 0; index < count; ++index)
    if (!holds(index)) return false;
  return true;
}

// A size that the compiler cannot see.
inline int opaque(int value) {
  const volatile int copy = value;
  return copy;
}

}  // namespace bench
