#include "tools/slipway/info.h"

#include <unistd.h>

#include <format>
#include <print>
#include <set>

#include "backends/discovery.h"
#include "constructs/device.h"
#include "support/text.h"
#include "tools/slipway/program_file.h"

namespace slipway::tool {
namespace {

using backend::ImageKind;

void print_settings() {
  std::print("Settings\n");
  for (const Setting& setting : settings_table()) {
    const char* value = std::getenv(std::string(setting.name).c_str());
    const std::string_view text = trimmed(value != nullptr ? value : "");
    std::print("  {:<42}{}\n", setting.name,
               text.empty() ? std::format("({})", setting.by_default) : std::string(text));
  }
}

void print_device(const backend::DeviceInfo& info) {
  std::print("  {}, --offload-arch={}, {}\n    {} of memory, {} multiprocessors", info.name,
             info.architecture, info.uid, format_size(info.memory_bytes), info.multiprocessors);
  if (info.is_gpu)
    std::print(" of {} threads, {} of shared memory for a team, up to {} of stack for a thread",
               info.threads_per_multiprocessor, format_size(info.shared_bytes_per_team),
               format_size(info.max_stack_bytes));
  std::print("\n    unified_shared_memory: {}\n", info.reaches_pageable_memory ? "yes" : "no");
}

void print_kernel_places(const launch::Program& program) {
  for (const launch::Symbol& symbol : program.symbols)
    std::print("  {}\n", observe::place_of_kernel(symbol.name));
}

// Loads the image as the program would, so that it fails in the same ways.
Status print_kernels(std::unique_ptr<backend::Device> backend,
                     const std::shared_ptr<launch::Program>& program, const Settings& settings) {
  const backend::Image bytes = backend->choose(program->images).value_or(backend::Image{});
  observe::Events events;
  memory::CopyCrew crew(1);
  constructs::Device device(std::move(backend), 0, {settings, events, crew});
  if (auto started = device.start(); !started) return started;
  const auto executor = device.lease_executor();
  if (!executor) return executor.error();
  std::print("Kernels on the {}\n", device.info().name);
  // A cpu image is a library, which needs the program around it.
  if (!device.info().is_gpu) {
    print_kernel_places(*program);
    return {};
  }
  launch::Image image(device.services(), program, {bytes.begin(), bytes.end()});
  if (auto loaded = image.load(); !loaded) return loaded;
  if (auto started = image.start((*executor)->queue(), {1, 0, 0, false}); !started) return started;

  constexpr std::string_view columns = "  {:<13}{:>10}{:>14}{:>14}{:>14}  {}\n";
  std::print(columns, "mode", "registers", "shared", "stack", "most threads", "function:line");
  for (launch::Kernel& kernel : image.kernels()) {
    if (auto described = image.describe(kernel, (*executor)->queue()); !described) return described;
    const backend::KernelInfo& info = kernel.facts.info;
    std::print(columns, observe::mode_name(kernel.facts.environment.mode),
               info.registers > 0 ? std::to_string(info.registers) : "-",
               format_size(info.static_shared_bytes), format_size(info.frame_bytes), info.max_threads,
               observe::place_of_kernel(kernel.symbol.name));
  }
  return {};
}

Status print_machine(const Settings& settings) {
  Status has_gpu;
  std::print("Devices\n");
  for (const ImageKind kind : {ImageKind::cubin, ImageKind::bitcode, ImageKind::host}) {
    const auto devices = backend::find_devices(kind, settings);
    if (!devices && kind == ImageKind::cubin) has_gpu = devices.error();
    if (devices)
      for (const auto& device : *devices) print_device(device->info());
  }
  return has_gpu;
}

Status print_program(const std::string& name, const Settings& settings) {
  const auto program = read_program(name);
  if (!program) return program.error();
  std::vector<backend::ImageFormat> formats;
  std::set<ImageKind> kinds;
  std::print("Images in {}\n", name);
  for (const backend::Image image : (*program)->images) {
    kinds.insert(formats.emplace_back(backend::identify(image)).kind);
    std::print("  {}, {}\n", formats.back().architecture(), format_size(image.size()));
  }

  std::optional<Error> obstacle;
  std::unique_ptr<backend::Device> first;
  std::print("Devices\n");
  for (const ImageKind kind : kinds) {
    auto devices = backend::find_devices(kind, settings);
    if (!devices) obstacle = obstacle.value_or(devices.error());
    for (auto& device : devices ? std::span(*devices) : std::span<std::unique_ptr<backend::Device>>{}) {
      print_device(device->info());
      if (!device->choose((*program)->images))
        obstacle = backend::wrong_architecture(device->info(), formats);
      else if (!first)
        first = std::move(device);
    }
  }
  if (first) return print_kernels(std::move(first), *program, settings);
  std::print("  none that can run it\nKernels\n");
  print_kernel_places(**program);
  return obstacle.value_or(Error{Errc::no_device, "there is no device"});
}

}  // namespace

Status print_info(const std::string& program) {
  const auto settings = parse_settings(environ);
  if (!settings) return settings.error();
  print_settings();
  const Status usable = program.empty() ? print_machine(*settings) : print_program(program, *settings);
  if (usable && settings->offload == OffloadPolicy::disabled)
    return Error{Errc::no_device, "OMP_TARGET_OFFLOAD is set to disabled", "unset it"};
  return usable;
}

}  // namespace slipway::tool
