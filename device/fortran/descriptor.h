// Arrays, as the parts of Fortran's runtime handle them.
#pragma once

#include "device/heap.h"
#include "protocol/fortran.h"

namespace slipway::device {

using protocol::fortran::Descriptor;
using FortranType = protocol::fortran::Type;

// A descriptor is never whole, but a variable of its type has room for any.
struct DescriptorStorage {
  Descriptor descriptor;
  const void* addendum;
};

template <class T>
T& as(const char* element) {
  return *reinterpret_cast<T*>(const_cast<char*>(element));
}

// For logical values too.
inline int64_t integer_at(const char* element, size_t bytes) {
  return bytes == 1   ? as<int8_t>(element)
         : bytes == 2 ? as<int16_t>(element)
         : bytes == 4 ? as<int32_t>(element)
                      : as<int64_t>(element);
}
inline int64_t integer_at(const Descriptor& array, int64_t number) {
  return integer_at(array.element(number), array.element_bytes);
}
inline void set_integer(char* element, size_t bytes, int64_t value) {
  for (size_t at = 0; at < bytes; ++at) element[at] = static_cast<char>(value >> min<size_t>(8 * at, 63));
}

// A shorter string is padded with blanks.
inline void copy_element(char* to, size_t to_bytes, const char* from, size_t from_bytes) {
  if (to_bytes == from_bytes &&
      (to_bytes | reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % 4 == 0) {
    for (size_t at = 0; at < to_bytes; at += 4) as<uint32_t>(to + at) = as<uint32_t>(from + at);
    return;
  }
  for (size_t at = 0; at < to_bytes; ++at) to[at] = at < from_bytes ? from[at] : ' ';
}

inline void copy_elements(const Descriptor& to, const Descriptor& from) {
  for (int64_t number = 0, count = to.size(); number < count; ++number)
    copy_element(to.element(number), to.element_bytes, from.element(number), from.element_bytes);
}

// Sets the strides of an array whose extents are set, and returns its size in bytes.
inline size_t lay_out(Descriptor& array) {
  int64_t stride = static_cast<int64_t>(array.element_bytes);
  for (int axis = 0; axis < array.rank; stride *= array.axes[axis++].extent)
    array.axes[axis].stride_bytes = stride;
  return max<size_t>(stride, 1);
}
inline void allocate(Descriptor& array) {
  array.base = static_cast<char*>(allocate_for_runtime(lay_out(array), "a Fortran array"));
}

// Only for a descriptor that has an addendum.
inline const void*& type_description(const Descriptor& array) {
  return as<const void*>(reinterpret_cast<const char*>(&array) + offsetof(Descriptor, axes) +
                         array.rank * sizeof(Descriptor::Axis));
}
inline bool is_derived(const Descriptor& array) {
  return array.type == FortranType::derived && (array.extra & Descriptor::has_addendum) != 0;
}

// Begins the result of an intrinsic function, which has the elements' type of `model`. Its extents are left.
inline void begin_result(Descriptor& result, const Descriptor& model, int rank) {
  __builtin_memcpy(&result, &model, offsetof(Descriptor, axes));
  result.rank = rank;
  result.attribute = Descriptor::allocatable;
  if (is_derived(model)) type_description(result) = type_description(model);
  for (int axis = 0; axis < rank; ++axis)
    result.axes[axis] = {1, axis < model.rank ? model.axes[axis].extent : 0, 0};
}

inline void begin_integer_result(Descriptor& result, int kind, int rank) {
  result.element_bytes = kind;
  result.version = Descriptor::current_version;
  result.rank = rank;
  result.type = static_cast<FortranType>(static_cast<int>(FortranType::integer1) + __builtin_ctz(kind));
  result.attribute = Descriptor::allocatable;
  result.extra = 0;
}

// These do nothing unless the array has a derived type.
void initialise_components(const Descriptor& array);
void release_components(const Descriptor& array);
// Gives a bytewise copy allocatable components of its own.
void separate_components(const Descriptor& array);

}  // namespace slipway::device
