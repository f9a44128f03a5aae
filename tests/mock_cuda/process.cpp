// What the mock replaces besides the driver: the registration of images, and operator new.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

#include "abi/clang.h"
#include "tests/mock_cuda/mock.h"

using namespace slipway;

namespace {

thread_local long allocations = 0;

// Owns the disguised images. It starts with what the runtime reads.
struct Registration {
  slipway::abi::Descriptor descriptor;
  slipway::abi::DeviceImage image;
  std::vector<std::byte> bytes;
};

std::mutex registrations_mutex;
auto& registrations() {
  static auto* const all = new std::unordered_map<const void*, Registration>;
  return *all;
}

void pass_on(const char* name, const Registration& registration) {
  reinterpret_cast<void (*)(const void*)>(dlsym(RTLD_NEXT, name))(&registration.descriptor);
}

}  // namespace

long mock::setting(const char* name, long otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtol(value, nullptr, 10) : otherwise;
}

void* operator new(std::size_t bytes) {
  allocations += mock::is_in_driver ? 0 : 1;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

extern "C" {

long mock_cuda_heap_allocations() { return allocations; }

void __tgt_register_lib(const slipway::abi::Descriptor* descriptor) {
  const std::span bitcode(descriptor->images->start, descriptor->images->end);
  mock::Disguise disguise{{}, bitcode.size()};
  std::memcpy(disguise.header.e_ident, ELFMAG, SELFMAG);
  disguise.header.e_machine = EM_CUDA;
  disguise.header.e_flags = mock::setting("MOCK_CUDA_SM", 80);

  std::unique_lock lock(registrations_mutex);
  Registration& own = registrations()[descriptor];
  lock.unlock();
  own.bytes.assign(as_host_address(&disguise), as_host_address(&disguise + 1));
  own.bytes.insert(own.bytes.end(), bitcode.begin(), bitcode.end());
  own.image = {own.bytes.data(), own.bytes.data() + own.bytes.size(), nullptr, nullptr};
  own.descriptor = {1, &own.image, descriptor->entries_begin, descriptor->entries_end};
  pass_on(__func__, own);
}

void __tgt_unregister_lib(const slipway::abi::Descriptor* descriptor) {
  std::unique_lock lock(registrations_mutex);
  const auto own = registrations().extract(descriptor);
  lock.unlock();
  pass_on(__func__, own.mapped());
}

}  // extern "C"
