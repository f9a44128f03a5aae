#include "observe/trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/format.h"
#include "support/ranks.h"
#include "support/sizes.h"

namespace slipway::observe {
namespace {

constexpr std::string_view ending = "\n]}\n";
constexpr std::size_t most_pending_bytes = 256 * kib;
constexpr auto longest_delay = std::chrono::milliseconds(100);

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

unsigned thread_number() {
  static std::atomic<unsigned> count = 0;
  thread_local const unsigned number = count++;
  return number;
}

}  // namespace

Result<std::unique_ptr<Trace>> Trace::open(const std::string& path) {
  std::filesystem::path name = path;
  if (const auto rank = mpi_rank())
    name.replace_extension(text::format("{}{}", *rank, name.extension().string()));
  const int file = ::open(name.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (file >= 0 && lseek(file, 0, SEEK_CUR) == 0) return std::make_unique<Trace>(file);
  return Error{Errc::bad_setting,
               text::format("the trace cannot be written to {}: {}", name.string(), std::strerror(errno)),
               "give LIBOMPTARGET_PROFILE or --trace an ordinary file in a folder that you can write to"};
}

Trace::Trace(int file) : file_(file), process_(getpid()) {
  pending_ = R"({"displayTimeUnit":"ns","traceEvents":[)"
             "\n"
             R"({"ph":"M","pid":0,"name":"process_name","args":{"name":"host"}})";
  write_out();
}

Trace::~Trace() { close(file_); }

const std::string& Trace::name_of(const Construct& construct) {
  std::string& name = names_[construct.site()];
  if (name.empty()) name = json_string(construct.label());
  return name;
}

void Trace::began(const Construct& construct) {
  const std::scoped_lock lock(mutex_);
  running(construct) = {Clock::now(), {0, thread_number()}};
}

void Trace::copy(const Construct& construct, const CopyEvent& event) {
  const std::scoped_lock lock(mutex_);
  running(construct).bytes.at(std::to_underlying(phase_of(event.direction))) += event.bytes;
}

void Trace::launch(const Construct& construct, const LaunchEvent& event) {
  const std::scoped_lock lock(mutex_);
  Running& state = running(construct);
  state.teams = event.teams;
  state.threads = event.threads;
  // A thread goes on to other tasks while a nowait region runs, and the slices of one track must nest.
  if (construct.nowait)
    add_slice(state.thread, name_of(construct), state.start, Clock::now() - state.start, "");
}

void Trace::timed(const Construct& construct, const Span& span) {
  const std::scoped_lock lock(mutex_);
  const Track queue{construct.device + 1, construct.queue};
  Running& state = running(construct);
  if (span.phase == Phase::kernel)
    return add_slice(queue, name_of(construct), span.start, span.length,
                     text::format(R"("teams":{},"threads":{})", state.teams, state.threads));
  const auto phase = std::to_underlying(span.phase);
  constexpr std::array names{R"("to device")", R"("to host")", R"("within devices")"};
  add_slice(
      queue, names.at(phase), span.start, span.length,
      text::format(R"("bytes":{},"for":{})", std::exchange(state.bytes.at(phase), 0), name_of(construct)));
}

void Trace::ended(const Construct& construct) {
  const std::scoped_lock lock(mutex_);
  const Running& state = running(construct);
  const auto now = Clock::now();
  if (!construct.nowait || construct.kind != ConstructKind::target)
    add_slice(state.thread, name_of(construct), state.start, now - state.start, "");
  if (pending_.size() > most_pending_bytes || now - last_write_ > longest_delay) write_out();
}

void Trace::finish() {
  const std::scoped_lock lock(mutex_);
  write_out();
}

void Trace::add_slice(Track track, std::string_view name, Clock::time_point start, Duration length,
                      std::string_view arguments) {
  const auto [process, thread] = track;
  if (tracks_.insert(track).second) {
    pending_ += text::format(
        ",\n"
        R"({{"ph":"M","pid":{},"tid":{},"name":"thread_name","args":{{"name":"{} {}"}}}})",
        process, thread, process == 0 ? "thread" : "queue", thread);
    if (process > 0)
      pending_ += text::format(
          ",\n"
          R"({{"ph":"M","pid":{},"name":"process_name","args":{{"name":"device {}"}}}})",
          process, process - 1);
  }
  const auto from = Duration(start - origin_).count();
  pending_ += text::format(
      ",\n"
      R"({{"ph":"X","pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03},"name":{},"args":{{{}}}}})",
      process, thread, from / 1000, from % 1000, length.count() / 1000, length.count() % 1000, name,
      arguments);
}

void Trace::write_out() {
  const auto write_here = [&](std::string_view text) {
    return pwrite(file_, text.data(), text.size(), static_cast<off_t>(written_bytes_)) == std::ssize(text);
  };
  pending_ += ending;
  if (!is_full_ && getpid() == process_) {
    is_full_ = !write_here(pending_);
    if (!is_full_) written_bytes_ += pending_.size() - ending.size();
    if (is_full_)
      warn(write_here(ending) && ftruncate(file_, static_cast<off_t>(written_bytes_ + ending.size())) == 0
               ? "the trace ends here, because its disk is full"
               : "the trace could not be written");
  }
  pending_.clear();
  last_write_ = Clock::now();
}

}  // namespace slipway::observe
