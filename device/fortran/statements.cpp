// Output statements, which the host carries out, and `stop`.
#include "device/channel.h"
#include "device/fortran/descriptor.h"

using namespace slipway;
using namespace slipway::device;
using protocol::fortran::OutputStep;
using Kind = OutputStep::Kind;

namespace {

// Flang takes it for a pointer.
struct Statement;

uint64_t message_of(const Statement* statement) { return reinterpret_cast<uint64_t>(statement); }

bool add(Statement* statement, OutputStep step, const void* contents = nullptr) {
  send(message_of(statement), &step, sizeof step);
  send(message_of(statement), contents, step.bytes);
  return true;
}

Statement* begin(Kind kind, int unit, const char* format = nullptr, size_t length = 0) {
  auto* statement = reinterpret_cast<Statement*>(begin_message());
  add(statement, {.kind = kind, .type = {}, .unit = unit, .bytes = length, .element_bytes = 1}, format);
  return statement;
}

template <class T>
bool add_item(Statement* statement, FortranType type, const T& value) {
  return add(
      statement,
      {.kind = Kind::item, .type = type, .unit = 0, .bytes = sizeof value, .element_bytes = sizeof value},
      &value);
}

bool add_text(Statement* statement, Kind kind, const char* text, size_t length) {
  return add(
      statement,
      {.kind = kind, .type = FortranType::character, .unit = 0, .bytes = length, .element_bytes = length},
      text);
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

Statement* _FortranAioBeginExternalListOutput(int unit, const char*, int) { return begin(Kind::list, unit); }
Statement* _FortranAioBeginFlush(int unit, const char*, int) { return begin(Kind::flush, unit); }
Statement* _FortranAioBeginExternalFormattedOutput(const char* format, size_t length,
                                                   const Descriptor* pieces, int unit, const char*, int) {
  return pieces != nullptr
             ? begin(Kind::formatted, unit, pieces->base, pieces->size() * pieces->element_bytes)
             : begin(Kind::formatted, unit, format, length);
}
bool _FortranAioSetAdvance(Statement* statement, const char* text, size_t length) {
  return add_text(statement, Kind::advance, text, length);
}
int _FortranAioEndIoStatement(Statement* statement) {
  end_message(message_of(statement));
  return 0;
}

bool _FortranAioOutputInteger8(Statement* statement, int8_t value) {
  return add_item(statement, FortranType::integer1, value);
}
bool _FortranAioOutputInteger16(Statement* statement, int16_t value) {
  return add_item(statement, FortranType::integer2, value);
}
bool _FortranAioOutputInteger32(Statement* statement, int32_t value) {
  return add_item(statement, FortranType::integer4, value);
}
bool _FortranAioOutputInteger64(Statement* statement, int64_t value) {
  return add_item(statement, FortranType::integer8, value);
}
bool _FortranAioOutputReal32(Statement* statement, float value) {
  return add_item(statement, FortranType::real4, value);
}
bool _FortranAioOutputReal64(Statement* statement, double value) {
  return add_item(statement, FortranType::real8, value);
}
bool _FortranAioOutputComplex32(Statement* statement, float real, float imaginary) {
  const float parts[]{real, imaginary};
  return add_item(statement, FortranType::complex4, parts);
}
bool _FortranAioOutputComplex64(Statement* statement, double real, double imaginary) {
  const double parts[]{real, imaginary};
  return add_item(statement, FortranType::complex8, parts);
}
bool _FortranAioOutputLogical(Statement* statement, bool value) {
  return add_item(statement, FortranType::logical1, value);
}
bool _FortranAioOutputAscii(Statement* statement, const char* text, size_t length) {
  return add_text(statement, Kind::item, text, length);
}

bool _FortranAioOutputDescriptor(Statement* statement, const Descriptor& array) {
  const OutputStep step{.kind = Kind::item,
                        .type = array.type,
                        .unit = 0,
                        .bytes = array.size() * array.element_bytes,
                        .element_bytes = array.element_bytes};
  send(message_of(statement), &step, sizeof step);
  for (int64_t number = 0; number < array.size(); ++number)
    send(message_of(statement), array.element(number), array.element_bytes);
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
[[noreturn]] void _FortranAReportFatalUserError(const char* text, const char*, int) {
  fault(protocol::FaultKind::abort, text);
}

}  // extern "C"
