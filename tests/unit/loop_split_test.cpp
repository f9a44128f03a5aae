#include "device/loop_split.h"

#include <gmock/gmock.h>

#include <climits>
#include <random>
#include <vector>

namespace slipway::device {
namespace {

// Counts how often each iteration of a random loop runs.
struct Tally {
  explicit Tally(std::mt19937& random)
      : runs(1 + random() % 700), members(1 + random() % 70), chunk(1 + random() % 9) {
    loop.lower = random() % 2 == 0 ? 0 : INT_MAX - static_cast<int>(runs.size() + random() % 300);
    loop.upper = loop.lower + static_cast<int>(runs.size() - 1);
  }

  void run(long first, long last) {
    for (long i = first; i <= std::min<long>(last, loop.upper); ++i) ++runs.at(i - loop.lower);
  }

  // What Clang's loop does with a share.
  void run(Share<int> share) {
    lasts += share.has_last;
    for (long first = share.range.lower, last = share.range.upper; first <= loop.upper;
         first += share.stride, last += share.stride) {
      run(first, last);
      ASSERT_LE(first + share.stride, INT_MAX);
    }
  }

  std::vector<int> runs;
  uint32_t members;
  uint32_t chunk;
  Range<int> loop{};
  int lasts = 0;
};

template <class Schedule>
void expect_each_iteration_once(Schedule schedule) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Tally tally(random);
    schedule(tally);
    ASSERT_THAT(tally.runs, testing::Each(1)) << "round " << round;
    ASSERT_EQ(tally.lasts, 1) << "round " << round;
  }
}

TEST(LoopSplit, Blocks) {
  expect_each_iteration_once([](Tally& tally) {
    for (uint32_t member = 0; member < tally.members; ++member)
      tally.run(split_in_blocks(tally.loop, member, tally.members));
  });
}

TEST(LoopSplit, Chunks) {
  expect_each_iteration_once([](Tally& tally) {
    for (uint32_t member = 0; member < tally.members; ++member)
      tally.run(split_in_chunks(tally.loop, tally.chunk, member, tally.members, LoopForm::chunks));
  });
}

TEST(LoopSplit, Guided) {
  expect_each_iteration_once([](Tally& tally) {
    for (uint32_t number = 0;; ++number) {
      const Range<int> part = guided_chunk(tally.loop, tally.chunk, tally.members, number);
      if (part.is_empty()) return;
      tally.run(part.lower, part.upper);
      tally.lasts += part.upper == tally.loop.upper;
    }
  });
}

}  // namespace
}  // namespace slipway::device
