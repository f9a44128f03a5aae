#include "abi/tools.h"

#include "abi/libomp.h"
#include "abi/runtime.h"
#include "observe/nvtx.h"
#include "observe/ompt.h"
#include "observe/profile.h"
#include "observe/trace.h"

// A libomp that was built without OMPT may lack it.
extern "C" [[gnu::weak]] void ompt_libomp_connect(ompt_start_tool_result_t* result);

namespace slipway::abi {
namespace {

constinit observe::Events* attached = nullptr;
constinit observe::Ompt* ompt = nullptr;

}  // namespace

void finish_listeners() {
  static std::atomic<bool> has_run = false;
  if (attached != nullptr && !has_run.exchange(true)) attached->emit(&observe::Listener::finish);
}

observe::Log& attach_listeners(const Settings& settings, observe::Events& events) {
  const auto listen = [&](std::unique_ptr<observe::Listener> listener) {
    events.add(std::move(listener));
    events.turn_on();
  };
  observe::Log& log = events.add(std::make_unique<observe::Log>());
  log.set_mask(settings.info);
  if (settings.info != 0) events.turn_on();
  ompt = &events.add(std::make_unique<observe::Ompt>(
      observe::Ompt::Host{[] { return Runtime::get().device_count(); }, omp_get_wtime}));
  if (settings.prints_profile) listen(std::make_unique<observe::Profile>());
  if (!settings.trace_file.empty()) {
    auto trace = observe::Trace::open(settings.trace_file);
    if (!trace) fail(trace.error());
    listen(std::move(*trace));
  }
  if (auto nvtx = observe::open_nvtx()) listen(std::move(nvtx));
  attached = &events;
  at_failure(finish_listeners);
  return log;
}

void connect_ompt_tool() {
  static ompt_start_tool_result_t connection{[](ompt_function_lookup_t look_up, int, ompt_data_t*) {
                                               if (ompt->connect(look_up)) attached->turn_on();
                                               return 1;
                                             },
                                             [](ompt_data_t*) { finish_listeners(); }, ompt_data_none};
  if (ompt_libomp_connect != nullptr) ompt_libomp_connect(&connection);
}

}  // namespace slipway::abi
