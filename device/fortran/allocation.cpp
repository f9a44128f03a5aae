// `allocate`, `deallocate` and move_alloc, pointers' targets, and automatic arrays.
#include "device/fortran/descriptor.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// The values of `stat=` are the host's.
enum Status : int { done = 0, not_allocated = 11, already_allocated = 12, no_memory = 19 };

int report(Status status, bool has_stat, const Descriptor* message) {
  const char* text = status == not_allocated       ? "deallocate: the variable is not allocated"
                     : status == already_allocated ? "allocate: the variable is already allocated"
                                                   : "allocate: the device heap is full";
  if (!has_stat) fault(protocol::FaultKind::abort, text);
  if (message != nullptr && message->base != nullptr)
    copy_element(message->base, message->element_bytes, text, __builtin_strlen(text));
  return status;
}

int give_storage(Descriptor& array, bool has_stat, const Descriptor* message) {
  if (array.attribute == Descriptor::allocatable && array.base != nullptr)
    return report(already_allocated, has_stat, message);
  if (has_stat)
    array.base = static_cast<char*>(malloc(lay_out(array)));
  else
    allocate(array);
  return array.base != nullptr ? done : report(no_memory, has_stat, message);
}

int allocate_variable(Descriptor& array, const Descriptor* source, bool has_stat, const Descriptor* message) {
  if (const int status = give_storage(array, has_stat, message); status != done) return status;
  if (source == nullptr) {
    initialise_components(array);
  } else {
    copy_elements(array, *source);
    separate_components(array);
  }
  return done;
}

int deallocate(Descriptor& array, bool has_stat, const Descriptor* message) {
  if (array.base == nullptr) return report(not_allocated, has_stat, message);
  release_components(array);
  free(array.base);
  array.base = nullptr;
  return done;
}

void set_bounds(Descriptor& array, int axis, int64_t lower, int64_t upper) {
  array.axes[axis] = {upper < lower ? 1 : lower, max<int64_t>(upper - lower + 1, 0), 0};
}

void take_type(Descriptor& array, const Descriptor& mold) {
  array.element_bytes = mold.element_bytes;
  array.type = mold.type;
  if (is_derived(array) && is_derived(mold)) type_description(array) = type_description(mold);
}

void apply_mold(Descriptor& array, const Descriptor& mold) {
  // A string of fixed length keeps it.
  if (array.type != FortranType::character || array.element_bytes == 0) take_type(array, mold);
  for (int axis = 0; axis < mold.rank; ++axis) array.axes[axis] = mold.axes[axis];
}

void point_to(Descriptor& pointer, const Descriptor& target) {
  take_type(pointer, target);
  pointer.base = target.base;
  for (int axis = 0; axis < pointer.rank && axis < target.rank; ++axis)
    pointer.axes[axis] = target.axes[axis];
}

}  // namespace

extern "C" {

void _FortranAAllocatableSetBounds(Descriptor& array, int axis, int64_t lower, int64_t upper) {
  if (array.base == nullptr) set_bounds(array, axis, lower, upper);
}
void _FortranAPointerSetBounds(Descriptor& array, int axis, int64_t lower, int64_t upper) {
  set_bounds(array, axis, lower, upper);
}

void _FortranAAllocatableApplyMold(Descriptor& array, const Descriptor& mold, int) {
  if (array.base == nullptr) apply_mold(array, mold);
}
void _FortranAPointerApplyMold(Descriptor& array, const Descriptor& mold, int) { apply_mold(array, mold); }

void _FortranAAllocatableInitCharacterForAllocate(Descriptor& array, int64_t length, int kind, int, int) {
  if (array.base == nullptr) array.element_bytes = max<int64_t>(length, 0) * kind;
}
void _FortranAPointerNullifyCharacter(Descriptor& array, int64_t length, int kind, int, int) {
  array.base = nullptr;
  array.element_bytes = max<int64_t>(length, 0) * kind;
}

int _FortranAAllocatableAllocate(Descriptor& array, int64_t*, bool has_stat, const Descriptor* message,
                                 const char*, int, void*) {
  return allocate_variable(array, nullptr, has_stat, message);
}
int _FortranAPointerAllocate(Descriptor& array, bool has_stat, const Descriptor* message, const char*, int,
                             void*) {
  return allocate_variable(array, nullptr, has_stat, message);
}
int _FortranAAllocatableAllocateSource(Descriptor& array, const Descriptor& source, bool has_stat,
                                       const Descriptor* message, const char*, int) {
  return allocate_variable(array, &source, has_stat, message);
}
int _FortranAPointerAllocateSource(Descriptor& array, const Descriptor& source, bool has_stat,
                                   const Descriptor* message, const char*, int) {
  return allocate_variable(array, &source, has_stat, message);
}

int _FortranAAllocatableDeallocate(Descriptor& array, bool has_stat, const Descriptor* message, const char*,
                                   int) {
  return deallocate(array, has_stat, message);
}
int _FortranAPointerDeallocate(Descriptor& array, bool has_stat, const Descriptor* message, const char*,
                               int) {
  return deallocate(array, has_stat, message);
}
int _FortranAAllocatableDeallocatePolymorphic(Descriptor& array, const void* declared, bool has_stat,
                                              const Descriptor* message, const char*, int) {
  const int status = deallocate(array, has_stat, message);
  type_description(array) = declared;
  return status;
}

int32_t _FortranAMoveAlloc(Descriptor& to, Descriptor& from, const void*, bool has_stat,
                           const Descriptor* message, const char*, int) {
  if (&to == &from) return done;
  if (to.base != nullptr) deallocate(to, has_stat, message);
  point_to(to, from);
  from.base = nullptr;
  return done;
}

void _FortranAPointerAssociate(Descriptor& pointer, const Descriptor& target) { point_to(pointer, target); }

// `bounds` has the lower and the upper bound of each axis.
void _FortranAPointerAssociateRemappingMonomorphic(Descriptor& pointer, const Descriptor& target,
                                                   const Descriptor& bounds, const char*, int) {
  pointer.base = target.base;
  int64_t stride = target.axes[0].stride_bytes;
  for (int axis = 0; axis < pointer.rank; stride *= pointer.axes[axis++].extent) {
    set_bounds(pointer, axis, integer_at(bounds, 2 * axis), integer_at(bounds, 2 * axis + 1));
    pointer.axes[axis].stride_bytes = stride;
  }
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

void* __slipway_allocate_automatic(size_t bytes) { return allocate_for_runtime(bytes, "automatic arrays"); }

}  // extern "C"
