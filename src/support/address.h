// Host and device addresses, as types that cannot be mixed up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace slipway {

using HostAddress = std::byte*;
enum class DeviceAddress : std::uintptr_t {};

constexpr std::uintptr_t bits(DeviceAddress address) { return std::to_underlying(address); }
inline std::uintptr_t bits(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

// Wraps around, so an offset may be a negative number in an unsigned type.
constexpr DeviceAddress operator+(DeviceAddress address, std::uintptr_t offset) {
  return DeviceAddress{bits(address) + offset};
}
constexpr std::uintptr_t operator-(DeviceAddress a, DeviceAddress b) { return bits(a) - bits(b); }

// The C interfaces carry device addresses as pointers. Every back end has one address space for host and
// device, so pinned memory has the same address on both sides.
inline DeviceAddress as_device_address(const void* pointer) { return DeviceAddress{bits(pointer)}; }
template <class T = std::byte>
T* as_pointer(DeviceAddress address) {
  return reinterpret_cast<T*>(bits(address));
}
inline HostAddress as_host_address(const void* pointer) {
  return static_cast<HostAddress>(const_cast<void*>(pointer));
}

}  // namespace slipway
