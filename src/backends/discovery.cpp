#include "backends/discovery.h"

#include <dlfcn.h>
#include <algorithm>
#include <ranges>
#include <set>

#include "backends/cpu/device.h"
#include "backends/cuda/device.h"
#include "backends/virtual/entry.h"
#include "support/format.h"

namespace slipway::backend {
namespace {

// The virtual GPU needs LLVM, so it is a library of its own, which our run path leads to.
Result<Devices> find_virtual_devices(const Settings& settings) {
  if (settings.virtual_devices == 0)
    return Error{Errc::no_device, "SLIPWAY_VIRTUAL_DEVICES is 0", "unset it"};
  void* library = dlopen(virtual_gpu::library_name, RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, virtual_gpu::entry_name) : nullptr;
  if (entry == nullptr)
    return Error{Errc::unusable_device, text::format("the virtual GPU could not be loaded: {}", dlerror()),
                 "it needs LLVM's shared library, which Debian has in libllvm22"};
  Devices devices;
  reinterpret_cast<virtual_gpu::Entry>(entry)(settings, devices);
  return devices;
}

}  // namespace

Result<Devices> find_devices(ImageKind kind, const Settings& settings) {
  switch (kind) {
    case ImageKind::cubin: {
      const auto driver = cuda::open_driver();
      if (!driver) return driver.error();
      return cuda::find_devices(*driver);
    }
    case ImageKind::bitcode:
      return find_virtual_devices(settings);
    case ImageKind::host:
      return cpu::find_devices();
    case ImageKind::amd:
      return Error{Errc::unusable_device,
                   "the code was built for an AMD GPU, and Slipway has no AMD back end",
                   "rebuild with --offload-arch=virtual64 to run AMD code on the virtual GPU"};
    case ImageKind::unknown:
      break;
  }
  return Error{Errc::bad_image,
               "the program's device image is damaged, or of a kind that Slipway does not know",
               "rebuild the program"};
}

Error wrong_architecture(const DeviceInfo& device, std::span<const ImageFormat> formats) {
  std::set<std::string> built_for;
  for (const ImageFormat& format : formats) built_for.insert(format.architecture());
  std::string list;
  std::ranges::copy(built_for | std::views::join_with(std::string_view(", ")), std::back_inserter(list));
  return {Errc::unusable_device,
          text::format("the {} is {}, but the code was built only for {}", device.name, device.architecture,
                       list),
          "rebuild with --offload-arch=" + device.architecture};
}

}  // namespace slipway::backend
