#include "memory/pool.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/unit/card.h"

namespace slipway::memory {
namespace {

struct PoolTest : testing::Test {
  static constexpr std::size_t most_idle = 4 * mib;
  Card card;
  Pool pool{card, backend::MemoryKind::device, {SIZE_MAX, most_idle, mib, std::chrono::hours(1)}};
};

TEST_F(PoolTest, AsksTheDriverOnceForRepeatedBlocks) {
  for (std::size_t bytes = 1; bytes < 100 * kib; bytes += 999) ASSERT_TRUE(pool.allocate(bytes));
  EXPECT_EQ(card.allocations, 1U);
}

TEST_F(PoolTest, ReusesAnExposedBlockOnlyAfterAWait) {
  std::map<DeviceAddress, std::size_t> waits_when_freed;
  for (const std::size_t bytes : {std::size_t{100}, 100 * kib, mib})
    for (int round = 0; round < 2000; ++round) {
      auto block = pool.allocate(bytes);
      ASSERT_TRUE(block);
      block->expose();
      if (const auto earlier = waits_when_freed.find(block->address()); earlier != waits_when_freed.end()) {
        ASSERT_GT(card.waits, earlier->second);
      }
      waits_when_freed[block->address()] = card.waits;
    }
  EXPECT_LE(card.used, most_idle + mib);
}

TEST_F(PoolTest, ServesEverGrowingBlocks) {
  for (std::size_t bytes = mib; bytes <= Card::capacity; bytes += mib)
    ASSERT_TRUE(pool.allocate(bytes)) << bytes;
  EXPECT_FALSE(pool.allocate(Card::capacity + 1));
}

TEST_F(PoolTest, KeepsLittleIdleAndGivesThatBackOnRequest) {
  std::vector<Block> blocks(28);
  for (Block& block : blocks) block = pool.allocate(2 * mib).value();
  blocks.clear();
  EXPECT_LE(card.used, most_idle);
  pool.trim();
  EXPECT_EQ(card.used, 0U);
}

TEST_F(PoolTest, NeverOverlapsBlocksOfManyThreads) {
  std::array<std::array<Block, 32>, 4> kept;
  std::vector<std::thread> threads;
  threads.reserve(kept.size());
  for (std::size_t seed = 0; seed < kept.size(); ++seed)
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int step = 0; step < 2000; ++step)
        kept[seed][random() % 32] = pool.allocate(1 + random() % (120 * kib)).value();
    });
  for (std::thread& thread : threads) thread.join();

  std::multimap<DeviceAddress, std::size_t> in_order;
  for (const auto& blocks : kept)
    for (const Block& block : blocks) in_order.emplace(block.address(), block.bytes());
  DeviceAddress end{};
  for (const auto& [address, bytes] : in_order) {
    EXPECT_TRUE(address >= end);
    EXPECT_EQ(bits(address) % 256, 0U);
    end = address + bytes;
  }
}

}  // namespace
}  // namespace slipway::memory
