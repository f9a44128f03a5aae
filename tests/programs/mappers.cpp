//! all | | ok
#include "check.h"

namespace {

struct Row {
  int n;
  int* values;
  int spare;
};
#pragma omp declare mapper(Row r) map(r, r.values[ : r.n])
#pragma omp declare mapper(values_only : Row r) map(r.values[ : r.n]) map(to : r.n)

struct Table {
  int count;
  Row* rows;
};
#pragma omp declare mapper(Table t) map(t, t.rows[ : t.count])

// More than the 65,535 components that Clang can number.
constexpr int many = 30'000;

void nested_mappers() {
  const int count = opaque(many);
  const Array<int> values(3 * many);
  const Array<Row> rows(many);
  for (int i = 0; i < count; ++i) rows.get()[i] = {2, values.get() + 3 * i, i};
  Table table{count, rows.get()};
#pragma omp target teams distribute parallel for map(table)
  for (int i = 0; i < count; ++i) table.rows[i].values[1] = table.rows[i].spare++;
  CHECK(table.rows == rows.get());
  CHECK_EACH(i, count, rows.get()[i].values == values.get() + 3 * i && rows.get()[i].spare == i + 1);
  CHECK_EACH(i, count, values.get()[3 * i + 1] == i && !omp_target_is_present(values.get() + 3 * i, 0));
}

void partial_mapper_leaks_nothing() {
  int values[2][2] = {};
  Row rows[2] = {{2, values[0], 0}, {2, values[1], 0}};
#pragma omp target enter data map(mapper(values_only), to : rows[ : 2])
#pragma omp target map(mapper(values_only), tofrom : rows[ : 2])
  rows[1].values[1] = rows[0].n;
  CHECK(values[1][1] == 0);
#pragma omp target exit data map(mapper(values_only), from : rows[ : 2])
  CHECK(values[1][1] == 2 && rows[1].values == values[1]);
  CHECK(!omp_target_is_present(&rows[0].n, 0) && !omp_target_is_present(values[1], 0));
}

void modifiers_reach_the_components() {
  int values[2] = {1, 2};
  Row row{2, values, 0};
#pragma omp target enter data map(to : row)
#pragma omp target enter data map(to : row)
  values[0] = 5;
#pragma omp target map(always, tofrom : row)
  row.values[1] = row.values[0];
  CHECK(values[1] == 5 && row.values == values);
  values[0] = 6;
#pragma omp target update from(row)
  CHECK(values[0] == 5 && row.values == values);
#pragma omp target exit data map(delete : row)
  CHECK(!omp_target_is_present(&row, 0) && !omp_target_is_present(values, 0));
}

// Each case brings a section back from a device array of ones, and says which elements that must be.
template <class Update, class IsInside>
void check_section(Update update, IsInside is_inside) {
  int a[6][8][10] = {};
#pragma omp target data map(to : a)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 480; ++i) a[i / 80][i / 10 % 8][i % 10] = 1;
    update(a);
  }
  CHECK_EACH(i, 480, a[i / 80][i / 10 % 8][i % 10] == is_inside(i / 80, i / 10 % 8, i % 10));
}

using Cube = int (&)[6][8][10];
void rectangle(Cube a) {
#pragma omp target update from(a[1 : 2][2 : 3][3 : 4])
}
void every_axis_strided(Cube a) {
#pragma omp target update from(a[1 : 3 : 2][1 : 2 : 3][2 : 4 : 2])
}
void one_axis(Cube a) {
  [[maybe_unused]] int* p = &a[0][0][0];
#pragma omp target update from(p[5 : 20 : 7])
}

void strided_updates() {
  check_section(rectangle,
                [](long z, long y, long x) { return z >= 1 && z < 3 && y >= 2 && y < 5 && x >= 3 && x < 7; });
  check_section(every_axis_strided, [](long z, long y, long x) {
    return z % 2 == 1 && (y == 1 || y == 4) && x >= 2 && x % 2 == 0;
  });
  check_section(one_axis, [](long z, long y, long x) {
    const long i = z * 80 + y * 10 + x;
    return i >= 5 && i < 145 && i % 7 == 5;
  });

  double b[4][4] = {};
#pragma omp target data map(b)
  {
    for (int i = 0; i < 16; ++i) b[i / 4][i % 4] = 1;
#pragma omp target update to(b[1 : 2 : 2][1 : 2]) nowait
#pragma omp taskwait
  }
  CHECK_EACH(i, 16, b[i / 4][i % 4] == (i / 4 % 2 == 1 && (i % 4 == 1 || i % 4 == 2)));
}

}  // namespace

TEST_MAIN(CASE(nested_mappers), CASE(partial_mapper_leaks_nothing), CASE(modifiers_reach_the_components),
          CASE(strided_updates))
