#include "backends/cuda/module.h"

#include <algorithm>
#include <charconv>

#include "backends/cuda/queue.h"
#include "backends/image_format.h"
#include "protocol/image.h"
#include "support/format.h"

namespace slipway::cuda {
namespace {

// LLVM turns each constructor into a global `__init_array_object_<name>_<priority>` that holds its address.
// The kernel `nvptx$device$init` calls an array of them, which the host must build. Destructors are alike,
// but their kernel walks the array backwards.
unsigned priority_of(std::string_view symbol) {
  const std::string_view digits = symbol.substr(symbol.rfind('_') + 1);
  unsigned priority = 0;
  std::from_chars(digits.begin(), digits.end(), priority);
  return priority;
}

class Module final : public backend::Module {
 public:
  Module(BoundDriver cuda, const backend::DeviceInfo& device, ModuleHandle handle,
         std::vector<backend::ElfSymbol> symbols)
      : cuda_(cuda), device_(device), handle_(handle, {cuda}), symbols_(std::move(symbols)) {}
  ~Module() override {
    for (const DeviceAddress array : function_arrays_) cuda_(&Driver::free, array);
  }

  Result<std::unique_ptr<backend::Kernel>> kernel(const std::string& name) override {
    Function function = nullptr;
    Code code = cuda_(&Driver::find_function, &function, handle_.get(), name.c_str());
    if (code == Code::not_found)
      return Error{Errc::bad_image, "the image lacks the kernel " + name, "rebuild the program"};
    const auto attribute = [&](FunctionAttribute which) {
      int value = 0;
      if (code == Code::success) code = cuda_(&Driver::function_attribute, &value, which, function);
      return static_cast<std::uint32_t>(value);
    };
    const backend::KernelInfo info{.lanes = 32,
                                   .max_threads = attribute(FunctionAttribute::max_threads),
                                   .registers = attribute(FunctionAttribute::registers),
                                   .static_shared_bytes = attribute(FunctionAttribute::static_shared_bytes),
                                   .frame_bytes = attribute(FunctionAttribute::local_bytes)};
    // This only permits launches above 48 KB. Each launch still takes just what it asks for.
    if (code == Code::success)
      code = cuda_(&Driver::set_function_attribute, function, FunctionAttribute::max_dynamic_shared_bytes,
                   static_cast<int>(device_.shared_bytes_per_team - info.static_shared_bytes));
    if (code != Code::success) return cuda_.driver->describe(code, "load the kernel " + name);
    return std::make_unique<Kernel>(cuda_, function, device_.multiprocessors, info);
  }

  Result<std::optional<backend::Global>> global(const std::string& name) override {
    backend::Global found{};
    const Code code = cuda_(&Driver::find_global, &found.address, &found.bytes, handle_.get(), name.c_str());
    if (code == Code::not_found) return std::nullopt;
    if (code != Code::success) return cuda_.driver->describe(code, "look up " + name);
    return found;
  }

  Result<std::unique_ptr<backend::Kernel>> lifetime_kernel(backend::LifetimeStep step) override {
    const std::string word = step == backend::LifetimeStep::construct ? "init" : "fini";
    const std::string prefix = text::format("__{}_array_object_", word);
    std::vector<std::string_view> pointers;
    for (const backend::ElfSymbol& symbol : symbols_)
      if (symbol.name.starts_with(prefix)) pointers.push_back(symbol.name);
    if (pointers.empty()) return nullptr;
    // Names are in the image's own order, so their addresses break ties.
    std::ranges::sort(pointers, {},
                      [](std::string_view name) { return std::pair(priority_of(name), name.data()); });
    pointers.insert(step == backend::LifetimeStep::construct ? pointers.begin() : pointers.end(),
                    protocol::prologue_symbol);
    if (auto built = build_function_array(word, pointers); !built) return built.error();
    return kernel("nvptx$device$" + word);
  }

 private:
  Status build_function_array(const std::string& word, std::span<const std::string_view> pointers) {
    constexpr std::string_view action = "list the image's constructors and destructors";
    DeviceAddress start{};
    if (auto made =
            cuda_.driver->check(cuda_(&Driver::allocate, &start, pointers.size() * sizeof start), action);
        !made)
      return made;
    function_arrays_.push_back(start);

    Code code = Code::success;
    const auto address_of = [&](std::string_view name) {
      backend::Global found{};
      if (code == Code::success)
        code = cuda_(&Driver::find_global, &found.address, &found.bytes, handle_.get(),
                     std::string(name).c_str());
      return found.address;
    };
    const auto queue = create_queue(cuda_);
    if (!queue) return queue.error();
    const auto copy_pointer = [&](DeviceAddress to, DeviceAddress from) {
      if (code == Code::success) (*queue)->copy(to, from, sizeof from);
    };
    DeviceAddress end = start;
    for (const std::string_view pointer : pointers) {
      copy_pointer(end, address_of(pointer));
      end = end + sizeof end;
    }
    copy_pointer(address_of(text::format("__{}_array_start", word)), as_device_address(&start));
    copy_pointer(address_of(text::format("__{}_array_end", word)), as_device_address(&end));
    const Status copied = (*queue)->wait();
    return copied ? cuda_.driver->check(code, action) : copied;
  }

  BoundDriver cuda_;
  const backend::DeviceInfo& device_;
  OwnedModule handle_;
  std::vector<backend::ElfSymbol> symbols_;
  std::vector<DeviceAddress> function_arrays_;
};

}  // namespace

std::uint32_t Kernel::resident_teams(std::uint32_t threads, std::uint32_t dynamic_shared) const {
  int teams = 1;
  cuda_(&Driver::occupancy, &teams, function_, static_cast<int>(threads), dynamic_shared);
  return std::max(teams, 1) * multiprocessors_;
}

Result<std::unique_ptr<backend::Module>> load_module(BoundDriver cuda, const backend::DeviceInfo& device,
                                                     backend::Image image) {
  auto symbols = backend::elf_symbols(image);
  if (!symbols) return symbols.error();
  ModuleHandle handle = nullptr;
  const Code code = cuda(&Driver::load_module, &handle, image.data());
  if (code == Code::success) return std::make_unique<Module>(cuda, device, handle, std::move(*symbols));

  Error error = cuda.driver->describe(code, "load the program's device image");
  if (code == Code::invalid_image || code == Code::no_binary_for_gpu) {
    int version = 0;
    cuda.driver->driver_version(&version);
    error.remedy = text::format(
        "the driver supports CUDA {}.{}; rebuild with a toolkit no newer than that, or update it; if the "
        "toolkit is no newer, the image is damaged",
        version / 1000, version % 1000 / 10);
  }
  return error;
}

}  // namespace slipway::cuda
