// The messages that LIBOMPTARGET_INFO asks for.
#pragma once

#include "observe/events.h"

namespace slipway::observe {

class Log final : public Listener {
 public:
  enum Bit : std::uint32_t {
    kernel_arguments = 0x1,
    existing_mappings = 0x2,
    table_dump = 0x4,
    table_changes = 0x8,
    launches = 0x10,
    copies = 0x20,
    absent_mappings = 0x40,
  };

  void set_mask(std::uint32_t mask) { mask_ = mask; }
  [[nodiscard]] bool shows(std::uint32_t any_of) const {
    return (mask_.load(std::memory_order_relaxed) & any_of) != 0;
  }

  void note(int device, std::string_view text) override;
  void began(const Construct& construct) override;
  void argument(const Construct& construct, const ArgumentEvent& event) override;
  void mapping(const Construct& construct, const MappingEvent& event) override;
  void copy(const Construct& construct, const CopyEvent& event) override;
  void launch(const Construct& construct, const LaunchEvent& event) override;

 private:
  std::atomic<std::uint32_t> mask_ = 0;
};

void print_info(int device, std::string_view text);

}  // namespace slipway::observe
