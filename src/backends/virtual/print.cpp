#include "backends/virtual/print.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "support/sizes.h"

namespace slipway::virtual_gpu {
namespace {

class Printer {
 public:
  Printer(const std::byte* arguments, std::size_t largest_alignment,
          const std::function<void(const void*, std::size_t)>& check)
      : arguments_(arguments), largest_alignment_(largest_alignment), check_(check) {}

  std::string read_string(const char* start, std::size_t most = SIZE_MAX) const {
    std::string text;
    for (; text.size() < most && (check_(start, 1), *start != 0); ++start) text += *start;
    return text;
  }

  // `specification` runs from the percent sign to the conversion letter.
  std::string convert(std::string specification) {
    for (std::size_t star = 0; (star = specification.find('*')) != std::string::npos;)
      specification.replace(star, 1, std::to_string(next<int>()));
    const char letter = specification.back();
    if (letter == '%') return "%";
    if (std::strchr("aAeEfFgG", letter) != nullptr) {
      std::erase(specification, 'L');
      return host_format(specification, next<double>());
    }
    if (letter == 'p') return host_format(specification, next<void*>());
    if (letter == 's') {
      const std::size_t point = specification.find('.');
      const char* text = next<const char*>();
      const std::size_t most =
          point == std::string::npos ? SIZE_MAX : std::strtoul(&specification[point + 1], nullptr, 10);
      return host_format(specification, text != nullptr ? read_string(text, most).c_str() : "(null)");
    }
    if (std::strchr("diouxXc", letter) == nullptr) return specification;
    if (specification.find_first_of("ljzt") != std::string::npos)
      return host_format(specification, next<long>());
    return host_format(specification, next<int>());
  }

 private:
  template <class T>
  T next() {
    offset_ = round_up(offset_, std::min(sizeof(T), largest_alignment_));
    check_(arguments_ + offset_, sizeof(T));
    T value;
    std::memcpy(static_cast<void*>(&value), arguments_ + offset_, sizeof(T));
    offset_ += sizeof(T);
    return value;
  }

  template <class T>
  static std::string host_format(const std::string& specification, T value) {
    std::string text(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), '\0');
    std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
    return text;
  }

  const std::byte* arguments_;
  std::size_t offset_ = 0;
  std::size_t largest_alignment_;
  const std::function<void(const void*, std::size_t)>& check_;
};

}  // namespace

std::string format_output(const char* format, const std::byte* arguments, std::size_t largest_alignment,
                          const std::function<void(const void*, std::size_t)>& check) {
  Printer printer(arguments, largest_alignment, check);
  const std::string pattern = printer.read_string(format);
  std::string output;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::size_t letter =
        pattern[at] == '%' ? pattern.find_first_not_of("-+ #0123456789.*hlLjzt", at + 1) : std::string::npos;
    if (letter == std::string::npos) {
      output += pattern[at];
      continue;
    }
    output += printer.convert(pattern.substr(at, letter - at + 1));
    at = letter;
  }
  return output;
}

}  // namespace slipway::virtual_gpu
