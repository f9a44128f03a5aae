#pragma once

#include "backends/backend.h"
#include "backends/cuda/context.h"

namespace slipway::cuda {

class Kernel final : public backend::Kernel {
 public:
  Kernel(BoundDriver cuda, Function function, std::uint32_t multiprocessors, const backend::KernelInfo& info)
      : cuda_(cuda), function_(function), multiprocessors_(multiprocessors), info_(info) {}

  [[nodiscard]] const backend::KernelInfo& info() const override { return info_; }
  [[nodiscard]] std::uint32_t resident_teams(std::uint32_t threads,
                                             std::uint32_t dynamic_shared) const override;
  [[nodiscard]] Function function() const { return function_; }

 private:
  BoundDriver cuda_;
  Function function_;
  std::uint32_t multiprocessors_;
  backend::KernelInfo info_;
};

Result<std::unique_ptr<backend::Module>> load_module(BoundDriver cuda, const backend::DeviceInfo& device,
                                                     backend::Image image);

}  // namespace slipway::cuda
