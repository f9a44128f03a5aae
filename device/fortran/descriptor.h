// Flang's description of an array or scalar, which is that of ISO_Fortran_binding.h.
#pragma once

#include "device/state.h"

namespace slipway::device {

// Flang's codes for the types that we tell apart.
enum class FortranType : int8_t {
  integer1 = 7,
  integer8 = 10,
  logical2 = 13,
  logical8 = 15,
  real4 = 27,
  real8 = 28,
  complex4 = 34,
  complex8 = 35,
  logical1 = 39,
  character = 40,
  derived = 42,
};

// Only the first `rank` axes exist, so a descriptor is never copied whole.
struct Descriptor {
  struct Axis {
    int64_t lower, extent, stride_bytes;
  };
  static constexpr uint8_t allocatable = 2;

  char* base;
  size_t element_bytes;
  int32_t version;
  uint8_t rank;
  FortranType type;
  uint8_t attribute;
  uint8_t extra;
  Axis axes[15];

  [[nodiscard]] int64_t size() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= max<int64_t>(axes[axis].extent, 0);
    return count;
  }

  // In array element order. A scalar is its own every element.
  [[nodiscard]] char* element(int64_t number) const {
    char* address = base;
    for (int axis = 0; axis < rank; number /= axes[axis++].extent) {
      if (axis + 1 == rank) return address + number * axes[axis].stride_bytes;
      address += number % axes[axis].extent * axes[axis].stride_bytes;
    }
    return address;
  }
};

}  // namespace slipway::device
