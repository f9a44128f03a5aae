#include "backends/image_format.h"

#include <elf.h>
#include <algorithm>
#include <cstring>
#include <optional>

#include "support/format.h"

namespace slipway::backend {
namespace {

std::optional<Image> slice(Image image, std::uint64_t offset, std::uint64_t bytes) {
  if (offset > image.size() || bytes > image.size() - offset) return {};
  return image.subspan(offset, bytes);
}

template <class T>
std::optional<T> read(Image image, std::uint64_t offset) {
  const auto bytes = slice(image, offset, sizeof(T));
  if (!bytes) return {};
  T value;
  std::memcpy(&value, bytes->data(), sizeof(T));
  return value;
}

std::string_view as_text(Image bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// CUDA 13 says that code is for one chip alone in a list of attributes. Each has a format, a name, and two
// bytes that are its value or the length of what follows.
bool has_exact_chip_attribute(Image image) {
  struct Attribute {
    std::uint8_t format, name;
    std::uint16_t value;
  };
  constexpr std::uint8_t with_length = 4, exact_chip = 9;
  const Image list = elf_section(image, ".nv.compat");
  for (std::size_t at = 0; const auto attribute = read<Attribute>(list, at);) {
    if (attribute->name == exact_chip) return attribute->value != 0;
    at += sizeof(Attribute) + (attribute->format == with_length ? attribute->value : 0);
  }
  return false;
}

// Later versions of the ABI have the chip's number in the second byte of the flags, not the first.
ImageFormat identify_cubin(Image image, const Elf64_Ehdr& header) {
  constexpr unsigned first_wide_abi = 8;
  if (header.e_ident[EI_ABIVERSION] < first_wide_abi)
    return {ImageKind::cubin, header.e_flags & 0xff, (header.e_flags & 0x800) != 0};
  return {ImageKind::cubin, header.e_flags >> 8 & 0xff,
          (header.e_flags & 0x8) != 0 || has_exact_chip_attribute(image)};
}

bool add_symbols(Image symbols, std::string_view strings, std::vector<ElfSymbol>& found) {
  for (std::size_t at = 0; const auto symbol = read<Elf64_Sym>(symbols, at); at += sizeof(Elf64_Sym)) {
    const std::size_t end = strings.find('\0', symbol->st_name);
    if (end == std::string_view::npos) return false;
    if (symbol->st_shndx != SHN_UNDEF)
      found.push_back({strings.substr(symbol->st_name, end - symbol->st_name), symbol->st_size});
  }
  return true;
}

}  // namespace

std::string ImageFormat::architecture() const {
  switch (kind) {
    case ImageKind::cubin:
      return text::format("sm_{}{}", sm, exact_only ? "a" : "");
    case ImageKind::bitcode:
      return "virtual";
    case ImageKind::host:
      return "cpu";
    case ImageKind::amd:
      return "an AMD GPU";
    case ImageKind::unknown:
      break;
  }
  return "an unknown or damaged target";
}

ImageFormat identify(Image image) {
  if (as_text(image).starts_with("BC\xc0\xde")) return {ImageKind::bitcode};
  const auto header = read<Elf64_Ehdr>(image, 0);
  if (!header || !as_text(image).starts_with(ELFMAG)) return {};
  switch (header->e_machine) {
    case EM_CUDA:
      return identify_cubin(image, *header);
    case EM_AARCH64:
    case EM_X86_64:
      return {ImageKind::host};
    case EM_AMDGPU:
      return {ImageKind::amd};
    default:
      return {};
  }
}

std::optional<Image> first_of_kind(std::span<const Image> images, ImageKind kind) {
  for (const Image image : images)
    if (identify(image).kind == kind) return image;
  return {};
}

Image elf_section(Image file, std::string_view name) {
  const auto header = read<Elf64_Ehdr>(file, 0);
  const auto table =
      header ? slice(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)) : std::nullopt;
  const auto names = table ? read<Elf64_Shdr>(*table, header->e_shstrndx * sizeof(Elf64_Shdr)) : std::nullopt;
  if (!names) return {};
  const std::string_view strings = as_text(slice(file, names->sh_offset, names->sh_size).value_or(Image{}));
  for (std::size_t at = 0; const auto section = read<Elf64_Shdr>(*table, at); at += sizeof(Elf64_Shdr))
    if (const auto rest = strings.substr(std::min<std::size_t>(section->sh_name, strings.size()));
        rest.substr(0, rest.find('\0')) == name)
      return slice(file, section->sh_offset, section->sh_size).value_or(Image{});
  return {};
}

std::vector<Image> unpack_images(Image section) {
  // LLVM's container, version 1.
  struct Header {
    std::uint32_t magic, version;
    std::uint64_t bytes, entry_offset, entry_bytes;
  };
  struct Entry {
    std::uint64_t kinds, strings_offset, string_count, image_offset, image_bytes;
  };
  constexpr std::uint32_t magic = 0xad10ff10;
  std::vector<Image> images;
  for (std::uint64_t at = 0; const auto header = read<Header>(section, at);) {
    const auto container = header->magic == magic ? slice(section, at, header->bytes) : std::nullopt;
    const auto entry = container ? read<Entry>(*container, header->entry_offset) : std::nullopt;
    const auto image = entry ? slice(*container, entry->image_offset, entry->image_bytes) : std::nullopt;
    if (!image) break;
    images.push_back(*image);
    at += (header->bytes + 7) / 8 * 8;
  }
  return images;
}

Result<std::vector<ElfSymbol>> elf_symbols(Image image) {
  const Error damaged{Errc::bad_image, "the program's device image is damaged", "rebuild the program"};
  const auto header = read<Elf64_Ehdr>(image, 0);
  if (!header) return damaged;
  const auto table = slice(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
  if (!table || !slice(image, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr))) return damaged;

  std::vector<ElfSymbol> symbols;
  for (std::size_t at = 0; const auto section = read<Elf64_Shdr>(*table, at); at += sizeof(Elf64_Shdr)) {
    const auto contents = slice(image, section->sh_offset, section->sh_size);
    if (section->sh_type == SHT_PROGBITS && !contents) return damaged;
    if (section->sh_type != SHT_SYMTAB && section->sh_type != SHT_DYNSYM) continue;
    const auto linked = read<Elf64_Shdr>(*table, section->sh_link * sizeof(Elf64_Shdr));
    const auto strings = linked ? slice(image, linked->sh_offset, linked->sh_size) : std::nullopt;
    if (!contents || !strings || !add_symbols(*contents, as_text(*strings), symbols)) return damaged;
  }
  return symbols;
}

}  // namespace slipway::backend
