#include "support/libraries.h"

#include <map>
#include <span>

namespace slipway {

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
