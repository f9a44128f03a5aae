#include "support/error.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>

#include "support/format.h"

namespace slipway {

namespace {

std::atomic<void (*)()> before_exit = nullptr;

}  // namespace

void at_failure(void (*finish)()) { before_exit = finish; }

void fail(const Error& error) {
  static std::mutex first_failure;
  first_failure.lock();  // Never released: later failures wait here for the exit.
  std::cout.flush();
  std::fflush(nullptr);
  std::string text = text::format("slipway: error: {}\n", error.cause);
  if (!error.remedy.empty()) text += text::format("slipway: remedy: {}\n", error.remedy);
  std::fputs(text.c_str(), stderr);
  if (const auto finish = before_exit.load()) finish();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

void warn(std::string_view message) {
  std::fputs(text::format("slipway: warning: {}\n", message).c_str(), stderr);
}

}  // namespace slipway
