// A compiler's command line, as Clang's own option table reads it.
#pragma once

#include <clang/Options/Options.h>

#include <span>
#include <string>
#include <vector>

namespace slipway::driver {

using Words = std::vector<std::string>;
using namespace clang::options;  // NOLINT(*-using-namespace): the options' names all start with OPT_.

enum class Language : std::uint8_t { c, cxx, fortran };

struct Option {
  ID id;  // Of the option that it is an alias for, if it is one.
  Words values;
  Words words;  // As it was written.

  [[nodiscard]] std::string value() const { return values.empty() ? "" : values.back(); }
};

class CommandLine {
 public:
  // Response files are expanded.
  CommandLine(std::span<char*> arguments, Language language);

  [[nodiscard]] bool has(std::initializer_list<ID> ids) const;
  // The last one's, or empty.
  [[nodiscard]] std::string value_of(ID id) const;
  // Both remove what they find. The second is for options that Clang does not know.
  std::vector<Option> take(std::initializer_list<ID> ids);
  std::string take_last_of(std::initializer_list<std::string_view> spellings);
  [[nodiscard]] Words words() const;

  std::vector<Option> options;
};

}  // namespace slipway::driver
