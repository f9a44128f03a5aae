// What Flang's plugin, the host library and the device runtime share about Fortran.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace slipway::protocol::fortran {

// Flang's codes for the types that we tell apart.
enum class Type : int8_t {
  integer1 = 7,
  integer2 = 8,
  integer4 = 9,
  integer8 = 10,
  logical2 = 13,
  logical4 = 14,
  logical8 = 15,
  real4 = 27,
  real8 = 28,
  complex4 = 34,
  complex8 = 35,
  logical1 = 39,
  character = 40,
  derived = 42,
};

// The descriptor of ISO_Fortran_binding.h. Only the first `rank` axes exist, so it is never copied whole. The
// address of a derived type's description may follow them.
struct Descriptor {
  struct Axis {
    int64_t lower, extent, stride_bytes;
  };
  static constexpr int32_t current_version = 20240719;
  static constexpr uint8_t pointer = 1, allocatable = 2;
  static constexpr uint8_t has_addendum = 1;
  static constexpr int most_axes = 15;

  char* base;
  size_t element_bytes;
  int32_t version;
  uint8_t rank;
  Type type;
  uint8_t attribute;
  uint8_t extra;
  Axis axes[most_axes];

  [[nodiscard]] constexpr size_t own_bytes() const {
    return offsetof(Descriptor, axes) + rank * sizeof(Axis) +
           ((extra & has_addendum) != 0 ? sizeof(void*) : 0);
  }

  [[nodiscard]] constexpr int64_t size() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= axes[axis].extent > 0 ? axes[axis].extent : 0;
    return count;
  }

  // In array element order. A scalar is its own every element.
  [[nodiscard]] constexpr char* element(int64_t number) const {
    char* address = base;
    for (int axis = 0; axis < rank; number /= axes[axis++].extent) {
      if (axis + 1 == rank) return address + number * axes[axis].stride_bytes;
      address += number % axes[axis].extent * axes[axis].stride_bytes;
    }
    return address;
  }
};

// Where a section of an array lies. All is zero for one that is absent.
struct Section {
  // The sizes from here up, as unsigned numbers, stand for strides that the host library has noted.
  static constexpr uint64_t first_strided_size = uint64_t{1} << 63;

  char* begin;
  uint64_t span_bytes;
  uint64_t item_size;  // For its map item.
  Descriptor array;
};

// void (const Descriptor* array, const int64_t* bounds, size_t descriptor_bytes, Section* result). `bounds`
// is null, or holds the first and last index of each axis, counted from zero.
inline constexpr char locate_function[] = "__tgt_slipway_locate";

// void (int32_t team_schedule, int64_t team_chunk, int32_t schedule, int64_t chunk, int32_t waits). It stands
// before a loop until the repair plugin has read it. A schedule of zero leaves the choice open.
inline constexpr char schedule_marker[] = "__slipway_next_loop";

// void (void*). It stands in a kernel that must be generic.
inline constexpr char sequential_marker[] = "__slipway_sequential_code";

enum class Fold : int32_t {
  add,
  multiply,
  max,
  min,
  all,
  any,
  equivalence,
  difference,
  bit_and,
  bit_or,
  bit_xor
};
// void (const Descriptor* shared, const Descriptor* own, Fold).
inline constexpr char fold_function[] = "__slipway_fold_array";
// As _FortranAAssign, for a derived type that is only its bytes.
inline constexpr char plain_assignment_function[] = "__slipway_assign_bytes";

// A kernel's output statement is a message of these, each followed by its bytes.
struct OutputStep {
  enum class Kind : uint8_t { list, formatted, flush, advance, item };

  Kind kind;
  Type type;
  int32_t unit;
  uint64_t bytes;
  uint64_t element_bytes;
};

// The parts of Flang's runtime with which the host prints for a kernel. A program that may need them passes
// their addresses, in this order, when it starts.
inline constexpr const char* output_functions[] = {"_FortranAioBeginExternalListOutput",
                                                   "_FortranAioBeginExternalFormattedOutput",
                                                   "_FortranAioBeginFlush",
                                                   "_FortranAioSetAdvance",
                                                   "_FortranAioOutputDescriptor",
                                                   "_FortranAioEndIoStatement"};
inline constexpr char output_registration_function[] = "__tgt_slipway_fortran_output";

}  // namespace slipway::protocol::fortran
