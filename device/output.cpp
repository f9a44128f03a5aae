// Printing, assertions and the other ways in which C and C++ code reports trouble.
#include <stdarg.h>

#include "device/state.h"

using namespace slipway;
using namespace slipway::device;
using protocol::FaultKind;

// Weak, so that a program's own definition wins.
#define SLIPWAY_LIBRARY [[gnu::weak]]

extern "C" {

SLIPWAY_LIBRARY int printf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int result = target::print(format, arguments);
  va_end(arguments);
  return result;
}

SLIPWAY_LIBRARY int puts(const char* text) { return target::print("%s\n", static_cast<void*>(&text)); }
SLIPWAY_LIBRARY int putchar(int letter) {
  target::print("%c", &letter);
  return letter;
}

[[noreturn]] SLIPWAY_LIBRARY void __assert_fail(const char* condition, const char* file, unsigned line,
                                                const char*) {
  fault(FaultKind::assertion, condition, 0, file, line);
}
[[noreturn]] SLIPWAY_LIBRARY void abort() { fault(FaultKind::abort, "abort() was called"); }
[[noreturn]] SLIPWAY_LIBRARY void exit(int) {
  fault(FaultKind::abort, "exit() was called in a target region");
}
[[noreturn]] SLIPWAY_LIBRARY void __cxa_pure_virtual() {
  fault(FaultKind::abort, "a pure virtual function was called");
}

void __kmpc_error(Ident*, int32_t severity, const char* message) {
  constexpr int32_t fatal = 2;
  if (message == nullptr) message = "(no message)";
  if (severity == fatal) fault(FaultKind::error_directive, message);
  target::print("slipway: warning: reached an error directive: %s\n", static_cast<void*>(&message));
}

}  // extern "C"

// libstdc++ calls this from its headers' own checks, which are on at -O0.
namespace std {  // NOLINT(cert-dcl58-cpp)
[[noreturn]] SLIPWAY_LIBRARY void __glibcxx_assert_fail(const char* file, int line, const char*,
                                                        const char* condition) noexcept {
  fault(FaultKind::assertion, condition, 0, file, line);
}
}  // namespace std
