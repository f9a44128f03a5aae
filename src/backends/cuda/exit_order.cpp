#include "backends/cuda/exit_order.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>
#include <vector>

#include "support/libraries.h"

namespace slipway::cuda {
namespace {

struct Handlers {
  std::mutex mutex;
  std::vector<std::pair<void (*)(void*), void*>> list;
};

Handlers& handlers() {
  static auto* const kept = new Handlers;  // Needed after static destructors have run.
  return *kept;
}

int register_handler(void (*function)(void*), void* argument, void* /*library*/) {
  const std::scoped_lock lock(handlers().mutex);
  handlers().list.emplace_back(function, argument);
  return 0;
}

}  // namespace

void run_postponed_exit_handlers() {
  std::unique_lock lock(handlers().mutex);
  while (!handlers().list.empty()) {
    const auto [function, argument] = handlers().list.back();
    handlers().list.pop_back();
    lock.unlock();
    function(argument);
    lock.lock();
  }
}

// glibc has no way to reorder exit handlers, so this rebinds the library's own import of __cxa_atexit.
void postpone_exit_handlers(void* library) {
  const link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
  for_each_import(map->l_addr, map->l_ld, [&](std::string_view name, std::uintptr_t place) {
    if (name == "__cxa_atexit" && mprotect(reinterpret_cast<void*>(place / page_bytes * page_bytes),
                                           page_bytes, PROT_READ | PROT_WRITE) == 0)
      *reinterpret_cast<decltype(&register_handler)*>(place) = register_handler;
  });
}

}  // namespace slipway::cuda
