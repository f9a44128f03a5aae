//! all | | ok
//! all | OMP_TARGET_OFFLOAD=default bad_arguments_return_errors | ok
//! virtual | SLIPWAY_VIRTUAL_SEED=3 | ok
#include "check.h"

extern "C" {
void* llvm_omp_target_alloc_host(size_t, int);
void* llvm_omp_target_alloc_shared(size_t, int);
void llvm_omp_target_free_host(void*, int);
void llvm_omp_target_free_shared(void*, int);
void* llvm_omp_target_lock_mem(void*, size_t, int);
void llvm_omp_target_unlock_mem(void*, int);
}

namespace {

int host() { return omp_get_initial_device(); }

void copies() {
  constexpr size_t n = 3'000'001;
  const Array<char> source(n), result(n);
  for (size_t i = 0; i < n; ++i) source.get()[i] = static_cast<char>(i % 127);
  void* first = omp_target_alloc(n + 3, 0);
  void* second = omp_target_alloc(n, 0);
  CHECK(omp_target_memcpy(first, source.get(), n, 3, 0, 0, host()) == 0);
  CHECK(omp_target_memcpy(second, first, n, 0, 3, 0, 0) == 0);
  CHECK(omp_target_memset(second, 200, 10, 0) == second);
  CHECK(omp_target_memcpy(result.get(), second, n, 0, 0, host(), 0) == 0);
  CHECK_EACH(i, n, result.get()[i] == static_cast<char>(i < 10 ? 200 : i % 127));
  omp_target_free(first, 0);
  omp_target_free(second, 0);
}

void bad_arguments_return_errors() {
  char byte = 0;
  CHECK(omp_target_alloc(0, 0) == nullptr && omp_target_alloc(8, 99) == nullptr &&
        omp_target_alloc(size_t{1} << 50, 0) == nullptr);
  CHECK(omp_target_alloc(SIZE_MAX, 0) == nullptr);
  CHECK(omp_target_memcpy(&byte, &byte, 1, 0, 0, 99, host()) != 0 &&
        omp_target_memcpy(nullptr, &byte, 1, 0, 0, 0, host()) != 0);
  CHECK(omp_target_disassociate_ptr(&byte, 0) != 0 && omp_get_mapped_ptr(&byte, 0) == nullptr);
  CHECK(omp_target_is_present(&byte, host()) && omp_get_mapped_ptr(&byte, -1) == &byte);
  omp_target_free(nullptr, 0);
}

void rectangles() {
  int source[3][4][5][6], result[3][4][5][6] = {};
  for (int i = 0; i < 360; ++i) source[i / 120][i / 30 % 4][i / 6 % 5][i % 6] = i + 1;
  const size_t whole[] = {3, 4, 5, 6}, volume[] = {2, 2, 3, 4}, offsets[] = {1, 2, 1, 2},
               origin[] = {0, 0, 0, 0};
  void* device = omp_target_alloc(sizeof source, 0);
  CHECK(omp_target_memcpy_rect(nullptr, nullptr, 0, 0, nullptr, nullptr, nullptr, nullptr, nullptr, 0,
                               host()) >= 4);
  for (int axes = 1; axes <= 4; ++axes) {
    const int skip = 4 - axes;
    memset(result, 0, sizeof result);
    CHECK(omp_target_memcpy_rect(device, source, sizeof(int), axes, volume + skip, origin, offsets + skip,
                                 volume + skip, whole + skip, 0, host()) == 0);
    CHECK(omp_target_memcpy_rect(result, device, sizeof(int), axes, volume + skip, offsets + skip, origin,
                                 whole + skip, volume + skip, host(), 0) == 0);
    for (int i = 0; i < 360; ++i) {
      const size_t index[] = {i / 120UL, i / 30UL % 4, i / 6UL % 5, i % 6UL};
      bool is_inside = true;
      for (int axis = 0; axis < 4; ++axis)
        is_inside &= axis < skip ? index[axis] == 0 : index[axis] - offsets[axis] < volume[axis];
      CHECK(result[index[0]][index[1]][index[2]][index[3]] == (is_inside ? i + 1 : 0));
    }
  }
  CHECK(omp_target_memcpy_rect(device, source, sizeof(int), 4, whole, origin, offsets, whole, whole, 0,
                               host()) != 0);
  omp_target_free(device, 0);
}

void asynchronous_forms() {
  int source[64], result[64] = {};
  for (int i = 0; i < 64; ++i) source[i] = i;
  auto* device = static_cast<int*>(omp_target_alloc(sizeof source, 0));
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : source)
  CHECK(omp_target_memcpy_async(device, source, sizeof source, 0, 0, 0, host(), 1, &order) == 0);
  CHECK(omp_target_memset_async(device, 0, 8, 0, 1, &order) == device);
#pragma omp target is_device_ptr(device) depend(depobj : order) nowait
  for (int i = 0; i < 64; ++i) device[i] += 100;
  {
    const size_t shape[] = {8, 8}, origin[] = {0, 0};
    CHECK(omp_target_memcpy_rect_async(result, device, sizeof(int), 2, shape, origin, origin, shape, shape,
                                       host(), 0, 1, &order) == 0);
  }
#pragma omp taskwait
  CHECK_EACH(i, 64, result[i] == (i < 2 ? 100 : i + 100));
  omp_target_free(device, 0);
}

void association() {
  int a[4] = {1, 2, 3, 4};
  auto* device = static_cast<int*>(omp_target_alloc(2 * sizeof a, 0));
  CHECK(omp_target_associate_ptr(a, device, sizeof a, sizeof a, 0) == 0 &&
        omp_target_associate_ptr(a, device, sizeof a, sizeof a, 0) == 0);
  CHECK(omp_target_associate_ptr(a, device, sizeof a, 0, 0) != 0 &&
        omp_get_mapped_ptr(a + 1, 0) == device + 5);
#pragma omp target update to(a)
#pragma omp target map(a)
  a[0] = 9;
#pragma omp target exit data map(delete : a)
  CHECK(a[0] == 1 && omp_target_is_present(a, 0));
#pragma omp target update from(a)
  CHECK(a[0] == 9 && omp_target_disassociate_ptr(a, 0) == 0 && !omp_target_is_present(a, 0));
  omp_target_free(device, 0);
}

void memory_that_both_sides_reach() {
  constexpr int n = 100'000;
  auto* pinned = static_cast<int*>(llvm_omp_target_alloc_host(n * sizeof(int), 0));
  auto* managed = static_cast<int*>(llvm_omp_target_alloc_shared(n * sizeof(int), 0));
  const Array<int> storage(n);
  int* locked = storage.get();
  CHECK(llvm_omp_target_lock_mem(locked, n * sizeof(int), 0) == locked);
  CHECK(omp_target_is_accessible(pinned, n * sizeof(int), 0) &&
        omp_target_is_accessible(locked, n * sizeof(int), 0));
  for (int i = 0; i < n; ++i) pinned[i] = i;
#pragma omp target teams distribute parallel for is_device_ptr(pinned, managed) map(from : locked[ : n])
  for (int i = 0; i < n; ++i) locked[i] = managed[i] = ++pinned[i];
  CHECK_EACH(i, n, pinned[i] == i + 1 && managed[i] == i + 1 && locked[i] == i + 1);
  llvm_omp_target_unlock_mem(locked, 0);
  llvm_omp_target_free_host(pinned, 0);
  llvm_omp_target_free_shared(managed, 0);
}

void queries() {
  CHECK(omp_get_num_devices() >= 1 && host() == omp_get_num_devices() && omp_get_device_num() == host());
  for (int device = 0; device <= host(); ++device)
    CHECK(omp_get_device_from_uid(omp_get_uid_from_device(device)) == device);
  CHECK(omp_get_uid_from_device(99) == nullptr &&
        omp_get_device_from_uid("no such device") == omp_invalid_device);
  CHECK(llvm_omp_target_dynamic_shared_alloc() == nullptr);

  int on_host = 0;
#pragma omp target device(host()) map(from : on_host)
  on_host = omp_is_initial_device();
  CHECK(on_host);
}

void pausing_keeps_mappings() {
  int x = 1;
#pragma omp target data map(x)
  {
    CHECK(omp_pause_resource(omp_pause_soft, 0) == 0);
#pragma omp target teams distribute parallel for reduction(+ : x)
    for (int i = 0; i < 1000; ++i) ++x;
  }
  CHECK(x == 1001);
}

void interop_objects() {
  omp_interop_t object = omp_interop_none;
  int code = 99;
#pragma omp interop init(targetsync : object)
  CHECK(object != omp_interop_none && omp_get_interop_int(object, omp_ipr_device_num, &code) == 0 &&
        code == omp_irc_success);
  CHECK(omp_get_interop_ptr(object, omp_ipr_device_num, &code) == nullptr && code == omp_irc_type_int);
  CHECK(omp_get_interop_int(object, static_cast<omp_interop_property_t>(opaque(-10)), &code) == 0 &&
        code == omp_irc_out_of_range);
  CHECK(strcmp(omp_get_interop_name(object, omp_ipr_targetsync), "targetsync") == 0 &&
        omp_get_interop_rc_desc(object, omp_irc_empty) != nullptr);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
  CHECK(object == omp_interop_none);
}

}  // namespace

TEST_MAIN(CASE(copies), NAMED_CASE(bad_arguments_return_errors), CASE(rectangles), CASE(asynchronous_forms),
          CASE(association), CASE(memory_that_both_sides_reach), CASE(queries), CASE(pausing_keeps_mappings),
          CASE(interop_objects))
