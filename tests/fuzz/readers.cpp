// Feeds the same bytes to everything that reads images and settings.
#include <cstdlib>
#include <string>

#include "backends/image_format.h"
#include "support/settings.h"

using namespace slipway;

namespace {

void require_inside(backend::Image part, backend::Image whole) {
  if (!part.empty() &&
      (part.data() < whole.data() || part.data() + part.size() > whole.data() + whole.size()))
    std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  const backend::Image bytes(data, size);
  if (backend::identify(bytes).architecture().empty()) std::abort();
  if (const auto symbols = backend::elf_symbols(bytes))
    for (const backend::ElfSymbol& symbol : *symbols)
      require_inside(std::as_bytes(std::span(symbol.name)), bytes);
  require_inside(backend::elf_section(bytes, ""), bytes);
  for (const backend::Image image : backend::unpack_images(bytes)) require_inside(image, bytes);

  if (size == 0) return 0;
  const std::string text(reinterpret_cast<const char*>(data) + 1, size - 1);
  const Setting& setting = settings_table()[static_cast<std::size_t>(data[0]) % settings_table().size()];
  for (const std::string& entry : {std::string(setting.name) + "=" + text, "SLIPWAY_" + text}) {
    const std::array<const char*, 2> environment{entry.c_str(), nullptr};
    if (const auto parsed = parse_settings(environment.data()); !parsed && parsed.error().remedy.empty())
      std::abort();
  }
  return 0;
}
