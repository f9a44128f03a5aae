// Assignment, and the intrinsics that Flang does not turn into loops.
#include "device/fortran/descriptor.h"
#include "device/heap.h"

using namespace slipway;
using namespace slipway::device;

namespace {

char* allocate_elements(int64_t count, size_t bytes) {
  return static_cast<char*>(allocate_for_runtime(max<size_t>(count * bytes, 1), "a Fortran array"));
}

// Gives storage to an array whose extents are set.
void allocate(Descriptor& array) {
  for (int64_t axis = 0, stride = array.element_bytes; axis < array.rank; stride *= array.axes[axis++].extent)
    array.axes[axis].stride_bytes = stride;
  array.base = allocate_elements(array.size(), array.element_bytes);
}

void take_shape(Descriptor& to, const Descriptor& from) {
  __builtin_memcpy(&to, &from, offsetof(Descriptor, axes) + from.rank * sizeof(Descriptor::Axis));
  to.attribute = Descriptor::allocatable;
}

// A shorter string is padded with blanks.
void copy_element(char* to, size_t to_bytes, const char* from, size_t from_bytes) {
  if (to_bytes == from_bytes &&
      (to_bytes | reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % 4 == 0) {
    for (size_t at = 0; at < to_bytes / 4; ++at)
      reinterpret_cast<uint32_t*>(to)[at] = reinterpret_cast<const uint32_t*>(from)[at];
    return;
  }
  for (size_t at = 0; at < to_bytes; ++at) to[at] = at < from_bytes ? from[at] : ' ';
}

void copy_elements(const Descriptor& to, const Descriptor& from) {
  for (int64_t number = 0, count = to.size(); number < count; ++number)
    copy_element(to.element(number), to.element_bytes, from.element(number), from.element_bytes);
}

struct Extent {
  const char* begin;
  const char* end;
};

Extent extent_of(const Descriptor& array) {
  Extent extent{array.base, array.base + array.element_bytes};
  for (int axis = 0; axis < array.rank; ++axis) {
    const int64_t reach = (array.axes[axis].extent - 1) * array.axes[axis].stride_bytes;
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

bool needs_new_storage(const Descriptor& to, const Descriptor& from) {
  if (to.attribute != Descriptor::allocatable) return false;
  for (int axis = 0; axis < from.rank; ++axis)
    if (to.axes[axis].extent != from.axes[axis].extent) return true;
  return to.base == nullptr || to.element_bytes != from.element_bytes;
}

template <class Real>
Real norm(const Descriptor& array) {
  const auto at = [&](int64_t number) -> double {
    return *reinterpret_cast<const Real*>(array.element(number));
  };
  double largest = 0;
  double sum = 0;
  for (int64_t number = 0; number < array.size(); ++number)
    largest = max(__builtin_fabs(at(number)), largest);
  const double scale = largest > 0 && largest < __builtin_inf() ? largest : 1;
  for (int64_t number = 0; number < array.size(); ++number) sum += at(number) / scale * (at(number) / scale);
  return static_cast<Real>(scale * __builtin_sqrt(sum));
}

}  // namespace

extern "C" {

void _FortranAAssign(Descriptor& to, const Descriptor& from, const char*, int) {
  if (to.type == FortranType::derived)
    fault(protocol::FaultKind::unsupported,
          "this assignment of a derived type; assign its elements or components in a loop");
  if (needs_new_storage(to, from)) {
    char* old = to.base;
    to.element_bytes = from.element_bytes;
    for (int axis = 0; axis < from.rank; ++axis) to.axes[axis] = from.axes[axis];
    allocate(to);
    copy_elements(to, from);
    return free(old);
  }
  const Extent written = extent_of(to);
  const Extent read = extent_of(from);
  if (written.end <= read.begin || read.end <= written.begin) return copy_elements(to, from);

  const int64_t count = from.size();
  char* saved = allocate_elements(count, from.element_bytes);
  for (int64_t number = 0; number < count; ++number)
    copy_element(saved + number * from.element_bytes, from.element_bytes, from.element(number),
                 from.element_bytes);
  for (int64_t number = 0; number < to.size(); ++number)
    copy_element(to.element(number), to.element_bytes,
                 saved + (from.rank > 0 ? number : 0) * from.element_bytes, from.element_bytes);
  free(saved);
}

void _FortranAAssignTemporary(Descriptor& to, const Descriptor& from, const char* file, int line) {
  _FortranAAssign(to, from, file, line);
}

bool _FortranAIsContiguous(const Descriptor& array) {
  for (int64_t axis = 0, stride = array.element_bytes; axis < array.rank; stride *= array.axes[axis++].extent)
    if (array.axes[axis].extent != 1 && array.axes[axis].stride_bytes != stride) return array.size() == 0;
  return true;
}

bool _FortranAPointerIsAssociatedWith(const Descriptor& pointer, const Descriptor* target) {
  if (target == nullptr) return pointer.base != nullptr;
  if (pointer.base == nullptr || pointer.base != target->base || pointer.rank != target->rank ||
      pointer.size() == 0)
    return false;
  for (int axis = 0; axis < pointer.rank; ++axis) {
    const Descriptor::Axis& own = pointer.axes[axis];
    if (own.extent != target->axes[axis].extent ||
        (own.extent > 1 && own.stride_bytes != target->axes[axis].stride_bytes))
      return false;
  }
  return true;
}

// Around a call that needs a contiguous array.
void _FortranACopyInAssign(Descriptor& copy, const Descriptor& variable, const char*, int) {
  take_shape(copy, variable);
  allocate(copy);
  copy_elements(copy, variable);
}
void _FortranACopyOutAssign(const Descriptor* variable, Descriptor& copy, const char*, int) {
  if (variable != nullptr) copy_elements(*variable, copy);
  free(copy.base);
  copy.base = nullptr;
}

void _FortranASpread(Descriptor& result, const Descriptor& source, int dimension, int64_t copies, const char*,
                     int) {
  take_shape(result, source);
  ++result.rank;
  int64_t inner = 1;
  for (int axis = 0; axis < result.rank; ++axis) {
    const int64_t extent =
        axis == dimension - 1 ? max<int64_t>(copies, 0) : source.axes[axis - (axis >= dimension)].extent;
    result.axes[axis] = {1, extent, 0};
    inner *= axis < dimension - 1 ? extent : 1;
  }
  allocate(result);
  for (int64_t number = 0, count = result.size(); number < count; ++number)
    copy_element(result.element(number), result.element_bytes,
                 source.element(number / inner / copies * inner + number % inner), source.element_bytes);
}

float _FortranANorm2_4(const Descriptor& array, const char*, int, int) { return norm<float>(array); }
double _FortranANorm2_8(const Descriptor& array, const char*, int, int) { return norm<double>(array); }

}  // extern "C"
