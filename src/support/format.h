// std::format, with its machinery compiled once. In each file it would add seconds to the build.
#pragma once

#include <format>
#include <string>

namespace slipway::text {

std::string vformat(std::string_view pattern, std::format_args arguments);

template <class... Arguments>
std::string format(std::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return text::vformat(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace slipway::text
