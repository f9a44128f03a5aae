// What the dynamic loader has loaded.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace slipway {

struct LoadedFile {
  std::string_view path;
  const void* start;
};

// Unlike dladdr, this does not take the loader's lock, which a thread in dlclose holds while it waits for
// ours.
std::optional<LoadedFile> file_loaded_at(const void* address);

// Calls visit(name, place) for each relocation of a loaded file that names a symbol which it does not define.
void for_each_import(std::uintptr_t base, const Elf64_Dyn* dynamic,
                     const std::function<void(std::string_view, std::uintptr_t)>& visit);

}  // namespace slipway
