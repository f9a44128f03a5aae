#include "launch/grid.h"

#include <gmock/gmock.h>

#include "support/sizes.h"

namespace slipway::launch {
namespace {

// A combined loop on a card like the H100.
struct GridTest : testing::Test {
  GridTest() {
    kernel.environment.mode = protocol::ExecutionMode::spmd;
    kernel.traits.shared_local_bytes = 0;
    kernel.traits.slots_in_memory = 0;
    kernel.traits.may_allocate = 0;
    kernel.traits.has_parallel_region = 1;
    kernel.info = {.lanes = 32, .max_threads = 1024};
    kernel.resident_threads = limits.multiprocessors * 2048;
    kernel.resident_small_teams = limits.multiprocessors * 32;
  }
  [[nodiscard]] backend::Grid grid(const GridRequest& request) const {
    return choose_grid(kernel, request, limits).value().grid;
  }

  GridLimits limits{132, 227 * kib, gib, {}};
  KernelFacts kernel;
};

TEST_F(GridTest, KeepsWhatTheProgramStated) {
  const auto chosen = grid({.teams = {7}, .threads = {33}, .trip_count = 1'000'000, .default_teams = 5});
  EXPECT_EQ(chosen.teams[0], 7U);
  EXPECT_EQ(chosen.threads[0], 33U);
}

TEST_F(GridTest, SpreadsAShortLoopOverTheCard) {
  constexpr std::uint32_t iterations = 16384;
  for (const std::uint32_t stated_teams : {0, 1024}) {
    const auto chosen = grid({.teams = {stated_teams}, .trip_count = iterations});
    EXPECT_GE(std::min(chosen.teams[0], iterations / chosen.threads[0]), limits.multiprocessors);
  }
}

TEST_F(GridTest, GivesALightLoopSeveralIterationsOnlyOnceTheCardIsFull) {
  kernel.traits.is_light = 1;
  kernel.traits.iterations_per_thread = 4;
  const auto threads = [&](std::uint64_t iterations) {
    const auto chosen = grid({.trip_count = iterations});
    return std::uint64_t{chosen.teams[0]} * chosen.threads[0];
  };
  EXPECT_EQ(threads(kernel.resident_threads), kernel.resident_threads);
  EXPECT_EQ(threads(5 * kernel.resident_threads), kernel.resident_threads);
  EXPECT_EQ(threads(400 * kernel.resident_threads), 100 * kernel.resident_threads);
}

TEST_F(GridTest, FitsATeamToItsInnerLoop) {
  kernel.environment.mode = protocol::ExecutionMode::converted;
  const GridRequest short_rows{.trip_count = 1'000'000, .inner_iterations = 20};
  EXPECT_EQ(grid(short_rows).threads[0], 128U);
  kernel.traits.inner_work = protocol::InnerWork::reducing;
  EXPECT_EQ(grid(short_rows).threads[0], 32U);
  EXPECT_EQ(grid({.trip_count = 10, .inner_iterations = 1'000'000}).threads[0], 1024U);
  EXPECT_EQ(grid({.threads = {100}, .trip_count = 10, .inner_iterations = 1'000'000}).threads[0], 100U);
}

TEST_F(GridTest, FitsAGroupOfLanesToItsSimdLoop) {
  kernel.traits.layout = protocol::Layout::group_is_thread;
  const auto lanes = [&](std::uint64_t rows, std::uint64_t length) {
    return choose_grid(kernel, {.trip_count = rows, .inner_iterations = length}, limits).value().group_lanes;
  };
  EXPECT_EQ(lanes(1'000'000, 3), 1U);
  EXPECT_EQ(lanes(1'000'000, 27), 8U);
  EXPECT_EQ(lanes(1'000'000, 5000), 32U);
  EXPECT_EQ(lanes(100, 0), 32U);
}

TEST_F(GridTest, GivesAPlainLoopNoSharedMemoryOrHeap) {
  const auto choice = choose_grid(kernel, {.trip_count = 1000}, limits).value();
  EXPECT_EQ(choice.grid.dynamic_shared_bytes, 0U);
  EXPECT_FALSE(choice.needs_heap);
}

TEST_F(GridTest, RefusesTooMuchSharedMemoryWithBothSizes) {
  const auto choice = choose_grid(kernel, {.dynamic_shared_bytes = mib}, limits);
  ASSERT_FALSE(choice);
  EXPECT_THAT(choice.error().cause, testing::ContainsRegex("1048576 bytes.*232448"));
}

}  // namespace
}  // namespace slipway::launch
