// Attaches the listeners that the settings, profilers and OMPT tools ask for, and finishes them at exit.
#pragma once

#include "observe/log.h"
#include "support/settings.h"

namespace slipway::abi {

// Both are called once. The second runs the OMPT tool's start-up code, which may call OpenMP routines.
observe::Log& attach_listeners(const Settings& settings, observe::Events& events);
void connect_ompt_tool();
// Runs once: on a failure, before libomp finalises an OMPT tool, or else after the program's own destructors.
void finish_listeners();

}  // namespace slipway::abi
