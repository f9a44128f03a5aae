// The C library's functions of strings that compilers and C++ headers call. Each is weak, so that a program's
// own definition wins.
#include "device/state.h"

extern "C" {

[[gnu::weak]] void* memcpy(void* to, const void* from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
[[gnu::weak]] void* memmove(void* to, const void* from, size_t bytes) {
  return __builtin_memmove(to, from, bytes);
}
[[gnu::weak]] void* memset(void* to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

[[gnu::weak]] int memcmp(const void* left, const void* right, size_t bytes) {
  const auto* a = static_cast<const unsigned char*>(left);
  const auto* b = static_cast<const unsigned char*>(right);
  for (size_t at = 0; at < bytes; ++at)
    if (a[at] != b[at]) return a[at] - b[at];
  return 0;
}

[[gnu::weak]] size_t strlen(const char* text) {
  size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}

[[gnu::weak]] int strncmp(const char* a, const char* b, size_t most) {
  size_t at = 0;
  while (at < most && a[at] != 0 && a[at] == b[at]) ++at;
  return at == most ? 0 : static_cast<unsigned char>(a[at]) - static_cast<unsigned char>(b[at]);
}
[[gnu::weak]] int strcmp(const char* a, const char* b) { return strncmp(a, b, SIZE_MAX); }

// The vendors' math libraries leave these out. C lets an implementation ignore the tag.
[[gnu::weak]] double nan(const char* /*tag*/) { return __builtin_nan(""); }
[[gnu::weak]] float nanf(const char* /*tag*/) { return __builtin_nanf(""); }

}  // extern "C"
