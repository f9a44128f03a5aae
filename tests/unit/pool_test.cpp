#include "memory/pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <random>

namespace slipway::memory {
namespace {

// A card of 64 MiB that hands out addresses and counts the calls.
class Card final : public backend::Device {
 public:
  static constexpr std::size_t capacity = 64 * mib;

  Result<DeviceAddress> allocate(backend::MemoryKind, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (bytes > free_memory()) return Error{Errc::out_of_memory, "the card is full"};
    const DeviceAddress address{++allocations * capacity};
    used += sizes_[address] = bytes;
    return address;
  }
  void free(backend::MemoryKind, DeviceAddress address) override {
    const std::scoped_lock lock(mutex_);
    used -= sizes_.at(address);
    sizes_.erase(address);
  }
  std::size_t free_memory() override { return capacity - used; }
  [[nodiscard]] const backend::DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::optional<backend::Image> choose(std::span<const backend::Image>) const override {
    return {};
  }
  Status start() override { return unused(); }
  Result<std::unique_ptr<backend::Module>> load(backend::Image) override { return unused(); }
  Result<std::unique_ptr<backend::Queue>> create_queue() override { return unused(); }
  Status pin(void*, std::size_t) override { return unused(); }
  Status unpin(void*) override { return unused(); }
  bool is_pinned(const void*, std::size_t) override { return false; }
  Result<std::size_t> reserve_stack(std::size_t) override { return unused(); }

  std::atomic<std::size_t> allocations = 0;
  std::atomic<std::size_t> used = 0;

 private:
  static Error unused() { return {Errc::unsupported, "a pool has no use for this"}; }

  backend::DeviceInfo info_;
  std::mutex mutex_;
  std::map<DeviceAddress, std::size_t> sizes_;
};

struct PoolTest : testing::Test {
  static constexpr std::size_t most_idle = 4 * mib;
  Card card;
  Pool pool{card, backend::MemoryKind::device, {SIZE_MAX, most_idle, mib, std::chrono::hours(1)}};
};

TEST_F(PoolTest, AsksTheDriverOnceForRepeatedBlocks) {
  for (std::size_t bytes = 1; bytes < 100 * kib; bytes += 999) ASSERT_TRUE(pool.allocate(bytes));
  EXPECT_EQ(card.allocations, 1U);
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
