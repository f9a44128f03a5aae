//! gpu virtual virtual64 cpu | | ok: at exit: 42.*static destructor: 42.*device destructor: 42
//! gpu virtual virtual64 | calls_through_pointers | ok
#include "check.h"

#pragma omp begin declare target
int table[4] = {1, 2, 3, 4};
int* pointer;

class Tracked {
 public:
  Tracked() noexcept : storage_(static_cast<int*>(malloc(sizeof(int)))) { *storage_ = 40 + table[1]; }
  Tracked(const Tracked&) = delete;
  Tracked& operator=(const Tracked&) = delete;
  ~Tracked() {
    if (!omp_is_initial_device()) printf("device destructor: %d\n", *storage_);
    free(storage_);
  }
  [[nodiscard]] int value() const { return *storage_; }

 private:
  int* storage_;
};
Tracked tracked;

struct Shape {
  [[nodiscard]] virtual int corners() const = 0;
  virtual ~Shape() = default;
};
struct Triangle : Shape {
  [[nodiscard]] int corners() const override { return 3; }
};
struct Square : Shape {
  [[nodiscard]] int corners() const override { return 4; }
};
#pragma omp end declare target

int linked[3] = {5, 6, 7};
#pragma omp declare target link(linked)

int twice(int x) { return omp_is_initial_device() ? -1 : 2 * x; }
int thrice(int x) { return omp_is_initial_device() ? -1 : 3 * x; }
#pragma omp declare target enter(twice, thrice) indirect

namespace {

int tracked_on_device() {
  int value = 0;
#pragma omp target map(from : value)
  value = omp_is_initial_device() ? -1 : tracked.value();
  return value;
}

const struct UsesTheDeviceFirstAndLast {
  int first = tracked_on_device();
  ~UsesTheDeviceFirstAndLast() { printf("static destructor: %d\n", tracked_on_device()); }
} early;

void lifetimes() {
  CHECK(early.first == 42);
  CHECK(atexit([] { printf("at exit: %d\n", tracked_on_device()); }) == 0);
}

void variables() {
  table[0] = 10;
#pragma omp target map(table)
  table[3] += table[0];
  CHECK(table[3] == 4);
#pragma omp target update from(table[3 : 1])
#pragma omp target exit data map(delete : table)
  CHECK(table[0] == 10 && table[3] == 5 && omp_target_is_present(table, 0));

  int values[2] = {};
  pointer = values;
#pragma omp target map(pointer[ : 2], linked)
  pointer[1] = ++linked[2];
  CHECK(values[1] == 8 && linked[2] == 8 && pointer == values && !omp_target_is_present(linked, 0));
}

void calls_through_pointers() {
  int (*functions[2])(int) = {twice, thrice};
  int (*const one)(int) = opaque(&thrice);
  int results[64];
#pragma omp target teams distribute parallel for map(to : functions) map(from : results)
  for (int i = 0; i < 64; ++i) {
    Shape* shape = i % 2 == 0 ? static_cast<Shape*>(new Triangle) : new Square;
    results[i] = functions[i % 2](i) + one(100) + opaque(shape)->corners();
    delete shape;
  }
  CHECK_EACH(i, 64, results[i] == (2 + i % 2) * i + 303 + i % 2);
}

}  // namespace

TEST_MAIN(CASE(lifetimes), CASE(variables), NAMED_CASE(calls_through_pointers))
