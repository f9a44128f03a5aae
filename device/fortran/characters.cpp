// The intrinsic functions of strings of the default kind.
#include "device/fortran/descriptor.h"

using namespace slipway;
using namespace slipway::device;

namespace {

size_t trimmed_length(const char* text, size_t length) {
  while (length > 0 && text[length - 1] == ' ') --length;
  return length;
}

// Counted from one; zero if there is none.
template <class Holds>
size_t find(size_t places, bool from_end, Holds holds) {
  for (size_t tried = 0; tried < places; ++tried)
    if (const size_t place = from_end ? places - 1 - tried : tried; holds(place)) return place + 1;
  return 0;
}

bool is_in(char letter, const char* set, size_t count) {
  return find(count, false, [&](size_t place) { return set[place] == letter; }) > 0;
}

void begin_string(Descriptor& result, const Descriptor& model, size_t length) {
  begin_result(result, model, model.rank);
  result.element_bytes = length;
  allocate(result);
}

template <class Shift>
void adjust(Descriptor& result, const Descriptor& strings, Shift shift_of) {
  const size_t length = strings.element_bytes;
  begin_string(result, strings, length);
  for (int64_t number = 0; number < strings.size(); ++number) {
    const char* text = strings.element(number);
    const size_t shift = shift_of(text, length);
    for (size_t at = 0; at < length; ++at) result.element(number)[at] = text[(at + shift) % length];
  }
}

}  // namespace

extern "C" {

int _FortranACharacterCompareScalar1(const char* left, const char* right, size_t left_length,
                                     size_t right_length) {
  for (size_t at = 0; at < max(left_length, right_length); ++at) {
    const unsigned char a = at < left_length ? left[at] : ' ';
    const unsigned char b = at < right_length ? right[at] : ' ';
    if (a != b) return a < b ? -1 : 1;
  }
  return 0;
}

size_t _FortranAIndex1(const char* text, size_t length, const char* part, size_t part_length, bool from_end) {
  return find(length < part_length ? 0 : length - part_length + 1, from_end, [&](size_t place) {
    return _FortranACharacterCompareScalar1(text + place, part, part_length, part_length) == 0;
  });
}
size_t _FortranAScan1(const char* text, size_t length, const char* set, size_t count, bool from_end) {
  return find(length, from_end, [&](size_t place) { return is_in(text[place], set, count); });
}
size_t _FortranAVerify1(const char* text, size_t length, const char* set, size_t count, bool from_end) {
  return find(length, from_end, [&](size_t place) { return !is_in(text[place], set, count); });
}

void _FortranATrim(Descriptor& result, const Descriptor& text, const char*, int) {
  begin_string(result, text, trimmed_length(text.base, text.element_bytes));
  copy_elements(result, text);
}

void _FortranARepeat(Descriptor& result, const Descriptor& text, int64_t copies, const char*, int) {
  begin_string(result, text, text.element_bytes * max<int64_t>(copies, 0));
  for (size_t at = 0; at < result.element_bytes; ++at) result.base[at] = text.base[at % text.element_bytes];
}

// Each turns the string round, so that the blanks at one end go to the other.
void _FortranAAdjustl(Descriptor& result, const Descriptor& strings, const char*, int) {
  adjust(result, strings, [](const char* text, size_t length) {
    return max<size_t>(_FortranAVerify1(text, length, " ", 1, false), 1) - 1;
  });
}
void _FortranAAdjustr(Descriptor& result, const Descriptor& strings, const char*, int) {
  adjust(result, strings, trimmed_length);
}

}  // extern "C"
