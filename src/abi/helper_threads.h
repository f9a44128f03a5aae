// Decides which target tasks go to libomp's hidden helper threads.
//
// A task for a helper takes its task team from that helper's state, as it is allocated. While the helper runs
// a host parallel region that state is another team's, or null, and libomp later aborts. So while a target
// task may be running the program's host code, new ones are made as ordinary tasks.
#pragma once

#include "abi/libomp.h"

namespace slipway::abi {

Task* allocate_target_task(const Ident* ident, std::int32_t thread, std::int32_t flags,
                           std::size_t task_bytes, std::size_t shareds_bytes, TaskEntry entry,
                           std::int64_t device);

// One lives on the stack of each running target task.
class HostCodeNotice {
 public:
  HostCodeNotice() = default;
  HostCodeNotice(const HostCodeNotice&) = delete;
  HostCodeNotice& operator=(const HostCodeNotice&) = delete;
  ~HostCodeNotice() { withdraw(); }

  // Returns once no allocation can be reading a helper's state.
  void post();
  void withdraw();

 private:
  bool is_posted_ = false;
};

}  // namespace slipway::abi
