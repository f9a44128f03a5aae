// GCC 16's headers leave a part of std::format to its own libstdc++.so. We must load beside GCC 13's, so this
// has them define it all. The switch exists only once a first header has been read.
#include <version>
#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0  // NOLINT(*-reserved-identifier)

#include "support/format.h"

namespace slipway::text {

std::string vformat(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace slipway::text
