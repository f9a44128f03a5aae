#include "backends/cuda/device.h"

#include <array>
#include <mutex>
#include <ranges>

#include "backends/cuda/module.h"
#include "backends/cuda/queue.h"
#include "backends/image_format.h"
#include "support/format.h"
#include "support/sizes.h"

namespace slipway::cuda {
namespace {

using backend::MemoryKind;

// As nvidia-smi and CUDA_VISIBLE_DEVICES spell it.
std::string format_uuid(const Uuid& uuid) {
  std::string text = "GPU";
  for (const auto [index, byte] : std::views::enumerate(uuid)) {
    const bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
    text += text::format("{}{:02x}", starts_group ? "-" : "", byte);
  }
  return text;
}

class Device final : public backend::Device {
 public:
  Device(const Driver& driver, int handle) : driver_(driver), handle_(handle) {
    std::array<char, 256> name{};
    Uuid uuid{};
    note(driver.device_name(name.data(), name.size() - 1, handle));
    note(driver.device_uuid(&uuid, handle));
    sm_ = attribute(DeviceAttribute::major) * 10 + attribute(DeviceAttribute::minor);
    info_ = {.name = name.data(),
             .architecture = text::format("sm_{}", sm_),
             .uid = format_uuid(uuid),
             .multiprocessors = attribute(DeviceAttribute::multiprocessors),
             .threads_per_multiprocessor = attribute(DeviceAttribute::threads_per_multiprocessor),
             .shared_bytes_per_team = attribute(DeviceAttribute::shared_bytes_per_block),
             .max_stack_bytes = 512 * kib,
             .reaches_pageable_memory = attribute(DeviceAttribute::pageable_memory_access) != 0,
             // Without this, the host may touch managed memory only after a wait that the driver knows of.
             .trusts_signals = attribute(DeviceAttribute::concurrent_managed_access) != 0};
    note(driver.device_memory(&info_.memory_bytes, handle));
  }

  // The first failure in asking what the device is.
  [[nodiscard]] Code failure() const { return failure_; }

  [[nodiscard]] const backend::DeviceInfo& info() const override { return info_; }

  // A cubin runs on chips of its own major version, from its minor version up.
  [[nodiscard]] std::optional<backend::Image> choose(std::span<const backend::Image> images) const override {
    std::optional<backend::Image> best;
    unsigned best_sm = 0;
    for (const backend::Image image : images) {
      const backend::ImageFormat format = backend::identify(image);
      const bool runs = format.exact_only ? format.sm == sm_ : format.sm / 10 == sm_ / 10 && format.sm <= sm_;
      if (format.kind != backend::ImageKind::cubin || !runs || format.sm < best_sm) continue;
      best = image;
      best_sm = format.sm;
    }
    return best;
  }

  // The primary context is the CUDA runtime's too, so pointers pass between us and CUDA libraries.
  Status start() override {
    Code code = driver_.retain_primary_context(&cuda_.context, handle_);
    if (code == Code::success) code = driver_.context_id(cuda_.context, &cuda_.context_id);
    return driver_.check(code, "start the GPU");
  }
  Status check_alive() override { return driver_.check(cuda_.check_context(), "reach the GPU"); }
  Result<std::unique_ptr<backend::Module>> load(backend::Image image) override {
    return load_module(cuda_, info_, image);
  }
  Result<std::unique_ptr<backend::Queue>> create_queue() override { return cuda::create_queue(cuda_); }

  Result<DeviceAddress> allocate(MemoryKind kind, std::size_t bytes) override {
    DeviceAddress address{};
    void* pinned = nullptr;
    // An atomic operation on one or two bytes touches their whole word.
    bytes = std::max(bytes, round_up(bytes, sizeof(std::uint32_t)));  // Rounding can wrap.
    const Code code = kind == MemoryKind::device ? cuda_(&Driver::allocate, &address, bytes)
                      : kind == MemoryKind::managed
                          ? cuda_(&Driver::allocate_managed, &address, bytes, managed_attach_global)
                          : cuda_(&Driver::allocate_pinned, &pinned, bytes, host_memory_portable_and_mapped);
    if (code != Code::success) return driver_.describe(code, "allocate " + format_size(bytes));
    return kind == MemoryKind::pinned ? as_device_address(pinned) : address;
  }
  void free(MemoryKind kind, DeviceAddress address) override {
    if (kind == MemoryKind::pinned)
      cuda_(&Driver::free_pinned, as_pointer(address));
    else
      cuda_(&Driver::free, address);
  }
  // Freeing waits for every stream, and unlike cuCtxSynchronize it leaves a graph capture intact. While
  // another tiny block keeps their page, it takes 5 us in place of 100.
  void wait_for_other_libraries() override {
    std::call_once(has_kept_page_, [&] { (void)allocate(MemoryKind::device, 1); });
    if (const auto block = allocate(MemoryKind::device, 1))
      free(MemoryKind::device, *block);
    else
      cuda_(&Driver::wait_for_context);
  }
  std::size_t free_memory() override {
    std::size_t free = 0;
    std::size_t total = 0;
    cuda_(&Driver::memory_info, &free, &total);
    return free;
  }

  Status pin(void* start, std::size_t bytes) override {
    return driver_.check(cuda_(&Driver::pin, start, bytes, host_memory_portable_and_mapped),
                         "pin host memory");
  }
  Status unpin(void* start) override {
    return driver_.check(cuda_(&Driver::unpin, start), "unpin host memory");
  }
  bool is_pinned(const void* start, std::size_t bytes) override {
    MemoryType type = MemoryType::unknown;
    DeviceAddress range_start{};
    std::size_t range_bytes = 0;
    std::array asked{PointerAttribute::memory_type, PointerAttribute::range_start,
                     PointerAttribute::range_bytes};
    std::array<void*, 3> answers{&type, &range_start, &range_bytes};
    const DeviceAddress address = as_device_address(start);
    return cuda_(&Driver::pointer_attributes, asked.size(), asked.data(), answers.data(), address) ==
               Code::success &&
           type == MemoryType::host && address - range_start + bytes <= range_bytes;
  }

  bool kernels_can_reach(const void* host) override {
    MemoryType type = MemoryType::unknown;
    auto asked = PointerAttribute::memory_type;
    void* answer = &type;
    return cuda_(&Driver::pointer_attributes, 1, &asked, &answer, as_device_address(host)) != Code::success ||
           type != MemoryType::unknown;
  }

  Result<std::size_t> reserve_stack(std::size_t bytes) override {
    std::size_t in_force = 0;
    if (auto read =
            driver_.check(cuda_(&Driver::get_limit, &in_force, Limit::stack_bytes), "tell the stack's size");
        !read)
      return read.error();
    if (in_force >= bytes) return in_force;
    if (const Code code = cuda_(&Driver::set_limit, Limit::stack_bytes, bytes); code != Code::success)
      return driver_.describe(code, text::format("reserve {} of stack for each thread", format_size(bytes)));
    return bytes;
  }

  [[nodiscard]] std::optional<backend::NativeHandles> native_handles() const override {
    return backend::NativeHandles{handle_, cuda_.context};
  }

 private:
  void note(Code code) {
    if (failure_ == Code::success) failure_ = code;
  }
  std::uint32_t attribute(DeviceAttribute which) {
    int value = 0;
    note(driver_.device_attribute(&value, which, handle_));
    return value;
  }

  const Driver driver_;
  BoundDriver cuda_{&driver_};
  std::once_flag has_kept_page_;
  int handle_;
  Code failure_ = Code::success;
  unsigned sm_;
  backend::DeviceInfo info_;
};

}  // namespace

Result<backend::Devices> find_devices(const Driver& driver) {
  int count = 0;
  Code code = driver.init(0);
  if (code == Code::success) code = driver.device_count(&count);
  if (code == Code::no_device || code == Code::stub_library || (code == Code::success && count == 0))
    return Error{Errc::no_device, "the NVIDIA driver finds no GPU",
                 "check nvidia-smi and CUDA_VISIBLE_DEVICES, or rebuild with --offload-arch=virtual"};

  backend::Devices devices;
  for (int index = 0; index < count && code == Code::success; ++index) {
    int handle = 0;
    code = driver.device_at(&handle, index);
    if (code != Code::success) break;
    auto device = std::make_unique<Device>(driver, handle);
    code = device->failure();
    devices.push_back(std::move(device));
  }
  if (code != Code::success)
    return Error{
        Errc::unusable_device, driver.describe(code, "start its driver").cause,
        "check that nvidia-smi works, and that the process did not fork after it first used the GPU"};
  return devices;
}

}  // namespace slipway::cuda
