#include "backends/cuda/driver.h"

#include <dlfcn.h>

#include "backends/cuda/exit_order.h"
#include "support/format.h"

namespace slipway::cuda {
namespace {

bool is_kernel_fault(Code code) {
  return code == Code::illegal_address || code == Code::launch_timeout ||
         (code >= Code::hardware_stack_error && code <= Code::launch_failed);
}

}  // namespace

Error Driver::describe(Code code, std::string_view action) const {
  const char* name = nullptr;
  const char* text = nullptr;
  error_name(code, &name);
  error_text(code, &text);
  const std::string reason = name != nullptr && text != nullptr
                                 ? text::format("{} ({})", text, name)
                                 : text::format("error {}", static_cast<int>(code));
  if (code == Code::deinitialized)
    return {Errc::no_device,
            "the CUDA driver has shut down, because the program is exiting and another library started it",
            "use the device before the program exits, or run one target construct before the first call of "
            "that library"};
  if (code == Code::context_destroyed)
    return {Errc::device_reset,
            "the GPU was reset, as by cudaDeviceReset, and lost the program's code and data",
            "reset it only after the last construct that uses it"};
  if (code == Code::not_initialized)
    return {Errc::unusable_device, text::format("CUDA could not {}: {}", action, reason),
            "a process that was forked after CUDA started cannot use it; fork earlier, or exec in the child"};
  if (is_kernel_fault(code))
    return {
        Errc::kernel_fault, "the kernel stopped: " + reason,
        "build with -g --offload-arch=virtual to find the thread and line, or run under compute-sanitizer"};
  return {code == Code::out_of_memory ? Errc::out_of_memory : Errc::driver,
          text::format("CUDA could not {}: {}", action, reason)};
}

Result<Driver> open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return Error{
        Errc::no_device, text::format("there is no NVIDIA driver ({})", dlerror()),
        "run on a machine with an NVIDIA GPU and its driver, or rebuild with --offload-arch=virtual"};
  postpone_exit_handlers(library);
  Driver driver;
  const char* missing = nullptr;
  const auto bind = [&]<class F>(F& function, const char* symbol) {
    function = reinterpret_cast<F>(dlsym(library, symbol));
    if (function == nullptr) missing = symbol;
  };
#define SLIPWAY_BIND(member, symbol, parameters) bind(driver.member, #symbol);
  SLIPWAY_CUDA_FUNCTIONS(SLIPWAY_BIND)
#undef SLIPWAY_BIND
  if (missing != nullptr)
    return Error{Errc::unusable_device, text::format("the NVIDIA driver is too old: it lacks {}", missing),
                 "install a driver for CUDA 12 or later"};
  return driver;
}

}  // namespace slipway::cuda
