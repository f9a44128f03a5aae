// NVTX has no library: its headers come with the CUDA toolkit, which our build does not need. A profiler
// names a library of its own in the environment, and that library fills in a table of functions that we
// provide.
#include "observe/nvtx.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

namespace slipway::observe {
namespace {

using Function = void (*)();

// The numbers of nvtxTypes.h, version 3.
constexpr std::uint32_t callbacks_table = 1;
constexpr std::uint32_t version_table = 3;
constexpr int core_module = 1;
constexpr std::size_t push_function = 9;
constexpr std::size_t pop_function = 11;
// By module, from 1: core, CUDA, OpenCL, CUDA runtime, domains and synchronisation.
constexpr std::array<unsigned, 7> functions_in_module{0, 16, 9, 15, 7, 16, 7};

struct Module {
  std::array<Function, 16> functions;
  std::array<Function*, 17> places;
};
constinit std::array<Module, functions_in_module.size()> modules{};

int get_module(int number, Function*** table, unsigned* size) {
  if (number < core_module || number >= std::ssize(modules)) return 0;
  Module& module = modules.at(number);
  for (unsigned index = 1; index < functions_in_module.at(number); ++index)
    module.places.at(index) = &module.functions.at(index);
  if (table != nullptr) *table = module.places.data();
  if (size != nullptr) *size = functions_in_module.at(number);
  return 1;
}

const void* get_export_table(std::uint32_t which) {
  static constexpr struct {
    std::size_t bytes = 16;
    decltype(&get_module) get = get_module;
  } callbacks;
  static constexpr struct {
    std::size_t bytes = 24;
    std::uint32_t version = 3;
    std::uint32_t reserved = 0;
    void (*hear_version)(std::uint32_t) = [](std::uint32_t) {};
  } version;
  if (which == callbacks_table) return &callbacks;
  return which == version_table ? &version : nullptr;
}

// A range must end on the thread that began it, so that of a nowait region ends with the launch.
class Nvtx final : public Listener {
 public:
  void began(const Construct& construct) override { push_(construct.label().c_str()); }
  void launched(const Construct& construct) override {
    if (construct.nowait) pop_();
  }
  void ended(const Construct& construct) override {
    if (!construct.nowait || construct.kind != ConstructKind::target) pop_();
  }
  [[nodiscard]] bool is_connected() const { return push_ != nullptr && pop_ != nullptr; }

 private:
  int (*push_)(const char*) =
      reinterpret_cast<int (*)(const char*)>(modules[core_module].functions[push_function]);
  int (*pop_)() = reinterpret_cast<int (*)()>(modules[core_module].functions[pop_function]);
};

}  // namespace

std::unique_ptr<Listener> open_nvtx() {
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  void* library = path != nullptr && *path != 0 ? dlopen(path, RTLD_LAZY) : nullptr;
  void* entry = library != nullptr ? dlsym(library, "InitializeInjectionNvtx2") : nullptr;
  if (entry == nullptr ||
      reinterpret_cast<int (*)(decltype(&get_export_table))>(entry)(get_export_table) == 0)
    return nullptr;
  auto nvtx = std::make_unique<Nvtx>();
  return nvtx->is_connected() ? std::move(nvtx) : nullptr;
}

}  // namespace slipway::observe
