// The one result type, and the one place that ends the program.
#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace slipway {

enum class Errc : std::uint8_t {
  bad_setting,
  bad_argument,
  no_device,        // The machine has no such hardware: an ordinary reason to run on the host.
  unusable_device,  // It has, but the program cannot use it.
  bad_image,
  bad_mapping,
  out_of_memory,
  kernel_fault,
  driver,
  device_reset,  // Another library has destroyed all that we had on the device.
  unsupported,
};

struct Error {
  Errc code;
  std::string cause;
  std::string remedy = {};
  std::optional<std::uintptr_t> address = {};  // What a faulting kernel touched, where the back end knows.
  std::string kernel = {};                     // Its name, likewise.
};

template <class T>
class [[nodiscard]] Result : public std::expected<T, Error> {
 public:
  using std::expected<T, Error>::expected;
  Result(Error error) : std::expected<T, Error>(std::unexpect, std::move(error)) {}  // NOLINT(*-explicit-*)
};
using Status = Result<void>;

// Prints the error once, however many threads fail, and exits with status 1. Output that the program has
// buffered is written first. Destructors do not run: they could wait on the device or on the failing thread.
[[noreturn]] void fail(const Error& error);

// Sets what fail() calls after it has printed the error.
void at_failure(void (*finish)());

void warn(std::string_view message);

}  // namespace slipway
