// Tells from an image's header what it was built for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace slipway::backend {

enum class ImageKind : std::uint8_t { cubin, bitcode, host, amd, unknown };

struct ImageFormat {
  ImageKind kind = ImageKind::unknown;
  unsigned sm = 0;          // For a cubin: 90 for sm_90.
  bool exact_only = false;  // For a cubin: it uses features of that one chip, as sm_90a does.

  // As --offload-arch spells it, as far as the header tells.
  [[nodiscard]] std::string architecture() const;
};

ImageFormat identify(Image image);
std::optional<Image> first_of_kind(std::span<const Image> images, ImageKind kind);

// The contents of an ELF file's section. Empty if there is none of that name, or the file is damaged.
Image elf_section(Image file, std::string_view name);
// The images in a program's .llvm.offloading section, up to the first that is damaged.
std::vector<Image> unpack_images(Image section);

struct ElfSymbol {
  std::string_view name;  // Points into the image.
  std::size_t bytes;
};
// Those that the image defines. Fails if it is cut short or its tables point outside it.
Result<std::vector<ElfSymbol>> elf_symbols(Image image);

}  // namespace slipway::backend
