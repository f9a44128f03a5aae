// Assignment of whole arrays, and the temporary copies that Flang makes for it and for calls.
#include "device/fortran/descriptor.h"

using namespace slipway;
using namespace slipway::device;

namespace {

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

bool needs_new_storage(const Descriptor& to, const Descriptor& from, size_t element_bytes) {
  if (to.attribute != Descriptor::allocatable) return false;
  for (int axis = 0; axis < from.rank; ++axis)
    if (to.axes[axis].extent != from.axes[axis].extent) return true;
  return to.base == nullptr || to.element_bytes != element_bytes;
}

// `element_bytes` is the size that an allocatable's elements are to have.
void assign_bytes(Descriptor& to, const Descriptor& from, size_t element_bytes) {
  if (needs_new_storage(to, from, element_bytes)) {
    char* old = to.base;
    to.element_bytes = element_bytes;
    for (int axis = 0; axis < from.rank; ++axis) to.axes[axis] = from.axes[axis];
    allocate(to);
    copy_elements(to, from);
    return free(old);
  }
  const Extent written = extent_of(to);
  const Extent read = extent_of(from);
  if (written.end <= read.begin || read.end <= written.begin) return copy_elements(to, from);

  const int64_t count = from.size();
  auto* saved =
      static_cast<char*>(allocate_for_runtime(max<size_t>(count * from.element_bytes, 1), "a Fortran array"));
  for (int64_t number = 0; number < count; ++number)
    copy_element(saved + number * from.element_bytes, from.element_bytes, from.element(number),
                 from.element_bytes);
  for (int64_t number = 0; number < to.size(); ++number)
    copy_element(to.element(number), to.element_bytes,
                 saved + (from.rank > 0 ? number : 0) * from.element_bytes, from.element_bytes);
  free(saved);
}

void copy_to_new_array(Descriptor& copy, const Descriptor& original) {
  begin_result(copy, original, original.rank);
  allocate(copy);
  copy_elements(copy, original);
}

// The values or descriptors that `forall`, `where` and vector subscripts save. Flang reads them in order.
struct Saved {
  Saved* next;
  DescriptorStorage array;
};
struct SavedList {
  Saved *first, *last, *current;
  uint64_t current_number;
  bool owns_values;
};

SavedList* begin_list(bool owns_values) {
  auto* list = static_cast<SavedList*>(allocate_for_runtime(sizeof(SavedList), "an array assignment"));
  *list = {
      .first = nullptr, .last = nullptr, .current = nullptr, .current_number = 0, .owns_values = owns_values};
  return list;
}

void save(SavedList& list, const Descriptor& array) {
  auto* saved =
      static_cast<Saved*>(allocate_for_runtime(sizeof(Saved*) + array.own_bytes(), "an array assignment"));
  saved->next = nullptr;
  if (list.owns_values)
    copy_to_new_array(saved->array.descriptor, array);
  else
    __builtin_memcpy(&saved->array, &array, array.own_bytes());
  list.last = (list.last != nullptr ? list.last->next : list.first) = saved;
}

void fetch(SavedList& list, uint64_t number, Descriptor& result) {
  if (list.current == nullptr || number < list.current_number) {
    list.current = list.first;
    list.current_number = 0;
  }
  for (; list.current_number < number; ++list.current_number) list.current = list.current->next;
  __builtin_memcpy(&result, &list.current->array, list.current->array.descriptor.own_bytes());
}

void end_list(SavedList* list) {
  while (Saved* saved = list->first) {
    list->first = saved->next;
    if (list->owns_values) free(saved->array.descriptor.base);
    free(saved);
  }
  free(list);
}

}  // namespace

extern "C" {

void __slipway_assign_bytes(Descriptor& to, const Descriptor& from) {
  assign_bytes(to, from, from.element_bytes);
}

// The old components go last, since they may hold what is assigned.
void _FortranAAssign(Descriptor& to, const Descriptor& from, const char*, int) {
  const bool has_components = is_derived(to) && to.base != nullptr;
  DescriptorStorage old;
  if (has_components) copy_to_new_array(old.descriptor, to);
  assign_bytes(to, from, from.element_bytes);
  separate_components(to);
  if (!has_components) return;
  release_components(old.descriptor);
  free(old.descriptor.base);
}

void _FortranAAssignTemporary(Descriptor& to, const Descriptor& from, const char*, int) {
  assign_bytes(to, from, from.element_bytes);
  separate_components(to);
}

void _FortranAAssignExplicitLengthCharacter(Descriptor& to, const Descriptor& from, const char*, int) {
  assign_bytes(to, from, to.element_bytes);
}

bool _FortranAIsContiguous(const Descriptor& array) {
  for (int64_t axis = 0, stride = array.element_bytes; axis < array.rank; stride *= array.axes[axis++].extent)
    if (array.axes[axis].extent != 1 && array.axes[axis].stride_bytes != stride) return array.size() == 0;
  return true;
}

// Around a call that needs a contiguous array.
void _FortranACopyInAssign(Descriptor& copy, const Descriptor& variable, const char*, int) {
  copy_to_new_array(copy, variable);
}
void _FortranACopyOutAssign(const Descriptor* variable, Descriptor& copy, const char*, int) {
  if (variable != nullptr) copy_elements(*variable, copy);
  free(copy.base);
  copy.base = nullptr;
}
void _FortranAShallowCopyDirect(const Descriptor& to, const Descriptor& from, const char*, int) {
  copy_elements(to, from);
}

SavedList* _FortranACreateValueStack(const char*, int) { return begin_list(true); }
void _FortranAPushValue(SavedList* list, const Descriptor& value) { save(*list, value); }
void _FortranAValueAt(SavedList* list, uint64_t number, Descriptor& result) { fetch(*list, number, result); }
void _FortranADestroyValueStack(SavedList* list) { end_list(list); }
SavedList* _FortranACreateDescriptorStack(const char*, int) { return begin_list(false); }
void _FortranAPushDescriptor(SavedList* list, const Descriptor& array) { save(*list, array); }
void _FortranADescriptorAt(SavedList* list, uint64_t number, Descriptor& result) {
  fetch(*list, number, result);
}
void _FortranADestroyDescriptorStack(SavedList* list) { end_list(list); }

}  // extern "C"
