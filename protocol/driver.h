// What the compiler driver tells the plugins and the device link, beyond their options.
#pragma once

namespace slipway::protocol {

// This function attribute holds the values of -Xcuda-ptxas, one to a line.
inline constexpr char ptxas_options_attribute[] = "slipway-ptxas";
// While this environment variable is set, a build has no device, and the plugins stop on code that offloads.
// Its value is the message.
inline constexpr char refusal_variable[] = "SLIPWAY_REFUSE_OFFLOADING";

}  // namespace slipway::protocol
