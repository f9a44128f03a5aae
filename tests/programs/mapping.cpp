//! all | | ok
//! gpu | LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0 | ok
//! all | LIBOMPTARGET_INFO=0x28 reference_counts | ok: created mapping: a.*copy to the device: a.*removed mapping: a
#include "check.h"

namespace {

bool is_present(const void* host) { return omp_target_is_present(host, 0) != 0; }

int on_device(const int* host) {
  int value = -1;
  CHECK(omp_target_memcpy(&value, omp_get_mapped_ptr(host, 0), sizeof value, 0, 0, omp_get_initial_device(),
                          0) == 0);
  return value;
}

void directions() {
  int in = 1, out = 2, both = 3, neither = 4, seen = 0;
#pragma omp target map(to : in) map(from : out) map(tofrom : both, seen) map(alloc : neither)
  {
    seen = in + both;
    in = out = both = neither = 9;
  }
  CHECK(in == 1 && out == 9 && both == 9 && neither == 4 && seen == 4);
  CHECK(!is_present(&in) && !is_present(&both));
}

void reference_counts() {
  int a[4] = {1, 2, 3, 4};
#pragma omp target enter data map(to : a)
  a[0] = 10;
#pragma omp target enter data map(to : a[0 : 2])
  CHECK(on_device(a) == 1);
#pragma omp target map(tofrom : a)
  a[1] = 20;
#pragma omp target exit data map(from : a)
  CHECK(a[1] == 2 && is_present(a));
#pragma omp target exit data map(from : a[1 : 1])
  CHECK(a[0] == 10 && a[1] == 20 && !is_present(a));
#pragma omp target exit data map(from : a)
}

void modifiers() {
  int x = 1;
#pragma omp target enter data map(to : x)
#pragma omp target enter data map(to : x)
  x = 2;
#pragma omp target map(always, present, close, tofrom : x)
  x *= 10;
  CHECK(x == 20);
#pragma omp target exit data map(delete : x)
  CHECK(!is_present(&x));

#pragma omp target data map(ompx_hold, tofrom : x)
  {
#pragma omp target exit data map(delete : x)
    CHECK(is_present(&x));
#pragma omp target map(x)
    x = 7;
    CHECK(x == 20);
  }
  CHECK(x == 7 && !is_present(&x));
}

void sections_named_twice() {
  int a[10] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  int* p = a;
  int* q = a;
#pragma omp target map(from : p[0 : 10]) map(to : q[0 : 10])
  for (int i = 0; i < 10; ++i) p[i] = q[i] + 1;
  CHECK_EACH(i, 10, a[i] == i + 1);
  // The smaller section comes first, and the two that follow only overlap.
  int* r = a;
#pragma omp target map(p[4 : 1], q[0 : 6], r[3 : 7])
  q[0] = r[9] + p[4];
  CHECK(a[0] == 15 && !is_present(&a[4]));
}

void pointers_find_their_sections() {
  int a[100] = {};
  int* p = a;
  const int* elsewhere = opaque(reinterpret_cast<int*>(0x1230));
  bool is_unchanged = false;
#pragma omp target data map(p[50 : 10])
#pragma omp target map(from : is_unchanged)
  {
    p[55] = 5;
    is_unchanged = elsewhere == reinterpret_cast<int*>(0x1230);
  }
  CHECK(a[55] == 5 && is_unchanged);

  // An array that is only partly there serves its implicit map.
#pragma omp target data map(a[10 : 5])
#pragma omp target
  a[12] = 12;
  CHECK(a[12] == 12);

#pragma omp target enter data map(to : p[0 : 100])
#pragma omp target exit data map(delete : p[0 : 0])
  CHECK(!is_present(a));
}

struct alignas(64) Record {
  char tag;
  int n;
  double weight;
  int* values;
  int fixed[4];
};

void members() {
  int values[3] = {1, 2, 3};
  Record record{'r', 3, 0.5, values, {}};
  bool is_aligned = false;
#pragma omp target map(to : record.n) map(record.weight, record.values[0 : 3], record.fixed[1 : 2]) \
    map(from : is_aligned)
  {
    for (int i = 0; i < record.n; ++i) record.weight += record.values[i]++;
    record.fixed[2] = 8;
    record.n = 0;
    is_aligned = opaque(reinterpret_cast<size_t>(&record)) % 64 == 0;
  }
  CHECK(record.weight == 6.5 && record.n == 3 && record.fixed[2] == 8 && record.values == values &&
        values[2] == 4 && is_aligned);
}

void attached_pointers_survive_copies() {
  int values[2] = {1, 2};
  Record record{'r', 2, 0, values, {}};
#pragma omp target enter data map(to : record)
#pragma omp target enter data map(to : record.values[0 : 2])
  record.n = 5;
#pragma omp target update to(record)
#pragma omp target map(always, tofrom : record)
  record.values[1] = record.n++;
  CHECK(record.values == values && record.n == 6 && values[1] == 2);
#pragma omp target update from(record)
  CHECK(record.values == values);
#pragma omp target exit data map(from : record.values[0 : 2])
#pragma omp target exit data map(from : record)
  CHECK(record.values == values && values[1] == 5 && !is_present(&record) && !is_present(values));
}

void arrays_of_pointers() {
  int rows[3][4] = {};
  int* table[3] = {rows[2], rows[0], rows[1]};
  int** p = table;
#pragma omp target enter data map(to : p[0 : 3])
  for (int i = 0; i < 3; ++i) {
#pragma omp target enter data map(to : p[i][0 : 4])
  }
#pragma omp target
  for (int i = 0; i < 3; ++i) p[i][3] = i + 1;
  for (int i = 0; i < 3; ++i) {
#pragma omp target exit data map(from : p[i][0 : 4])
  }
#pragma omp target exit data map(from : p[0 : 3])
  CHECK(rows[2][3] == 1 && rows[0][3] == 2 && rows[1][3] == 3 && table[0] == rows[2]);
}

void firstprivate_copies() {
  int small[3] = {1, 2, 3};
#ifdef __OPTIMIZE__
  constexpr int count = 400'000;
#else
  constexpr int count = 1000;  // Without optimisation, the kernel makes a second copy on its stack.
#endif
  static int large[count];
  Record record{'r', 7, 0, nullptr, {}};
  large[count - 1] = 100;
  int sum = 0;
#pragma omp target data map(to : small)
  {
    small[0] = 11;
#pragma omp target firstprivate(small, large, record) map(sum)
    {
      sum = small[0] + large[count - 1] + record.n;
      small[0] = record.n = 0;
    }
  }
  CHECK(sum == 118 && small[0] == 11 && record.n == 7);
}

void device_addresses() {
  int a[4] = {1, 2, 3, 4};
  int* p = a;
  int* unmapped = opaque(&p[100]);
#pragma omp target data map(a)
  {
    const void* mapped = omp_get_mapped_ptr(a, 0);
#pragma omp target data use_device_ptr(p, unmapped)
    {
      CHECK(p == mapped && unmapped == a + 100);
#pragma omp target is_device_ptr(p)
      p[0] = 10;
    }
#pragma omp target data use_device_addr(a)
    {
      CHECK(a == mapped);
#pragma omp target has_device_addr(a)
      a[1] = 20;
    }
  }
  CHECK(p == a && a[0] == 10 && a[1] == 20);
}

template <class Body>
void on_each(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i) body(i);
}

void lambdas() {
  int a[8] = {};
  int* p = a;
  const int step = opaque(3);
#pragma omp target data map(a)
  on_each(8, [=](int i) { p[i] = i * step; });
  CHECK_EACH(i, 8, a[i] == 3 * i);
}

void captured_references() {
  int a[8] = {0, 0, 0, 0, 0, 0, 0, 21};
  int* p = a;
  int total = 1;
  const auto add = [&total, p](int i) { total += p[i]; };
#pragma omp target data map(total, a)
#pragma omp target map(to : add) map(total)
  add(7);
  CHECK(total == 22);
}

// Sizes on both sides of each threshold of the transfer engine, from odd addresses.
void awkward_sizes() {
  const Array<unsigned char> storage(20'000'000);
  const size_t sizes[] = {1, 15, 17, 2047, 2049, 16'385, 131'073, 262'145, 524'289, 9'000'001};
  for (const size_t n : sizes) {
    unsigned char* a = storage.get() + 3;
    unsigned char* b = a + n + 5;
    for (size_t i = 0; i < 2 * n + 6; ++i) a[i] = i % 251;
#pragma omp target map(a[ : n], b[ : n])
    {
      a[0] += b[n - 1];
      b[n / 2] += 1;
    }
    CHECK(a[0] == (2 * n + 4) % 251 && b[n / 2] == (n + 5 + n / 2) % 251 + 1);
    CHECK_EACH(i, 2 * n + 6, i == 0 || a + i == b + n / 2 || a[i] == i % 251);
  }
}

void strided_update_of_computed_length() {
  constexpr int n = 40;
  int first[n]{}, second[n]{}, sum = 0;
  int* values = first;
  const int count = opaque(n / 2);
#pragma omp target data map(to : first, second)
  {
    for (int i = 0; i < n; ++i) first[i] = second[i] = i;
#pragma omp target update to(values[1 : count : 2], second[0 : 4 : 10])
#pragma omp target update to(second[1 : count - n / 2 : 2])
#pragma omp target map(sum)
    for (int i = 0; i < n; ++i) sum += first[i] + 1000 * second[i];
  }
  CHECK(sum == 400 + 1000 * 60);
}

}  // namespace

TEST_MAIN(CASE(strided_update_of_computed_length), CASE(directions), CASE(reference_counts), CASE(modifiers),
          CASE(sections_named_twice), CASE(pointers_find_their_sections), CASE(members),
          CASE(attached_pointers_survive_copies), CASE(arrays_of_pointers), CASE(firstprivate_copies),
          CASE(device_addresses), CASE(lambdas), CASE(captured_references), CASE(awkward_sizes))
