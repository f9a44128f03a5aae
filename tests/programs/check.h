// What every test program uses. A program is a list of cases: with no argument it runs those not marked as
// needing one, and otherwise the one named.
#pragma once

#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <initializer_list>

// A failed check exits with 2, since the runtime's own errors exit with 1.
#define CHECK(...)                                                     \
  do {                                                                 \
    if (!(__VA_ARGS__)) {                                              \
      printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      fflush(stdout);                                                  \
      _Exit(2);                                                        \
    }                                                                  \
  } while (0)

#define CHECK_EACH(index, count, ...) \
  for (long index = 0; (index) < (long)(count); ++(index)) CHECK(__VA_ARGS__)

struct Case {
  const char* name;
  void (*run)();
  bool only_by_name;
};
#define CASE(function) {#function, function, false}
#define NAMED_CASE(function) {#function, function, true}

inline bool runs_on_device() {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return on_host == 0;
}

template <size_t Count>
int run_cases(const Case (&cases)[Count], int argc, char** argv) {
  CHECK(runs_on_device());
  int ran = 0;
  for (const Case& each : cases) {
    if (argc > 1 ? strcmp(argv[1], each.name) != 0 : each.only_by_name) continue;
    each.run();
    ++ran;
  }
  CHECK(ran > 0);
  return 0;
}

#define TEST_MAIN(...)                   \
  int main(int argc, char** argv) {      \
    const Case cases[] = {__VA_ARGS__};  \
    return run_cases(cases, argc, argv); \
  }

// A value that the compiler cannot see.
template <class T>
[[clang::optnone]] T opaque(T value) {
  return value;
}

template <class T>
class Array {
 public:
  explicit Array(size_t count) : data_(static_cast<T*>(calloc(count, sizeof(T)))) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { free(data_); }
  [[nodiscard]] T* get() const { return data_; }

 private:
  T* data_;
};
