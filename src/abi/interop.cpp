// The interop directive and its routines: they hand CUDA's stream and context to the program.
#include <array>
#include <variant>

#include "abi/libomp.h"
#include "abi/process.h"
#include "abi/runtime.h"
#include "constructs/operation.h"

namespace slipway::abi {
namespace {

struct Interop {
  constructs::Device& device;
  std::unique_ptr<backend::Queue> queue;  // Only for targetsync.
};

// The values of omp_interop_property_t, omp_interop_rc_t and omp_interop_fr_t.
constexpr int first_property = -9;
enum ReturnCode : std::int8_t {
  no_value = 1,
  ok = 0,
  empty = -1,
  out_of_range = -2,
  is_int = -3,
  is_pointer = -4,
  is_string = -5,
  other = -6
};
constexpr std::intptr_t foreign_runtime_cuda = 1;
constexpr std::intptr_t vendor_nvidia = 11;
constexpr std::int32_t targetsync_type = 2;

using Value = std::variant<std::monostate, std::intptr_t, void*, const char*>;

struct Property {
  const char* name;
  const char* type;
  Value value;
};

// In the order of omp_interop_property_t, from -1 down.
Property property_of(const Interop& interop, int id) {
  const auto native = interop.device.backend().native_handles();
  const auto if_cuda = [&](Value value) { return native ? value : Value{}; };
  const backend::NativeHandles handles = native.value_or(backend::NativeHandles{});
  void* stream = interop.queue ? interop.queue->hand_out() : nullptr;
  return std::array<Property, -first_property>{
      {
          {"fr_id", "omp_interop_fr_t", if_cuda(foreign_runtime_cuda)},
          {"fr_name", "const char*", if_cuda("cuda")},
          {"vendor", "int", if_cuda(vendor_nvidia)},
          {"vendor_name", "const char*", if_cuda("nvidia")},
          {"device_num", "int", std::intptr_t{interop.device.number()}},
          {"platform", nullptr, {}},
          {"device", "CUdevice", if_cuda(handles.device)},
          {"device_context", "CUcontext", if_cuda(handles.context)},
          {"targetsync", "cudaStream_t", stream != nullptr ? Value{stream} : Value{}},
      }}
      .at(-1 - id);
}

bool is_known(const Interop* interop, int id) { return interop != nullptr && id < 0 && id >= first_property; }

template <class T>
T get(const Interop* interop, int id, int* code) {
  const Value value = is_known(interop, id) ? property_of(*interop, id).value : Value{};
  const T* wanted = std::get_if<T>(&value);
  if (code != nullptr && !is_known(interop, id))
    *code = interop == nullptr ? empty : out_of_range;
  else if (code != nullptr)
    *code = wanted != nullptr ? ok : std::array{no_value, is_int, is_pointer, is_string}.at(value.index());
  return wanted != nullptr ? *wanted : T{};
}

void wait_for_deferred_work(constructs::Device& device) {
  if (const Status settled = constructs::settle(device); !settled) fail(settled.error());
}

// Clang makes no task for the directive, so even with nowait it completes before it returns.
void synchronise(const Ident* ident, std::int32_t thread, Interop* interop, std::int32_t count,
                 Dependence* dependences) {
  if (count > 0) __kmpc_omp_wait_deps(ident, thread, count, dependences, 0, nullptr);
  const Visit visit;
  if (interop != nullptr) wait_for_deferred_work(interop->device);
  if (interop == nullptr || !interop->queue) return;
  interop->queue->hand_out();
  if (const Status done = interop->queue->wait(); !done)
    fail(constructs::locate(done.error(), {.source = ident->source, .routine = "interop"},
                            interop->device.number()));
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming)
extern "C" {

void __tgt_interop_init(const Ident* ident, std::int32_t thread, Interop** variable, std::int32_t type,
                        std::int32_t number, std::int32_t count, Dependence* dependences,
                        std::int32_t /*nowait*/) {
  const observe::Construct construct{.source = ident->source, .routine = "interop"};
  synchronise(ident, thread, nullptr, count, dependences);
  const Visit visit;
  *variable = nullptr;
  const auto device = Runtime::get().device_for_construct(number);
  if (!device) fail(constructs::locate(device.error(), construct, -1));
  if (*device == nullptr) return;
  auto queue = type == targetsync_type ? (*device)->backend().create_queue() : nullptr;
  if (!queue) fail(constructs::locate(queue.error(), construct, (*device)->number()));
  (*device)->mark_used();
  (*device)->note_exposure();
  wait_for_deferred_work(**device);
  *variable = new Interop{**device, std::move(*queue)};
}

void __tgt_interop_use(const Ident* ident, std::int32_t thread, Interop** variable, std::int32_t /*device*/,
                       std::int32_t count, Dependence* dependences, std::int32_t /*nowait*/) {
  synchronise(ident, thread, *variable, count, dependences);
}

void __tgt_interop_destroy(const Ident* ident, std::int32_t thread, Interop** variable,
                           std::int32_t /*device*/, std::int32_t count, Dependence* dependences,
                           std::int32_t /*nowait*/) {
  synchronise(ident, thread, *variable, count, dependences);
  const Visit visit;
  delete std::exchange(*variable, nullptr);
}

int omp_get_num_interop_properties(const Interop*) { return 0; }
std::intptr_t omp_get_interop_int(const Interop* interop, int id, int* code) {
  return get<std::intptr_t>(interop, id, code);
}
void* omp_get_interop_ptr(const Interop* interop, int id, int* code) { return get<void*>(interop, id, code); }
const char* omp_get_interop_str(const Interop* interop, int id, int* code) {
  return get<const char*>(interop, id, code);
}

const char* omp_get_interop_name(const Interop* interop, int id) {
  return is_known(interop, id) ? property_of(*interop, id).name : nullptr;
}
const char* omp_get_interop_type_desc(const Interop* interop, int id) {
  return is_known(interop, id) ? property_of(*interop, id).type : nullptr;
}

const char* omp_get_interop_rc_desc(const Interop*, int code) {
  constexpr std::array texts{"the property has no value on this device",
                             "success",
                             "the interop object is omp_interop_none",
                             "there is no such property",
                             "the property is an integer",
                             "the property is a pointer",
                             "the property is a string",
                             "another error"};
  return code <= no_value && code >= other ? texts.at(no_value - code) : nullptr;
}
// libomp passes the call on under this spelling.
const char* omp_get_interop_rec_desc(const Interop* interop, int code) {
  return omp_get_interop_rc_desc(interop, code);
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier, *-identifier-naming)

}  // namespace slipway::abi
