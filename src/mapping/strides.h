// The layout of an array section whose elements are not all next to each other.
#pragma once

#include <absl/container/inlined_vector.h>

#include <span>

#include "support/address.h"

namespace slipway::mapping {

struct Strides {
  struct Axis {
    std::size_t count;
    std::size_t stride_bytes;

    bool operator==(const Axis&) const = default;
  };

  std::size_t element_bytes = 0;
  absl::InlinedVector<Axis, 4> axes = {};  // Outermost first.

  // From the first element's start to the last one's end.
  [[nodiscard]] std::size_t span_bytes() const {
    std::size_t bytes = element_bytes;
    for (const Axis& axis : axes) {
      if (axis.count == 0) return 0;
      bytes += (axis.count - 1) * axis.stride_bytes;
    }
    return bytes;
  }

  // Calls visit(begin, bytes) for each contiguous run.
  template <class Visit>
  void for_each_run(HostAddress first, Visit visit) const {
    std::span<const Axis> outer = axes;
    std::size_t run_bytes = element_bytes;
    for (; !outer.empty() && outer.back().stride_bytes == run_bytes; outer = outer.first(outer.size() - 1))
      run_bytes *= outer.back().count;
    walk(first, outer, run_bytes, visit);
  }

 private:
  template <class Visit>
  static void walk(HostAddress start, std::span<const Axis> outer, std::size_t run_bytes, Visit& visit) {
    if (outer.empty()) return visit(start, run_bytes);
    for (std::size_t index = 0; index < outer.front().count; ++index)
      walk(start + index * outer.front().stride_bytes, outer.subspan(1), run_bytes, visit);
  }
};

}  // namespace slipway::mapping
