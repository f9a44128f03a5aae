#include "abi/loader.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <utility>

#include "support/libraries.h"

namespace slipway::abi {
namespace {

constinit thread_local const std::function<void()>* pending_work = nullptr;

void nothing() {}

void* open_this_library(int flags) {
  return dlopen(file_loaded_at(reinterpret_cast<void*>(nothing)).value().path.data(),
                RTLD_LAZY | RTLD_NOLOAD | flags);
}

// A libomp that the program was linked with looks for us only among global libraries.
[[gnu::constructor]] void show_to_libomp() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  if (dlsym(program, "__kmpc_global_thread_num") != nullptr &&
      dlsym(program, "__tgt_get_num_devices") == nullptr)
    open_this_library(RTLD_GLOBAL);
  dlerror();
}

// The wrappers' --wrap leaves a file with no import of these.
bool submits_tasks(const dl_phdr_info& file) {
  constexpr std::array<std::string_view, 2> routines{"__kmpc_omp_task_with_deps", "GOMP_task"};
  const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) return false;
  const auto* entries = reinterpret_cast<const Elf64_Dyn*>(file.dlpi_addr + dynamic->p_vaddr);
  bool submits = false;
  if (entries != _DYNAMIC)
    for_each_import(file.dlpi_addr, entries, [&](std::string_view name, std::uintptr_t) {
      submits |= std::ranges::count(routines, name) > 0;
    });
  return submits;
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {
// dlsym holds the loader's lock while it asks an indirect function's resolver for its address.
decltype(&nothing) slipway_run_pending_work() {
  if (const auto* work = std::exchange(pending_work, nullptr)) (*work)();
  return nothing;
}
[[gnu::ifunc("slipway_run_pending_work")]] void __tgt_slipway_under_loader_lock();
}
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

// `work` may return with a lock held, so nothing calls the loader after it. This library never unloads.
void with_loader_lock(const std::function<void()>& work) {
  void* library = open_this_library(RTLD_LOCAL);
  pending_work = &work;
  (void)dlsym(library, "__tgt_slipway_under_loader_lock");
}

bool has_foreign_tasks() {
  static std::atomic<bool> has_found = false;
  static std::atomic<unsigned long long> loads_examined = 0;
  if (has_found) return true;
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void* loads) {
        *static_cast<unsigned long long*>(loads) = file->dlpi_adds;
        if (file->dlpi_adds == loads_examined) return 1;
        if (submits_tasks(*file)) has_found = true;
        return has_found ? 1 : 0;
      },
      &loads);
  if (loads != loads_examined) loads_examined = loads;
  return has_found;
}

}  // namespace slipway::abi
