#include "backends/cpu/device.h"

#include <dlfcn.h>
#include <ffi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "backends/image_format.h"
#include "backends/thread_queue.h"
#include "support/cores.h"
#include "support/format.h"
#include "support/sizes.h"

namespace slipway::cpu {
namespace {

class Kernel final : public backend::Kernel {
 public:
  explicit Kernel(void* entry) : entry_(entry) {}

  [[nodiscard]] const backend::KernelInfo& info() const override { return info_; }
  [[nodiscard]] std::uint32_t resident_teams(std::uint32_t, std::uint32_t) const override { return 1; }

  void call(std::span<std::uint64_t> parameters) const {
    std::vector<ffi_type*> types(parameters.size(), &ffi_type_pointer);
    std::vector<void*> values;
    for (std::uint64_t& parameter : parameters) values.push_back(&parameter);
    ffi_cif signature;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, types.size(), &ffi_type_void, types.data());
    ffi_call(&signature, FFI_FN(entry_), nullptr, values.data());
  }

 private:
  void* entry_;
  backend::KernelInfo info_;
};

// The loader runs the image's constructors and destructors.
class Module final : public backend::Module {
 public:
  // The loader knows a library by its path, so the file stays open to keep its number from being reused.
  // Symbols are looked up now, since the loader's lock may be held by a thread that waits for a launch.
  Module(int file, void* library, std::span<const backend::ElfSymbol> symbols)
      : file_(file), library_(library) {
    for (const auto& [name, bytes] : symbols)
      if (void* address = dlsym(library, std::string(name).c_str()))
        symbols_.emplace(name, backend::Global{as_device_address(address), bytes});
  }
  ~Module() override {
    dlclose(library_);
    close(file_);
  }

  Result<std::unique_ptr<backend::Kernel>> kernel(const std::string& name) override {
    const auto found = symbols_.find(name);
    if (found == symbols_.end())
      return Error{Errc::bad_image, "the cpu image lacks the kernel " + name, "rebuild the program"};
    return std::make_unique<Kernel>(as_pointer(found->second.address));
  }

  Result<std::optional<backend::Global>> global(const std::string& name) override {
    const auto found = symbols_.find(name);
    return found != symbols_.end() ? std::optional(found->second) : std::nullopt;
  }

  Result<std::unique_ptr<backend::Kernel>> lifetime_kernel(backend::LifetimeStep) override { return nullptr; }

 private:
  int file_;
  void* library_;
  std::unordered_map<std::string, backend::Global> symbols_;
};

// A kernel on a thread of its own starts outside every host parallel region, as it would on a GPU.
class Queue final : public backend::ThreadQueue {
 public:
  void launch(const backend::Kernel& kernel, const backend::Grid&,
              std::span<const std::uint64_t> parameters) override {
    add([&kernel, values = std::vector(parameters.begin(), parameters.end())]() mutable {
      static_cast<const Kernel&>(kernel).call(values);
      return Status{};
    });
  }
};

class Device final : public backend::Device {
 public:
  [[nodiscard]] const backend::DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::optional<backend::Image> choose(std::span<const backend::Image> images) const override {
    return backend::first_of_kind(images, backend::ImageKind::host);
  }

  Status start() override { return {}; }

  Result<std::unique_ptr<backend::Module>> load(backend::Image image) override {
    const auto symbols = backend::elf_symbols(image);
    if (!symbols) return symbols.error();
    const int file = memfd_create("slipway-cpu-image", MFD_CLOEXEC);
    const bool written = file >= 0 && write(file, image.data(), image.size()) == std::ssize(image);
    void* library =
        written ? dlopen(text::format("/proc/self/fd/{}", file).c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
    if (library != nullptr) return std::make_unique<Module>(file, library, *symbols);
    const std::string reason = written ? dlerror() : std::strerror(errno);
    if (file >= 0) close(file);
    return Error{Errc::bad_image, "the cpu image could not be loaded: " + reason};
  }

  Result<std::unique_ptr<backend::Queue>> create_queue() override { return std::make_unique<Queue>(); }

  Result<DeviceAddress> allocate(backend::MemoryKind, std::size_t bytes) override {
    constexpr std::size_t alignment = 256;
    void* memory =
        bytes <= info_.memory_bytes ? std::aligned_alloc(alignment, round_up(bytes, alignment)) : nullptr;
    if (memory == nullptr)
      return Error{Errc::out_of_memory, "the host could not allocate " + format_size(bytes)};
    return as_device_address(memory);
  }
  void free(backend::MemoryKind, DeviceAddress address) override { std::free(as_pointer(address)); }
  std::size_t free_memory() override { return sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE); }

  // This device copies from any host memory at full speed.
  Status pin(void*, std::size_t) override { return {}; }
  Status unpin(void*) override { return {}; }
  bool is_pinned(const void*, std::size_t) override { return true; }

  Result<std::size_t> reserve_stack(std::size_t) override {
    return Error{Errc::unsupported, "the cpu device runs on host threads",
                 "size their stacks with OMP_STACKSIZE"};
  }

 private:
  backend::DeviceInfo info_{
      .name = "host processor",
      .architecture = "cpu",
      .uid = "CPU-0",
      .memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
      .multiprocessors = process_core_count(),
      .is_gpu = false,
      .reaches_pageable_memory = true,
      .calls_loader = true};
};

}  // namespace

backend::Devices find_devices() {
  backend::Devices devices;
  devices.push_back(std::make_unique<Device>());
  return devices;
}

}  // namespace slipway::cpu
