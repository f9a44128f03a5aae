// What the dynamic loader has loaded.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace slipway {

struct LoadedFile {
  std::string_view path;
  const void* start;
};

// Unlike dladdr, this takes no lock. A thread in dlclose holds the loader's lock while it waits for ours.
inline std::optional<LoadedFile> file_loaded_at(const void* address) {
  dl_find_object found;
  if (_dl_find_object(const_cast<void*>(address), &found) != 0) return {};
  const char* path = found.dlfo_link_map->l_name;
  return LoadedFile{*path != 0 ? path : program_invocation_name, found.dlfo_map_start};
}

// Calls visit(name, place) for each relocation of a loaded file that names a symbol which it does not define.
void for_each_import(std::uintptr_t base, const Elf64_Dyn* dynamic,
                     const std::function<void(std::string_view, std::uintptr_t)>& visit);

}  // namespace slipway
