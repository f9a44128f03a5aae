#include "support/libraries.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <span>

namespace slipway {

std::optional<LoadedFile> file_loaded_at(const void* address) {
  std::pair search(reinterpret_cast<std::uintptr_t>(address), std::optional<LoadedFile>());
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t, void* state) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(state);
        const std::span segments(file->dlpi_phdr, file->dlpi_phnum);
        const auto holds = [&](const Elf64_Phdr& segment) {
          return segment.p_type == PT_LOAD && wanted - (file->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
        };
        if (std::ranges::none_of(segments, holds)) return 0;
        const Elf64_Phdr& first = *std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
        found = {*file->dlpi_name != 0 ? file->dlpi_name : program_invocation_name,
                 reinterpret_cast<const void*>(file->dlpi_addr + first.p_vaddr)};
        return 1;
      },
      &search);
  return search.second;
}

void for_each_import(std::uintptr_t base, const Elf64_Dyn* dynamic,
                     const std::function<void(std::string_view, std::uintptr_t)>& visit) {
  std::map<Elf64_Sxword, std::uintptr_t> entries;
  for (; dynamic->d_tag != DT_NULL; ++dynamic) entries[dynamic->d_tag] = dynamic->d_un.d_val;
  // The loader adds the base to these, unless the section is read-only.
  const auto address = [&](Elf64_Sxword tag) { return entries[tag] + (entries[tag] < base ? base : 0); };
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));

  for (const auto& [table, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
    for (const Elf64_Rela& relocation :
         std::span(reinterpret_cast<const Elf64_Rela*>(address(table)), entries[bytes] / sizeof(Elf64_Rela)))
      if (const std::size_t index = ELF64_R_SYM(relocation.r_info);
          index != 0 && symbols[index].st_shndx == SHN_UNDEF)
        visit(names + symbols[index].st_name, base + relocation.r_offset);
}

}  // namespace slipway
