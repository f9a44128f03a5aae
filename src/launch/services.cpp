#include "launch/services.h"

#include <cstring>

#include "support/format.h"

namespace slipway::launch {
namespace {

constexpr std::size_t recursion_stack_bytes = 4 * kib;
// The default heap is this share of the card: enough for a 1 MB shared local in every resident team of an
// H100.
constexpr std::size_t heap_share = 32;

template <std::size_t Size>
std::string_view text_of(const char (&text)[Size]) {  // NOLINT(*-c-arrays): the device's structure has them.
  return {text, strnlen(text, Size)};
}

}  // namespace

Status Services::start() {
  const backend::DeviceInfo& info = device_.info();
  if (!info.is_gpu) return {};
  if (settings_.stack_bytes > info.max_stack_bytes)
    return Error{
        Errc::bad_setting,
        text::format("LIBOMPTARGET_STACK_SIZE asks for {} of stack for each thread, and the {} allows {}",
                     format_size(*settings_.stack_bytes), info.name, format_size(info.max_stack_bytes)),
        "lower it"};
  if (settings_.heap_bytes >= info.memory_bytes)
    return Error{Errc::bad_setting,
                 text::format("LIBOMPTARGET_HEAP_SIZE asks for {}, and the {} has {} in all",
                              format_size(*settings_.heap_bytes), info.name, format_size(info.memory_bytes)),
                 "lower it"};
  heap_bytes_ =
      round_up(settings_.heap_bytes.value_or(info.memory_bytes / heap_share), protocol::heap_page_bytes);
  events_.emit(&observe::Listener::note, number_,
               text::format("heap size is {} bytes (LIBOMPTARGET_HEAP_SIZE), allocated if a kernel needs it",
                            heap_bytes_));
  if (auto reserved = reserve_stack(settings_.stack_bytes.value_or(0)); !reserved) return reserved;

  auto report = pinned_.allocate(sizeof(protocol::FaultReport));
  auto mailboxes = pinned_.allocate(protocol::Mailbox::count * sizeof(protocol::Mailbox));
  if (!report || !mailboxes) return (report ? mailboxes : report).error();
  mailboxes_ = std::move(*mailboxes);
  report_ = std::move(*report);
  *fault_report() = {};
  return {};
}

Status Services::reserve_stack(std::size_t bytes) {
  const auto in_force = device_.reserve_stack(bytes);
  if (!in_force)
    return Error{
        Errc::bad_setting, in_force.error().cause,
        "the GPU reserves a stack for every thread that it can hold; set a smaller LIBOMPTARGET_STACK_SIZE"};
  stack_bytes_ = *in_force;
  events_.emit(&observe::Listener::note, number_,
               text::format("stack size is {} bytes (LIBOMPTARGET_STACK_SIZE)", *in_force));
  return {};
}

Status Services::prepare_for_recursion(std::size_t frame_bytes) {
  const std::scoped_lock lock(mutex_);
  const std::size_t wanted =
      std::min(recursion_stack_bytes + frame_bytes / kib * kib, device_.info().max_stack_bytes);
  return settings_.stack_bytes || wanted <= stack_bytes_ ? Status{} : reserve_stack(wanted);
}

Result<protocol::Heap> Services::heap(backend::Queue& queue) {
  const std::scoped_lock lock(mutex_);
  if (heap_.page_count > 0) return heap_;

  std::size_t bytes = heap_bytes_;
  if (!settings_.heap_bytes) {
    pool_.trim();
    bytes = std::min(bytes, device_.free_memory() / 2);
  }
  const std::size_t pages = std::max<std::size_t>(bytes / protocol::heap_page_bytes, 1);
  const std::size_t header_bytes = protocol::heap_header_bytes(pages);
  auto memory = pool_.allocate(header_bytes + pages * protocol::heap_page_bytes);
  if (!memory)
    return Error{memory.error().code, "there is no room for the device heap: " + memory.error().cause,
                 "set a smaller LIBOMPTARGET_HEAP_SIZE"};
  queue.fill(memory->address(), 0, header_bytes);
  if (auto cleared = queue.wait(); !cleared) return cleared.error();

  heap_memory_ = std::move(*memory);
  heap_ = {as_pointer<protocol::PageHeader>(heap_memory_.address()),
           as_pointer<char>(heap_memory_.address() + header_bytes), static_cast<std::uint32_t>(pages)};
  events_.emit(&observe::Listener::note, number_,
               text::format("allocated a heap of {} bytes", pages * protocol::heap_page_bytes));
  return heap_;
}

Result<Channel*> Services::channel(backend::Queue& queue) {
  const std::scoped_lock lock(mutex_);
  if (channel_) return &*channel_;
  auto ring = pinned_.allocate(sizeof(protocol::Channel));
  auto counters = pool_.allocate(sizeof(protocol::ChannelCounters));
  if (!ring || !counters) return (ring ? counters : ring).error();
  std::memset(as_pointer(ring->address()), 0, sizeof(protocol::Channel));
  queue.fill(counters->address(), 0, sizeof(protocol::ChannelCounters));
  if (auto cleared = queue.wait(); !cleared) return cleared.error();
  return &channel_.emplace(std::move(*ring), std::move(*counters));
}

Error Services::explain(Error fault) const {
  using protocol::FaultKind;
  if (fault_report() == nullptr || fault.code == Errc::device_reset) return fault;
  const protocol::FaultReport& report = *fault_report();
  const std::string_view text = text_of(report.text);
  const auto with = [&](const std::string& cause, std::string remedy = {}) {
    return Error{Errc::kernel_fault,
                 text::format("team {}, thread {}: {}", report.team, report.thread, cause),
                 std::move(remedy),
                 {},
                 fault.kernel};
  };
  switch (report.kind) {
    case FaultKind::none:
      break;
    case FaultKind::assertion:
      return with(text::format("assertion '{}' failed at {}:{}", text, text_of(report.file), report.line));
    case FaultKind::error_directive:
      return with(text::format("reached an error directive: {}", text));
    case FaultKind::abort:
      return with(std::string(text));
    case FaultKind::heap_exhausted:
      return with(text::format("the device heap of {} has no room for {} of {}",
                               format_size(heap_.page_count * protocol::heap_page_bytes),
                               format_size(report.amount), text),
                  "raise LIBOMPTARGET_HEAP_SIZE, or run fewer teams");
    case FaultKind::invalid_free:
      return with(text::format("freed {:#x}, which is not a live block of the device heap", report.amount),
                  "free each block once, and only those from malloc, new or omp_alloc on this device");
    case FaultKind::lock_step_deadlock:
      return with(
          "deadlock: it waits for a lock held by another thread of its own wave, and AMD lanes run in lock "
          "step",
          "use a critical construct, or loop on omp_test_lock with the guarded code inside the loop");
    case FaultKind::unsupported:
      return with(text::format("not supported on a GPU: {}", text));
  }
  return fault;
}

}  // namespace slipway::launch
