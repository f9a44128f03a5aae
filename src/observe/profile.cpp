#include "observe/profile.h"

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "support/format.h"
#include "support/ranks.h"
#include "support/sizes.h"

namespace slipway::observe {
namespace {

constexpr std::size_t most_arrays_per_row = 64;
// Below these, the waste is too small to be worth a programmer's time.
constexpr std::uint64_t least_repeats = 5;
constexpr std::size_t least_array_bytes = 1 * kib;
constexpr Duration least_kernel_time = std::chrono::microseconds(20);

constexpr std::size_t index_of(Phase phase) { return std::to_underlying(phase); }

std::string time_text(Duration time) {
  const double microseconds = std::chrono::duration<double, std::micro>(time).count();
  if (microseconds < 1e3) return text::format("{:.1f} us", microseconds);
  return microseconds < 1e6 ? text::format("{:.2f} ms", microseconds / 1e3)
                            : text::format("{:.2f} s", microseconds / 1e6);
}

std::string traffic_text(std::uint64_t bytes, Duration time) {
  if (bytes == 0) return "";
  return text::format(
      "{} at {:.3g} GB/s", format_size(bytes),
      static_cast<double>(bytes) / static_cast<double>(std::max<Duration::rep>(time.count(), 1)));
}

// The first two columns are text, and the others numbers.
std::string table_text(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const auto& cells : lines)
    for (std::size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], cells[column].size());
  std::string text;
  for (const auto& cells : lines) {
    for (std::size_t column = 0; column < cells.size(); ++column)
      text += column < 2 ? text::format("{:<{}}  ", cells[column], widths[column])
                         : text::format("{:>{}}  ", cells[column], widths[column]);
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace

Profile::Row& Profile::row_of(const Construct& construct) {
  Row*& row = sites_[construct.site()];
  if (row == nullptr) {
    Row fresh{construct.place(), std::string(construct.title())};
    row = &rows_.try_emplace({fresh.place, fresh.title}, fresh).first->second;
  }
  return *row;
}

void Profile::began(const Construct& construct) {
  const std::scoped_lock lock(mutex_);
  ++row_of(construct).calls;
}

void Profile::mapping(const Construct& construct, const MappingEvent& event) {
  if (event.action != MappingEvent::Action::created || event.bytes < least_array_bytes) return;
  const std::scoped_lock lock(mutex_);
  auto& arrays = row_of(construct).arrays;
  if (arrays.size() < most_arrays_per_row && !arrays.contains(event.host))
    arrays[event.host].name = variable_name(event.name);
  if (const auto array = arrays.find(event.host); array != arrays.end()) {
    array->second.bytes = event.bytes;
    ++array->second.times_created;
  }
}

void Profile::copy(const Construct& construct, const CopyEvent& event) {
  const std::scoped_lock lock(mutex_);
  row_of(construct).bytes.at(index_of(phase_of(event.direction))) += event.bytes;
}

void Profile::launch(const Construct& construct, const LaunchEvent& event) {
  const std::scoped_lock lock(mutex_);
  row_of(construct).launch.emplace(event).kernel = {};
}

void Profile::timed(const Construct& construct, const Span& span) {
  const std::scoped_lock lock(mutex_);
  row_of(construct).time.at(index_of(span.phase)) += span.length;
}

std::string Profile::advice_for(const Row& row) {
  std::string text;
  for (const auto& [host, array] : row.arrays)
    if (array.times_created >= least_repeats)
      text += text::format(
          "{}: {} ({}) was mapped afresh {} times; keep it on the device with target data around the loop\n",
          row.place, array.name.empty() ? "an array" : "'" + array.name + "'", format_size(array.bytes),
          array.times_created);
  if (!row.launch || row.time.at(index_of(Phase::kernel)) < least_kernel_time * row.calls) return text;
  if (row.launch->is_on_gpu && row.launch->teams < row.launch->multiprocessors)
    text += text::format(
        "{}: the grid has {} team{} for {} multiprocessors; use teams distribute, collapse more loops, "
        "or raise num_teams\n",
        row.place, row.launch->teams, row.launch->teams == 1 ? "" : "s", row.launch->multiprocessors);
  if (row.launch->mode == protocol::ExecutionMode::generic && row.launch->threads > 1)
    text += text::format(
        "{}: the kernel runs in generic mode, where one thread wakes the others for each parallel "
        "region; -Rpass-analysis=openmp-opt says why\n",
        row.place);
  return text;
}

std::string Profile::report() const {
  const std::scoped_lock lock(mutex_);
  const auto total_of = [](const Row* row) { return std::reduce(row->time.begin(), row->time.end()); };
  std::vector<const Row*> rows;
  Duration total{};
  for (const auto& [key, row] : rows_) total += total_of(rows.emplace_back(&row));
  std::ranges::sort(rows, std::greater{}, total_of);

  std::vector<std::vector<std::string>> lines{{"place", "construct", "calls", "share", "kernel time",
                                               "per call", "teams x threads", "registers", "to device",
                                               "to host"}};
  std::string advice;
  for (const Row* row : rows) {
    const Duration kernel = row->time.at(index_of(Phase::kernel));
    const auto of_launch = [&](std::string text) { return row->launch ? std::move(text) : ""; };
    const LaunchEvent launch = row->launch.value_or(LaunchEvent{});
    const auto traffic = [&](Phase phase) {
      return traffic_text(row->bytes.at(index_of(phase)), row->time.at(index_of(phase)));
    };
    lines.push_back({row->place, row->title, std::to_string(row->calls),
                     text::format("{}%", 100 * total_of(row) / std::max(total, Duration(1))),
                     of_launch(time_text(kernel)),
                     of_launch(time_text(kernel / std::max<std::uint64_t>(row->calls, 1))),
                     of_launch(text::format("{} x {}", launch.teams, launch.threads)),
                     launch.registers > 0 ? std::to_string(launch.registers) : "", traffic(Phase::upload),
                     traffic(Phase::download)});
    advice += advice_for(*row);
  }
  const std::string rank = mpi_rank() ? text::format(" of rank {}", *mpi_rank()) : "";
  if (rows.empty())
    return text::format("slipway: profile{}: nothing ran on a device; slipway info says why\n", rank);
  return text::format("slipway: profile{}: {} of device time\n{}{}{}", rank, time_text(total),
                      table_text(lines), advice.empty() ? "" : "\nWorth a look:\n", advice);
}

void Profile::finish() {
  std::fflush(stdout);
  std::fputs(report().c_str(), stderr);
}

}  // namespace slipway::observe
