// `print *`, `stop` and `error stop`.
#include "device/fortran/descriptor.h"
#include "device/heap.h"

using namespace slipway;
using namespace slipway::device;

namespace {

// Gathers a statement's items into one call of printf, so that the lines of different threads do not mix.
class Line {
 public:
  template <class Number>
  bool add(const char* conversion, Number value) {
    static_assert(sizeof value == sizeof values_[0]);
    make_room(16, 1);
    while (*conversion != 0) format_[length_++] = *conversion++;
    values_[count_++] = __builtin_bit_cast(uint64_t, value);
    follows_text_ = false;
    return true;
  }

  bool add_real(double value, size_t bytes) { return add(bytes == 4 ? " %.9g" : " %.17g", value); }
  bool add_logical(bool value) { return add(value ? " T%.0ld" : " F%.0ld", int64_t{0}); }
  bool add_complex(double real, double imaginary, size_t bytes) {
    return add(bytes == 4 ? " (%.9g" : " (%.17g", real) && add(bytes == 4 ? ",%.9g)" : ",%.17g)", imaginary);
  }

  bool add_text(const char* text, size_t length) {
    if (!follows_text_) add_letter(' ');
    for (size_t at = 0; at < length; ++at) add_letter(text[at]);
    return follows_text_ = true;
  }

  void end() {
    add_letter('\n');
    print();
  }

 private:
  void add_letter(char letter) {
    make_room(2, 0);
    if (letter == '%') format_[length_++] = '%';
    format_[length_++] = letter;
  }
  void make_room(size_t letters, size_t values) {
    if (length_ + letters >= sizeof format_ || count_ + values > sizeof values_ / sizeof values_[0]) print();
  }
  void print() {
    format_[length_] = 0;
    target::print(format_, values_);
    length_ = count_ = 0;
  }

  uint64_t values_[32];  // CUDA's printf takes no more.
  char format_[700];
  uint32_t length_ = 0;
  uint32_t count_ = 0;
  bool follows_text_ = false;
};

template <class T>
T as(const char* element, int index = 0) {
  return reinterpret_cast<const T*>(element)[index];
}

bool add_element(Line& line, FortranType type, const char* element, size_t bytes) {
  const auto integer = [&]() -> int64_t {
    return bytes == 1   ? as<int8_t>(element)
           : bytes == 2 ? as<int16_t>(element)
           : bytes == 4 ? as<int32_t>(element)
                        : as<int64_t>(element);
  };
  if (type >= FortranType::integer1 && type <= FortranType::integer8) return line.add(" %ld", integer());
  if (type == FortranType::logical1 || (type >= FortranType::logical2 && type <= FortranType::logical8))
    return line.add_logical(integer() != 0);
  if (type == FortranType::real4) return line.add_real(as<float>(element), 4);
  if (type == FortranType::real8) return line.add_real(as<double>(element), 8);
  if (type == FortranType::complex4) return line.add_complex(as<float>(element), as<float>(element, 1), 4);
  if (type == FortranType::complex8) return line.add_complex(as<double>(element), as<double>(element, 1), 8);
  if (type == FortranType::character) return line.add_text(element, bytes);
  fault(protocol::FaultKind::unsupported, "printing a value of this type");
}

[[noreturn]] void stop(bool is_error, const char* text, size_t length) {
  char message[96];
  size_t used = 0;
  for (const char* word = is_error ? "ERROR STOP " : "STOP "; *word != 0;) message[used++] = *word++;
  for (size_t at = 0; at < length && used + 1 < sizeof message; ++at) message[used++] = text[at];
  message[used] = 0;
  fault(protocol::FaultKind::abort, message);
}

}  // namespace

extern "C" {

Line* _FortranAioBeginExternalListOutput(int unit, const char*, int) {
  if (unit != 6 && unit != 0)
    fault(protocol::FaultKind::unsupported, "writing to a unit other than standard output or error");
  auto* line = static_cast<Line*>(allocate_for_runtime(sizeof(Line), "a print statement"));
  *line = {};
  return line;
}
int _FortranAioEndIoStatement(Line* line) {
  line->end();
  free_for_runtime(line);
  return 0;
}

bool _FortranAioOutputInteger8(Line* line, int8_t value) { return line->add(" %ld", int64_t{value}); }
bool _FortranAioOutputInteger16(Line* line, int16_t value) { return line->add(" %ld", int64_t{value}); }
bool _FortranAioOutputInteger32(Line* line, int32_t value) { return line->add(" %ld", int64_t{value}); }
bool _FortranAioOutputInteger64(Line* line, int64_t value) { return line->add(" %ld", value); }
bool _FortranAioOutputReal32(Line* line, float value) { return line->add_real(value, 4); }
bool _FortranAioOutputReal64(Line* line, double value) { return line->add_real(value, 8); }
bool _FortranAioOutputComplex32(Line* line, float real, float imaginary) {
  return line->add_complex(real, imaginary, 4);
}
bool _FortranAioOutputComplex64(Line* line, double real, double imaginary) {
  return line->add_complex(real, imaginary, 8);
}
bool _FortranAioOutputLogical(Line* line, bool value) { return line->add_logical(value); }
bool _FortranAioOutputAscii(Line* line, const char* text, size_t length) {
  return line->add_text(text, length);
}
bool _FortranAioOutputDescriptor(Line* line, const Descriptor& array) {
  for (int64_t number = 0; number < array.size(); ++number)
    add_element(*line, array.type, array.element(number), array.element_bytes);
  return true;
}

[[noreturn]] void _FortranAStopStatementText(const char* text, size_t length, bool is_error, bool) {
  stop(is_error, text, length);
}
[[noreturn]] void _FortranAStopStatement(int code, bool is_error, bool) {
  char digits[12];
  size_t first = sizeof digits;
  for (int64_t rest = code < 0 ? -int64_t{code} : code; rest > 0; rest /= 10)
    digits[--first] = static_cast<char>('0' + rest % 10);
  if (code < 0) digits[--first] = '-';
  stop(is_error, digits + first, sizeof digits - first);
}

}  // extern "C"
