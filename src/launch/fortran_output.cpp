#include "launch/fortran_output.h"

#include <atomic>
#include <cstring>
#include <deque>
#include <string>

#include "support/libraries.h"

namespace slipway::launch {
namespace {

using protocol::fortran::Descriptor;
using protocol::fortran::OutputStep;

constexpr const char* origin = "a target region";
constinit std::atomic<const FortranOutput*> output = nullptr;

}  // namespace

void print_with(const FortranOutput& functions) {
  if (const FortranOutput* none = nullptr; output.compare_exchange_strong(none, &functions))
    dlopen(file_loaded_at(&functions).value().path.data(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

int print(std::string_view statement) {
  using enum OutputStep::Kind;
  const FortranOutput& fortran = *output.load();
  void* running = nullptr;
  int unit = 0;
  // Each is aligned, and the format must last as long as the statement.
  std::deque<std::string> contents;
  for (OutputStep step{}; !statement.empty(); statement.remove_prefix(sizeof step + step.bytes)) {
    std::memcpy(&step, statement.data(), sizeof step);
    char* bytes = contents.emplace_back(statement.substr(sizeof step, step.bytes)).data();
    if (running == nullptr) unit = step.unit;
    if (step.kind == list) running = fortran.begin_list(unit, origin, 0);
    if (step.kind == formatted)
      running = fortran.begin_formatted(bytes, step.bytes, nullptr, unit, origin, 0);
    if (step.kind == OutputStep::Kind::flush) running = fortran.begin_flush(unit, origin, 0);
    if (step.kind == advance) fortran.set_advance(running, bytes, step.bytes);
    if (step.kind != item) continue;
    Descriptor items{bytes, step.element_bytes, Descriptor::current_version, 1, step.type, 0, 0, {}};
    items.axes[0] = {1,
                     static_cast<std::int64_t>(step.element_bytes > 0 ? step.bytes / step.element_bytes : 1),
                     static_cast<std::int64_t>(step.element_bytes)};
    fortran.add_items(running, items);
  }
  fortran.end(running);
  return unit;
}

void flush(int unit) { output.load()->end(output.load()->begin_flush(unit, origin, 0)); }

}  // namespace slipway::launch
