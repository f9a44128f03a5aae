#include "abi/flang.h"

#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "launch/fortran_output.h"
#include "protocol/fortran.h"

namespace slipway::abi {
namespace {

using mapping::Strides;
using protocol::fortran::Section;

// A construct may read its items late, or never, so each layout is kept for good, once.
class Layouts {
 public:
  static Layouts& get() {
    static auto* layouts = new Layouts;
    return *layouts;
  }

  std::uint64_t number_of(const Strides& strides) {
    std::vector<std::size_t> key{strides.element_bytes};
    for (const Strides::Axis& axis : strides.axes) key.insert(key.end(), {axis.count, axis.stride_bytes});
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = numbers_.try_emplace(std::move(key), layouts_.size());
    if (is_new) layouts_.push_back(strides);
    return entry->second;
  }

  const Strides* find(std::uint64_t number) {
    const std::scoped_lock lock(mutex_);
    return number < layouts_.size() ? &layouts_[number] : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::vector<std::size_t>, std::uint64_t> numbers_;
  std::deque<Strides> layouts_;
};

void locate(const protocol::fortran::Descriptor& array, const std::int64_t* bounds, Section& section) {
  Strides strides{array.element_bytes};
  std::size_t dense_bytes = array.element_bytes;
  for (int axis = array.rank - 1; axis >= 0; --axis) {
    const std::int64_t step = array.axes[axis].stride_bytes;
    const std::int64_t first = bounds != nullptr ? bounds[2 * axis] : 0;
    const std::int64_t last = bounds != nullptr ? bounds[2 * axis + 1] : array.axes[axis].extent - 1;
    if (last < first) {
      section.begin = array.base;
      return;
    }
    section.begin += (step < 0 ? last : first) * step;
    const auto count = static_cast<std::size_t>(last - first + 1);
    dense_bytes *= count;
    if (count > 1) strides.axes.push_back({count, static_cast<std::size_t>(std::abs(step))});
  }
  section.span_bytes = strides.span_bytes();
  section.item_size = section.span_bytes == dense_bytes
                          ? dense_bytes
                          : Section::first_strided_size + Layouts::get().number_of(strides);
}

}  // namespace

void find_strides(mapping::MapItem& item) {
  item.strides = Layouts::get().find(item.bytes - Section::first_strided_size);
  if (item.strides != nullptr) item.bytes = item.strides->span_bytes();
}

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {

// Only as much of the result exists as holds a descriptor of `bytes`.
void __tgt_slipway_locate(const protocol::fortran::Descriptor* array, const std::int64_t* bounds,
                          std::size_t bytes, Section* section) {
  std::memset(section, 0, offsetof(Section, array) + bytes);
  if (array == nullptr) return;
  std::memcpy(&section->array, array, std::min(bytes, array->own_bytes()));
  section->begin = array->base;
  if (array->base != nullptr) locate(*array, bounds, *section);
}

void __tgt_slipway_fortran_output(const launch::FortranOutput* functions) { launch::print_with(*functions); }

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

}  // namespace slipway::abi
