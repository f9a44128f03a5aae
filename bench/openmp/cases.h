// Standard OpenMP only, so that the same source builds against any runtime.
#pragma once

#include "bench/problems.h"

namespace bench {

void add_launch_cases(Cases& cases);
void add_data_cases(Cases& cases);
void add_loop_cases(Cases& cases);
void add_team_cases(Cases& cases);

// Keeps a vector on the device while it lives.
template <class T>
class Mapped {
 public:
  explicit Mapped(std::vector<T>& values) : data_(values.data()), size_(values.size()) {
    [[maybe_unused]] T* data = data_;
#pragma omp target enter data map(to : data[ : size_])
  }
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;
  ~Mapped() {
    [[maybe_unused]] T* data = data_;
#pragma omp target exit data map(from : data[ : size_])
  }

 private:
  T* data_;
  std::size_t size_;
};

// Times kernel(pointers...) with the vectors on the device, and brings them back.
template <class Kernel, class... T>
double time_with(Kernel kernel, std::vector<T>&... vectors) {
  const std::tuple<Mapped<T>...> mapped(vectors...);
  return microseconds([&] { kernel(vectors.data()...); });
}

}  // namespace bench
