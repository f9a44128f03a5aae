// Kernels that the speed passes give a second body, which may run only if their arrays do not overlap.
//! all | | ok
#include "check.h"

namespace {

constexpr int rows = 50;
constexpr int columns = 20;

// Where the arrays are one, each row adds its own running total to itself, once, at its last column.
void accumulate(int* totals, const int* terms, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < count; ++j) totals[i * count] += terms[i * count + count - 1 - j];
}

struct Ones {
  Ones() {
    for (int& cell : cells) cell = 1;
  }
  int cells[rows * columns];
};

void separate_mappings() {
  Ones totals, terms;
#pragma omp target data map(totals, terms)
  accumulate(totals.cells, terms.cells, opaque(columns));
  CHECK_EACH(i, rows, totals.cells[i * columns] == 1 + columns);
}

void one_mapping() {
  Ones both;
#pragma omp target data map(both)
  accumulate(both.cells, both.cells, opaque(columns));
  CHECK_EACH(i, rows, both.cells[i * columns] == 2 * columns);
}

void two_mappings_of_one_allocation() {
  Ones totals, terms;
  void* storage = omp_target_alloc(sizeof totals, 0);
  for (Ones* each : {&totals, &terms})
    CHECK(omp_target_associate_ptr(each, storage, sizeof *each, 0, 0) == 0);
#pragma omp target update to(totals)
  accumulate(totals.cells, terms.cells, opaque(columns));
#pragma omp target update from(totals)
  CHECK_EACH(i, rows, totals.cells[i * columns] == 2 * columns);
  for (Ones* each : {&totals, &terms}) CHECK(omp_target_disassociate_ptr(each, 0) == 0);
  omp_target_free(storage, 0);
}

void device_pointer_into_a_mapping() {
  Ones both;
  int* totals = both.cells;
  const int count = opaque(columns);
#pragma omp target data map(both)
  {
    const auto* terms = static_cast<int*>(omp_get_mapped_ptr(totals, 0));
#pragma omp target teams distribute parallel for is_device_ptr(terms)
    for (int i = 0; i < rows; ++i)
      for (int j = 0; j < count; ++j) totals[i * count] += terms[i * count + count - 1 - j];
  }
  CHECK_EACH(i, rows, both.cells[i * columns] == 2 * columns);
}

}  // namespace

TEST_MAIN(CASE(separate_mappings), CASE(one_mapping), CASE(two_mappings_of_one_allocation),
          CASE(device_pointer_into_a_mapping))
