#include "tools/slipway/program_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <format>
#include <set>

#include "backends/image_format.h"

namespace slipway::tool {
namespace {

Result<backend::Image> map_file(const std::string& name) {
  const int file = open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  if (file < 0 || fstat(file, &status) != 0)
    return Error{Errc::bad_argument, std::format("{} cannot be read: {}", name, std::strerror(errno)),
                 "give the path of an executable or a shared library"};
  const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return start != MAP_FAILED ? backend::Image(static_cast<const std::byte*>(start), status.st_size)
                             : backend::Image{};
}

// The table of kernels holds pointers that only the loader fills in, so this finds the names themselves. Each
// ends in _l<line>, and then _<count> if its line has several.
std::set<std::string_view> kernel_names(backend::Image file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  std::set<std::string_view> names;
  for (std::size_t at = 0; (at = text.find("__omp_offloading_", at)) != std::string_view::npos;) {
    const std::string_view name = text.substr(at, text.find('\0', at) - at);
    const std::size_t line = name.rfind("_l");
    if (line != std::string_view::npos && std::isdigit(static_cast<unsigned char>(name.back())) != 0 &&
        name.find_first_not_of("0123456789_", line + 2) == std::string_view::npos &&
        std::ranges::all_of(name, [](unsigned char letter) { return std::isgraph(letter) != 0; }))
      names.insert(name);
    at += name.size();
  }
  return names;
}

}  // namespace

Result<std::shared_ptr<launch::Program>> read_program(const std::string& name) {
  const auto file = map_file(name);
  if (!file) return file.error();
  if (backend::identify(*file).kind != backend::ImageKind::host)
    return Error{Errc::bad_argument, name + " is not a 64-bit Linux executable or shared library",
                 "name the program itself, not a script that starts it"};
  auto program = std::make_shared<launch::Program>();
  program->images = backend::unpack_images(backend::elf_section(*file, ".llvm.offloading"));
  if (program->images.empty())
    return Error{
        Errc::bad_image, name + " has no device code",
        "build and link it with slipway-cc, slipway-c++ or slipway-fortran; if its target regions are "
        "in a shared library, name that"};
  // Clang 19 keeps the names with the other constants.
  for (const char* section : {".llvm.rodata.offloading", ".rodata"})
    for (const std::string_view kernel : kernel_names(backend::elf_section(*file, section)))
      program->symbols.push_back({launch::Symbol::Kind::kernel, nullptr, 0, std::string(kernel)});
  return program;
}

}  // namespace slipway::tool
