// Ending a kernel with a reason.
#include "device/state.h"

namespace slipway::device {
namespace {

enum : uint32_t { unclaimed, being_written, written };
uint32_t report_state = unclaimed;

template <size_t Size>
void copy_text(char (&to)[Size], const char* from) {
#pragma nounroll
  for (size_t at = 0; at < Size && (to[at] = from[at]) != 0; ++at) {
  }
}

}  // namespace

[[gnu::noinline]] void fault(protocol::FaultKind kind, const char* text, uint64_t amount, const char* file,
                             uint32_t line) {
  if (target::compare_and_swap<Scope::device>(report_state, unclaimed, being_written) == unclaimed) {
    protocol::FaultReport& report = *image_environment().fault_report;
    report.kind = kind;
    report.team = target::block_index();
    report.thread = target::thread_index();
    report.line = line;
    report.amount = amount;
    copy_text(report.text, text);
    copy_text(report.file, file);
    target::fence<Scope::system>();
    target::store<Scope::device>(report_state, written);
  }
  // A trap stops every thread, the writer too.
  while (target::load<Scope::device>(report_state) != written) target::pause();
  __builtin_trap();
}

}  // namespace slipway::device
