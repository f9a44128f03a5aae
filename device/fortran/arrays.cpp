// The intrinsic functions of arrays that Flang does not turn into loops.
#include "device/fortran/descriptor.h"

using namespace slipway;
using namespace slipway::device;

extern "C" int _FortranACharacterCompareScalar1(const char*, const char*, size_t, size_t);

namespace {

void copy_one(const Descriptor& to, int64_t number, const char* from) {
  copy_element(to.element(number), to.element_bytes, from, to.element_bytes);
}

bool is_chosen(const Descriptor* mask, int64_t number) {
  return mask == nullptr || integer_at(*mask, number) != 0;
}

// The elements of an array along one axis, for each place in the other axes.
struct Lines {
  Lines(const Descriptor& array, int dimension) : length(array.axes[dimension - 1].extent) {
    for (int axis = 0; axis < dimension - 1; ++axis) step *= array.axes[axis].extent;
  }
  [[nodiscard]] int64_t number(int64_t line, int64_t place) const {
    return (line / step * length + place) * step + line % step;
  }

  int64_t length;
  int64_t step = 1;
};

void give_shape_without(Descriptor& result, const Descriptor& array, int dimension) {
  for (int axis = 0; axis < result.rank; ++axis)
    result.axes[axis] = {1, array.axes[axis + (axis >= dimension - 1)].extent, 0};
  allocate(result);
}

double real_at(const Descriptor& array, int64_t number) {
  const char* element = array.element(number);
  return array.type == FortranType::real4 || array.type == FortranType::complex4 ? as<float>(element)
         : array.type == FortranType::real8 || array.type == FortranType::complex8
             ? as<double>(element)
             : static_cast<double>(integer_at(array, number));
}
double imaginary_at(const Descriptor& array, int64_t number) {
  const char* element = array.element(number);
  return array.type == FortranType::complex4   ? as<float>(element + 4)
         : array.type == FortranType::complex8 ? as<double>(element + 8)
                                               : 0;
}

bool is_equal(const Descriptor& array, int64_t number, const Descriptor& value) {
  const auto is_integer = [](const Descriptor& each) { return each.type <= FortranType::integer8; };
  if (array.type == FortranType::character)
    return _FortranACharacterCompareScalar1(array.element(number), value.base, array.element_bytes,
                                            value.element_bytes) == 0;
  if (array.type == FortranType::logical1 ||
      (array.type >= FortranType::logical2 && array.type <= FortranType::logical8))
    return (integer_at(array, number) != 0) == (integer_at(value, 0) != 0);
  if (is_integer(array) && is_integer(value)) return integer_at(array, number) == integer_at(value, 0);
  return real_at(array, number) == real_at(value, 0) && imaginary_at(array, number) == imaginary_at(value, 0);
}

// Counted from one; zero if there is none.
template <class Holds>
int64_t find(int64_t count, bool from_end, Holds holds) {
  for (int64_t tried = 0; tried < count; ++tried)
    if (const int64_t place = from_end ? count - 1 - tried : tried; holds(place)) return place + 1;
  return 0;
}

template <class Number>
double norm(const Descriptor& array, int64_t count, Number number) {
  double largest = 0;
  double sum = 0;
  for (int64_t place = 0; place < count; ++place)
    largest = max(__builtin_fabs(real_at(array, number(place))), largest);
  const double scale = largest > 0 && largest < __builtin_inf() ? largest : 1;
  for (int64_t place = 0; place < count; ++place) {
    const double scaled = real_at(array, number(place)) / scale;
    sum += scaled * scaled;
  }
  return scale * __builtin_sqrt(sum);
}
double norm(const Descriptor& array) {
  return norm(array, array.size(), [](int64_t place) { return place; });
}

void transfer(Descriptor& result, const Descriptor& source, const Descriptor& mold, int rank,
              int64_t extent) {
  begin_result(result, mold, rank);
  if (rank > 0) result.axes[0].extent = extent;
  allocate(result);
  const size_t bytes =
      min<size_t>(source.size() * source.element_bytes, result.size() * result.element_bytes);
  for (size_t at = 0; at < bytes; ++at)
    result.base[at] = source.element(at / source.element_bytes)[at % source.element_bytes];
}

}  // namespace

extern "C" {

void _FortranASpread(Descriptor& result, const Descriptor& source, int dimension, int64_t copies, const char*,
                     int) {
  begin_result(result, source, source.rank + 1);
  for (int axis = dimension - 1; axis < result.rank; ++axis)
    result.axes[axis].extent = axis == dimension - 1 ? max<int64_t>(copies, 0) : source.axes[axis - 1].extent;
  allocate(result);
  const Lines lines(result, dimension);
  for (int64_t line = 0; line < source.size(); ++line)
    for (int64_t place = 0; place < lines.length; ++place)
      copy_one(result, lines.number(line, place), source.element(line));
}

void _FortranAPack(Descriptor& result, const Descriptor& source, const Descriptor& mask,
                   const Descriptor* rest, const char*, int) {
  int64_t count = 0;
  for (int64_t number = 0; number < source.size(); ++number) count += is_chosen(&mask, number);
  begin_result(result, source, 1);
  result.axes[0].extent = rest != nullptr ? rest->size() : count;
  allocate(result);
  count = 0;
  for (int64_t number = 0; number < source.size() && count < result.size(); ++number)
    if (is_chosen(&mask, number)) copy_one(result, count++, source.element(number));
  for (; count < result.size(); ++count) copy_one(result, count, rest->element(count));
}

void _FortranAUnpack(Descriptor& result, const Descriptor& values, const Descriptor& mask,
                     const Descriptor& field, const char*, int) {
  begin_result(result, values, mask.rank);
  for (int axis = 0; axis < mask.rank; ++axis) result.axes[axis].extent = mask.axes[axis].extent;
  allocate(result);
  for (int64_t number = 0, taken = 0; number < result.size(); ++number)
    copy_one(result, number, is_chosen(&mask, number) ? values.element(taken++) : field.element(number));
}

void _FortranAReshape(Descriptor& result, const Descriptor& source, const Descriptor& shape,
                      const Descriptor* pad, const Descriptor* order, const char*, int) {
  begin_result(result, source, static_cast<int>(shape.size()));
  for (int axis = 0; axis < result.rank; ++axis) result.axes[axis].extent = integer_at(shape, axis);
  allocate(result);
  for (int64_t number = 0; number < result.size(); ++number) {
    char* element = result.base;
    for (int64_t turn = 0, rest = number; turn < result.rank; ++turn) {
      const Descriptor::Axis& axis = result.axes[order != nullptr ? integer_at(*order, turn) - 1 : turn];
      element += rest % axis.extent * axis.stride_bytes;
      rest /= axis.extent;
    }
    const int64_t beyond = number - source.size();
    copy_element(element, result.element_bytes,
                 beyond < 0 ? source.element(number) : pad->element(beyond % pad->size()),
                 result.element_bytes);
  }
}

void _FortranATransfer(Descriptor& result, const Descriptor& source, const Descriptor& mold, const char*,
                       int) {
  transfer(result, source, mold, mold.rank > 0,
           divide_up(source.size() * source.element_bytes, max<size_t>(mold.element_bytes, 1)));
}
void _FortranATransferSize(Descriptor& result, const Descriptor& source, const Descriptor& mold, const char*,
                           int, int64_t size) {
  transfer(result, source, mold, 1, size);
}

void _FortranAFindloc(Descriptor& result, const Descriptor& array, const Descriptor& value, int kind,
                      const char*, int, const Descriptor* mask, bool from_end) {
  begin_integer_result(result, kind, 1);
  result.axes[0] = {1, array.rank, 0};
  allocate(result);
  const int64_t found = find(array.size(), from_end, [&](int64_t number) {
    return is_chosen(mask, number) && is_equal(array, number, value);
  });
  for (int64_t axis = 0, rest = found - 1; axis < array.rank; ++axis) {
    set_integer(result.element(axis), kind, found > 0 ? rest % array.axes[axis].extent + 1 : 0);
    if (found > 0) rest /= array.axes[axis].extent;
  }
}

void _FortranAFindlocDim(Descriptor& result, const Descriptor& array, const Descriptor& value, int kind,
                         int dimension, const char*, int, const Descriptor* mask, bool from_end) {
  begin_integer_result(result, kind, array.rank - 1);
  give_shape_without(result, array, dimension);
  const Lines lines(array, dimension);
  for (int64_t line = 0; line < result.size(); ++line)
    set_integer(result.element(line), kind, find(lines.length, from_end, [&](int64_t place) {
                  return is_chosen(mask, lines.number(line, place)) &&
                         is_equal(array, lines.number(line, place), value);
                }));
}

bool _FortranAParity(const Descriptor& mask, const char*, int, int) {
  bool is_odd = false;
  for (int64_t number = 0; number < mask.size(); ++number) is_odd ^= is_chosen(&mask, number);
  return is_odd;
}

float _FortranANorm2_4(const Descriptor& array, const char*, int, int) {
  return static_cast<float>(norm(array));
}
double _FortranANorm2_8(const Descriptor& array, const char*, int, int) { return norm(array); }
void _FortranANorm2Dim(Descriptor& result, const Descriptor& array, int dimension, const char*, int) {
  begin_result(result, array, array.rank - 1);
  give_shape_without(result, array, dimension);
  const Lines lines(array, dimension);
  for (int64_t line = 0; line < result.size(); ++line) {
    const double length = norm(array, lines.length, [&](int64_t place) { return lines.number(line, place); });
    if (result.type == FortranType::real4)
      as<float>(result.element(line)) = static_cast<float>(length);
    else
      as<double>(result.element(line)) = length;
  }
}

int64_t _FortranASize(const Descriptor& array, const char*, int) { return array.size(); }
int64_t _FortranASizeDim(const Descriptor& array, int dimension, const char*, int) {
  return array.axes[dimension - 1].extent;
}
int64_t _FortranALboundDim(const Descriptor& array, int dimension, const char*, int) {
  return array.axes[dimension - 1].lower;
}
void _FortranAUbound(char* result, const Descriptor& array, int kind, const char*, int) {
  for (int axis = 0; axis < array.rank; ++axis)
    set_integer(result + axis * kind, kind, array.axes[axis].lower + array.axes[axis].extent - 1);
}

}  // extern "C"
