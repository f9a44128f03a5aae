#pragma once

namespace slipway::cuda {

// The driver shuts itself down in an exit handler that it registers when it starts. We start it late, so it
// would go before the destructors of the program's static objects, which may still use the device. This makes
// the handlers that the library registers from now on wait for run_postponed_exit_handlers.
void postpone_exit_handlers(void* library);
// No other thread may be using the driver.
void run_postponed_exit_handlers();

}  // namespace slipway::cuda
