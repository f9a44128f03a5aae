#include "backends/cuda/exit_order.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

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

[[gnu::destructor]] void run_handlers() {
  std::unique_lock lock(handlers().mutex);
  while (!handlers().list.empty()) {
    const auto [function, argument] = handlers().list.back();
    handlers().list.pop_back();
    lock.unlock();
    function(argument);
    lock.lock();
  }
}

}  // namespace

// glibc has no way to reorder exit handlers, so this rebinds the library's own import of __cxa_atexit.
void postpone_exit_handlers(void* library) {
  const link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  std::map<Elf64_Sxword, std::uintptr_t> dynamic;
  for (const Elf64_Dyn* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry)
    dynamic[entry->d_tag] = entry->d_un.d_val;
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  const std::uintptr_t page_bytes = sysconf(_SC_PAGESIZE);

  for (const auto& [table, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
    for (const Elf64_Rela& relocation : std::span(reinterpret_cast<const Elf64_Rela*>(dynamic[table]),
                                                  dynamic[bytes] / sizeof(Elf64_Rela))) {
      if (std::string_view(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name) != "__cxa_atexit")
        continue;
      const std::uintptr_t place = map->l_addr + relocation.r_offset;
      if (mprotect(reinterpret_cast<void*>(place / page_bytes * page_bytes), page_bytes,
                   PROT_READ | PROT_WRITE) == 0)
        *reinterpret_cast<decltype(&register_handler)*>(place) = register_handler;
    }
}

}  // namespace slipway::cuda
