#include "launch/image.h"

#include <algorithm>

#include "protocol/copy.h"
#include "support/format.h"

namespace slipway::launch {
namespace {

template <class T>
Status write(DeviceAddress to, std::span<const T> values, backend::Queue& queue) {
  queue.upload(to, values.data(), values.size_bytes());
  return queue.wait();
}

template <class T>
Status write(DeviceAddress to, const T& value, backend::Queue& queue) {
  return write(to, std::span(&value, 1), queue);
}

}  // namespace

template <class T>
Status Image::read(const std::string& name, T& value, backend::Queue& queue) {
  const auto found = module_->global(name);
  if (!found) return found.error();
  const std::optional<backend::Global>& global = *found;
  if (!global) return {};
  if (global->bytes < sizeof value)
    return Error{Errc::bad_image, text::format("{} has a layout that Slipway does not know", name),
                 "rebuild with a supported Clang"};
  queue.download(&value, global->address, sizeof value);
  return queue.wait();
}

Status Image::load() {
  const backend::DeviceInfo& info = services_.device().info();
  limits_ = {info.multiprocessors, info.shared_bytes_per_team, services_.heap_bytes(),
             services_.settings().shared_stack_bytes};
  auto module = services_.device().load(bytes_);
  if (!module) return module.error();
  module_ = std::move(*module);
  for (const Symbol& symbol : program_->symbols)
    if (symbol.kind == Symbol::Kind::kernel) kernels_.emplace_back(*this, symbol);
  return {};
}

Status Image::start(backend::Queue& queue, const Surroundings& surroundings) {
  if (auto found = find_counterparts(queue, surroundings); !found || !services_.device().info().is_gpu)
    return found;
  if (auto matches = check_version(queue); !matches) return matches;
  if (auto written = write_environment(queue, surroundings); !written) return written;
  if (auto opened = open_channel(queue); !opened) return opened;
  auto copy_kernel = module_->kernel(protocol::copy_kernel_name);
  if (!copy_kernel) return copy_kernel.error();
  copy_kernel_ = std::move(*copy_kernel);
  const auto heap_descriptor = module_->global(protocol::heap_symbol);
  if (!heap_descriptor) return heap_descriptor.error();
  heap_descriptor_ = *heap_descriptor;
  lacks_heap_ = heap_descriptor_.has_value();
  return run(backend::LifetimeStep::construct, queue);
}

Status Image::check_version(backend::Queue& queue) {
  std::uint32_t version = 0;
  if (auto got = read(protocol::version_symbol, version, queue); !got || version == protocol::version)
    return got;
  return Error{
      Errc::bad_image,
      version == 0
          ? "the program's device code was not linked with Slipway's device runtime"
          : text::format("the program's device runtime speaks protocol {}, and this library speaks {}",
                         version, protocol::version),
      "relink the program with this Slipway's slipway-cc, slipway-c++ or slipway-fortran"};
}

Status Image::find_counterparts(backend::Queue& queue, const Surroundings& surroundings) {
  for (const Symbol& symbol : program_->symbols) {
    if (symbol.kind == Symbol::Kind::kernel) continue;
    const auto found = module_->global(symbol.name);
    if (!found) return found.error();
    const std::optional<backend::Global>& global = *found;
    // The device link drops a variable that is declared for the device but defined in a host-only file.
    if (!global) continue;
    DeviceAddress device = global->address;
    Status status;
    if (symbol.kind == Symbol::Kind::indirect_function)
      status = read(symbol.name, device, queue);
    else if (global->bytes != symbol.bytes)
      status = Error{Errc::bad_image,
                     text::format("the variable {} has {} bytes on the host and {} on the device",
                                  symbol.name, symbol.bytes, global->bytes),
                     "give it the same type in both compilations"};
    else if (symbol.kind == Symbol::Kind::reference && surroundings.shares_host_memory)
      status = write(device, symbol.referent, queue);
    if (!status) return status;
    counterparts_.push_back({symbol, device});
  }
  return {};
}

Status Image::write_environment(backend::Queue& queue, const Surroundings& surroundings) {
  std::vector<protocol::IndirectFunction> functions;
  for (const auto& [symbol, device] : counterparts_)
    if (symbol.kind == Symbol::Kind::indirect_function)
      functions.push_back({bits(symbol.host), bits(device)});
  std::ranges::sort(functions, {}, &protocol::IndirectFunction::host);
  if (!functions.empty()) {
    auto table = services_.pool().allocate(std::span(functions).size_bytes());
    if (!table) return table.error();
    indirect_functions_ = std::move(*table);
    if (auto written = write(indirect_functions_.address(),
                             std::span<const protocol::IndirectFunction>(functions), queue);
        !written)
      return written;
  }

  const backend::DeviceInfo& info = services_.device().info();
  const protocol::ImageEnvironment environment{
      .device_number = services_.number(),
      .device_count = surroundings.device_count,
      .processors = static_cast<std::int32_t>(info.multiprocessors * info.threads_per_multiprocessor),
      .max_teams = surroundings.default_teams,
      .teams_thread_limit = surroundings.default_thread_limit,
      .indirect_function_count = static_cast<std::uint32_t>(functions.size()),
      .indirect_functions = as_pointer<protocol::IndirectFunction>(indirect_functions_.address()),
      .fault_report = services_.fault_report(),
      .mailboxes = services_.mailboxes()};
  const auto global = module_->global(protocol::environment_symbol);
  if (!global) return global.error();
  return *global ? write((*global)->address, environment, queue) : Status{};
}

Status Image::open_channel(backend::Queue& queue) {
  const auto global = module_->global(protocol::channel_symbol);
  if (!global) return global.error();
  if (!*global) return {};
  const auto channel = services_.channel(queue);
  if (!channel) return channel.error();
  channel_ = *channel;
  return write((*global)->address, channel_->ends(), queue);
}

Status Image::run(backend::LifetimeStep step, backend::Queue& queue) {
  const auto kernel = module_->lifetime_kernel(step);
  if (!kernel) return kernel.error();
  if (*kernel == nullptr) return {};
  if (auto provided = provide_heap(queue); !provided) return provided;
  if (auto prepared = services_.prepare_for_recursion((*kernel)->info().frame_bytes); !prepared)
    return prepared;
  queue.launch(
      **kernel,
      {.dynamic_shared_bytes = protocol::slot_area_bytes(protocol::slot_count, 1), .may_print = true}, {});
  return queue.wait();
}

Status Image::describe(Kernel& kernel, backend::Queue& queue) {
  const std::string& name = kernel.symbol.name;
  auto code = module_->kernel(name);
  if (!code) return code.error();
  kernel.code = std::move(*code);
  KernelFacts& facts = kernel.facts;
  facts.info = kernel.code->info();
  if (!services_.device().info().is_gpu) return {};

  if (const std::size_t most = services_.device().info().max_stack_bytes; facts.info.frame_bytes > most)
    return Error{Errc::out_of_memory,
                 text::format("each thread needs {} of stack, and the device allows {}",
                              format_size(facts.info.frame_bytes), format_size(most)),
                 "map large arrays instead of making them private or firstprivate"};

  // A kernel with no environment is bare.
  const auto environment = module_->global(name + protocol::kernel_environment_suffix);
  if (!environment) return environment.error();
  kernel.environment = environment->value_or(backend::Global{}).address;
  if (auto got = read(name + protocol::kernel_environment_suffix, facts.environment, queue); !got) return got;
  if (facts.environment.mode > protocol::ExecutionMode::converted)
    return Error{Errc::unsupported,
                 "the kernel was built to run one loop iteration on each thread, with no loop",
                 "rebuild without -fopenmp-assume-teams-oversubscription and "
                 "-fopenmp-assume-threads-oversubscription"};
  if (auto got = read(name + protocol::kernel_traits_suffix, facts.traits, queue); !got) return got;
  measure_residency(*kernel.code, limits_, facts);
  return {};
}

Status Image::prepare_once(Kernel& kernel, backend::Queue& queue) {
  const std::scoped_lock lock(mutex_);
  if (kernel.is_ready) return {};
  Status status = describe(kernel, queue);
  if (status && services_.device().info().is_gpu && kernel.facts.traits.may_recurse != 0)
    status = services_.prepare_for_recursion(kernel.facts.info.frame_bytes);
  kernel.is_ready.store(status.has_value(), std::memory_order_release);
  return status;
}

Status Image::provide_heap(backend::Queue& queue) {
  if (!lacks_heap_) return {};
  const std::scoped_lock lock(mutex_);
  if (!lacks_heap_ || !heap_descriptor_) return {};
  const auto heap = services_.heap(queue);
  if (!heap) return heap.error();
  const Status written = write(heap_descriptor_->address, *heap, queue);
  lacks_heap_ = !written;
  return written;
}

}  // namespace slipway::launch
