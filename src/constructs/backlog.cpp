#include "constructs/backlog.h"

#include <algorithm>

namespace slipway::constructs {

bool Backlog::is_full() const {
  // Waiting once in so many launches costs under 1% of their time.
  constexpr std::size_t most_constructs = 1024;
  constexpr std::size_t most_kept_bytes = 64 * mib;
  constexpr std::size_t most_held_claims = 256;
  return constructs_ >= most_constructs || kept_bytes_ > most_kept_bytes ||
         held.claims.size() + held.items.size() > most_held_claims;
}

void Backlog::add(const observe::Construct& construct, const launch::Kernel* kernel) {
  ++constructs_;
  if (std::ranges::find(entries_, kernel, &Entry::kernel) == entries_.end())
    entries_.push_back({construct, kernel});
}

void Backlog::keep(std::shared_ptr<memory::Block> block) {
  if (!block || (!blocks_.empty() && blocks_.back() == block)) return;
  kept_bytes_ += block->bytes();
  blocks_.push_back(std::move(block));
}

const Backlog::Entry& Backlog::culprit(const Error& fault, DeviceAddress announced) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.kernel != nullptr && (fault.kernel.empty() ? entry.kernel->environment == announced
                                                            : entry.kernel->symbol.name == fault.kernel);
  });
  return found != entries_.end() ? *found : entries_.back();
}

void Backlog::clear() {
  entries_.clear();
  blocks_.clear();
  constructs_ = kept_bytes_ = 0;
}

}  // namespace slipway::constructs
