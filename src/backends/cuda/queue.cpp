#include "backends/cuda/queue.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <chrono>

#include "backends/cuda/module.h"

namespace slipway::cuda {
namespace {

using Clock = std::chrono::steady_clock;

// A thread that sleeps in the driver wakes 0.1 to 0.3 ms late on an H200, and one that spins holds a core. So
// it spins briefly, or for longer if that would have seen the end of its last few long waits.
class SpinLimit {
 public:
  [[nodiscard]] Clock::duration get() const { return near_misses_ >= 3 ? extended : brief; }
  void note_wait(Clock::duration length) {
    if (length > brief) near_misses_ = length < extended ? std::min(near_misses_ + 1, 3) : 0;
  }

 private:
  static constexpr std::chrono::milliseconds brief{5}, extended{40};
  int near_misses_ = 0;
};

Copy3DSide describe(const backend::BoxSide& side) {
  return {.address = as_device_address(side.start), .pitch = side.row_pitch, .height = side.rows_per_plane};
}

class Queue final : public backend::Queue {
 public:
  Queue(BoundDriver cuda, Stream stream) : cuda_(cuda), stream_(stream, {cuda}) {}

  void upload(DeviceAddress to, const void* from, std::size_t bytes) override {
    enqueue("copy to the device", &Driver::upload, to, from, bytes, stream_.get());
  }
  void download(void* to, DeviceAddress from, std::size_t bytes) override {
    enqueue("copy from the device", &Driver::download, to, from, bytes, stream_.get());
  }
  void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) override {
    enqueue("copy between device addresses", &Driver::copy, to, from, bytes, stream_.get());
  }
  void copy_box(const backend::BoxCopy& box) override {
    const Copy3D copy{describe(box.from), describe(box.to), box.row_bytes, box.rows, box.planes};
    enqueue("copy a rectangle", &Driver::copy_3d, &copy, stream_.get());
  }
  void fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) override {
    enqueue("fill device memory", &Driver::fill, to, value, bytes, stream_.get());
  }

  void launch(const backend::Kernel& kernel, const backend::Grid& grid,
              std::span<const std::uint64_t> parameters) override {
    may_have_output_ |= grid.may_print;
    parameter_addresses_.clear();
    for (const std::uint64_t& parameter : parameters)
      parameter_addresses_.push_back(as_host_address(&parameter));
    enqueue("launch the kernel", &Driver::launch, static_cast<const Kernel&>(kernel).function(),
            grid.teams[0], grid.teams[1], grid.teams[2], grid.threads[0], grid.threads[1], grid.threads[2],
            grid.dynamic_shared_bytes, stream_.get(), parameter_addresses_.data(), nullptr);
  }

  void set_mark(std::size_t mark) override { record(marks_.at(mark), event_without_timing); }
  Status wait_for_mark(std::size_t mark) override {
    return await(&Driver::query_event, marks_.at(mark).get());
  }

  void set_stamp(std::size_t stamp) override {
    record(stamps_.at(stamp), 0);
    last_stamp_ = stamps_.at(stamp).get();
  }
  Result<std::chrono::nanoseconds> time_between(std::size_t earlier, std::size_t later) override {
    return time_between(stamps_.at(earlier).get(), stamps_.at(later).get());
  }

  bool has_failed() override { return !status_; }
  Status wait() override {
    if (!std::exchange(has_work_, false)) return status_;
    // A stamp is written about 2 us before the stream counts as idle.
    if (last_stamp_ != nullptr)
      (void)time_between(last_stamp_, last_stamp_);
    else
      (void)await(&Driver::query_stream, stream_.get());
    // A blocking wait makes the driver print what kernels have written. Even on an idle stream it takes 1.4
    // us.
    if (status_ && std::exchange(may_have_output_, false))
      note("wait for the device", cuda_(&Driver::wait_for_stream, stream_.get()));
    return status_;
  }
  void note_finished() override { has_work_ = false; }
  bool is_idle() override {
    const Code code = status_ ? cuda_(&Driver::query_stream, stream_.get()) : Code::success;
    if (code != Code::not_ready) note("wait for the device", code);
    return code != Code::not_ready;
  }

  void* hand_out() override {
    has_work_ = may_have_output_ = true;
    last_stamp_ = nullptr;
    return stream_.get();
  }

 private:
  template <class Function, class... Arguments>
  void enqueue(std::string_view action, Function Driver::* function, Arguments... arguments) {
    has_work_ = true;
    last_stamp_ = nullptr;
    if (status_) note(action, cuda_(function, arguments...));
  }

  Result<std::chrono::nanoseconds> time_between(Event earlier, Event later) {
    float milliseconds = 0;
    if (auto ended = await(&Driver::time_between, &milliseconds, earlier, later); !ended)
      return ended.error();
    return std::chrono::round<std::chrono::nanoseconds>(
        std::chrono::duration<double, std::milli>(milliseconds));
  }

  void record(OwnedEvent& event, unsigned flags) {
    if (!event) {
      Event created = nullptr;
      enqueue("create an event", &Driver::create_event, &created, flags);
      event = OwnedEvent(created, {cuda_});
    }
    enqueue("record an event", &Driver::record_event, event.get(), stream_.get());
  }

  // Until the query says something other than "not ready".
  template <class Query, class... Arguments>
  Status await(Query Driver::* query, Arguments... arguments) {
    if (!status_) return status_;
    const auto start = Clock::now();
    Code code = Code::not_ready;
    while (status_ && (code = cuda_(query, arguments...)) == Code::not_ready)
      if (Clock::now() - start > spin_limit_.get()) sleep_until_idle();
    spin_limit_.note_wait(Clock::now() - start);
    if (status_) note("wait for the device", code);
    return status_;
  }

  void sleep_until_idle() {
    const bool had_work = has_work_;
    record(alarm_, event_without_timing | event_blocks_waiter);
    has_work_ = had_work;
    if (status_) note("wait for the device", cuda_(&Driver::wait_for_event, alarm_.get()));
  }

  void note(std::string_view action, Code code) {
    if (code != Code::success) status_ = cuda_.driver->describe(code, action);
  }

  BoundDriver cuda_;
  OwnedStream stream_;
  std::array<OwnedEvent, mark_count> marks_;
  std::array<OwnedEvent, stamp_count> stamps_;
  OwnedEvent alarm_;
  SpinLimit spin_limit_;
  absl::InlinedVector<void*, 32> parameter_addresses_;
  Event last_stamp_ = nullptr;  // Set while a stamp is the last thing on the stream.
  Status status_;
  bool has_work_ = false;
  bool may_have_output_ = false;
};

}  // namespace

Result<std::unique_ptr<backend::Queue>> create_queue(BoundDriver cuda) {
  Stream stream = nullptr;
  if (const Code code = cuda(&Driver::create_stream, &stream, stream_non_blocking); code != Code::success)
    return cuda.driver->describe(code, "create a stream");
  return std::make_unique<Queue>(cuda, stream);
}

}  // namespace slipway::cuda
