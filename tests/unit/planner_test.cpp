// The planner and the mapping table, with no device: the test carries out each plan on a map of bytes.
#include "constructs/planner.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "constructs/waiting.h"
#include "tests/unit/card.h"

namespace slipway::constructs {
namespace {

using mapping::MapType;

template <class... Commands>
bool consists_of(const Plan& plan) {
  std::size_t index = 0;
  return plan.commands.size() == sizeof...(Commands) &&
         (std::holds_alternative<Commands>(plan.commands[index++]) && ...);
}

struct PlannerTest : testing::Test {
  void add(void* begin, std::size_t bytes, std::uint32_t type) {
    plan.maps.add({as_host_address(begin), as_host_address(begin), bytes, nullptr, type});
  }

  void carry_out() {
    for (const memory::Piece& piece : plan.uploads)
      for (std::size_t at = 0; at < piece.bytes; ++at) device[piece.device + at] = piece.host[at];
    for (const memory::Piece& piece : plan.downloads)
      for (std::size_t at = 0; at < piece.bytes; ++at) piece.host[at] = device[piece.device + at];
    table.publish(plan.maps);
    table.remove(plan.maps);
    plan = {};
  }

  Card card;
  memory::Pool pool{card, backend::MemoryKind::device, {SIZE_MAX, 4 * mib, mib}};
  mapping::Table table;
  observe::Events events;
  Reporter reporter{events, {}, 0, 0};
  Plan plan;
  Planner planner{plan, table, pool, reporter, false};
  std::map<DeviceAddress, std::byte> device;
};

TEST_F(PlannerTest, CopiesOnlyAtTheFirstAndLastReference) {
  int value = 0;
  for (const bool is_first : {true, false}) {
    add(&value, sizeof value, MapType::to);
    ASSERT_TRUE(planner.enter_data());
    EXPECT_EQ(consists_of<command::Upload>(plan), is_first);
    EXPECT_EQ(effects_of_data_construct(plan, {}).changes_mappings, is_first);
    carry_out();
  }
  for (const bool is_last : {false, true}) {
    add(&value, sizeof value, MapType::from);
    ASSERT_TRUE(planner.exit_data());
    EXPECT_EQ(consists_of<command::Download>(plan), is_last);
    EXPECT_EQ(effects_of_data_construct(plan, {}).reaches_host, is_last);
    carry_out();
  }
  EXPECT_EQ(table.locate(&value), nullptr);
}

TEST_F(PlannerTest, AttachesAPointerAndKeepsItOverAnUpdate) {
  std::array<int, 4> values{};
  int* pointer = values.data();
  add(static_cast<void*>(&pointer), sizeof pointer, MapType::to);
  plan.maps.add({as_host_address(static_cast<void*>(&pointer)), as_host_address(pointer), sizeof values,
                 nullptr, MapType::to | MapType::pointer_and_object});
  ASSERT_TRUE(planner.enter_data());
  ASSERT_FALSE(plan.patches.empty());
  const memory::Patch patch = plan.patches.front();
  carry_out();
  EXPECT_EQ(patch.value, table.locate(pointer)->device);

  add(static_cast<void*>(&pointer), sizeof pointer, MapType::to);
  ASSERT_TRUE(planner.update());
  ASSERT_EQ(plan.patches.size(), 1U);
  EXPECT_EQ(plan.patches.front().value, patch.value);
}

TEST_F(PlannerTest, RefusesToGrowAMappingOrToMissAPresentOne) {
  std::array<char, 8> bytes{};
  add(bytes.data(), 4, MapType::to);
  ASSERT_TRUE(planner.enter_data());
  carry_out();
  add(&bytes[2], 4, MapType::to);
  EXPECT_EQ(planner.enter_data().error().code, Errc::bad_mapping);
  plan = {};
  add(&bytes[4], 4, MapType::to | MapType::present);
  EXPECT_EQ(planner.update().error().code, Errc::bad_mapping);
}

TEST_F(PlannerTest, RegionReachesTheHostOnlyIfItWouldCopyBack) {
  int value = 0;
  launch::KernelFacts kernel;
  kernel.environment.mode = protocol::ExecutionMode::spmd;
  kernel.traits.completion = protocol::Completion::by_each_warp;
  for (const bool is_last_holder : {true, false}) {
    add(&value, sizeof value, MapType::to | MapType::from | MapType::parameter);
    ASSERT_TRUE(planner.enter());
    EXPECT_EQ(effects_of_region(plan, kernel, {}).reaches_host, is_last_holder);
    EXPECT_FALSE(effects_of_region(plan, kernel, {}).is_exposed);
    EXPECT_TRUE(effects_of_region(plan, kernel, {.has_exposed_memory = true}).is_exposed);
    carry_out();
  }
}

// OpenMP 5.2 section 5.8.3, for arrays that are mapped whole and then named in any part.
struct Model {
  static constexpr std::size_t arrays = 6, length = 24;
  struct Array {
    std::array<std::byte, length> host{}, device{};
    int references = 0;
  };
  struct Clause {
    std::size_t array, first, bytes;
    MapType type;
  };

  void copy(const Clause& clause, std::uint32_t direction) {
    Array& array = all.at(clause.array);
    if (!clause.type.has(direction)) return;
    auto [from, to] =
        direction == MapType::to ? std::tie(array.host, array.device) : std::tie(array.device, array.host);
    std::memcpy(&to.at(clause.first), &from.at(clause.first), clause.bytes);
  }
  void enter(const Clause& clause) {
    if (++all.at(clause.array).references == 1 || clause.type.has(MapType::always)) copy(clause, MapType::to);
  }
  void exit(const Clause& clause) {
    int& references = all.at(clause.array).references;
    if (references == 0) return;
    references = clause.type.has(MapType::remove) ? 0 : references - 1;
    if (references == 0 || clause.type.has(MapType::always)) copy(clause, MapType::from);
  }
  void update(const Clause& clause) {
    if (all.at(clause.array).references > 0) copy(clause, clause.type.bits() & (MapType::to | MapType::from));
  }

  std::array<Array, arrays> all;
};

TEST_F(PlannerTest, FollowsAModelOfTheSpecification) {
  std::minstd_rand random(16);
  const auto maybe = [&](std::uint32_t bit) { return random() % 4 == 0 ? bit : 0; };
  Model model;
  std::array<std::array<std::byte, Model::length>, Model::arrays> host{};
  for (int step = 0; step < 4000; ++step) {
    const unsigned kind = random() % 3;
    for (std::size_t array = 0; array < Model::arrays; ++array) {
      const std::size_t changed = random() % Model::length;
      host[array][changed] = model.all[array].host[changed] = static_cast<std::byte>(random());
      if (random() % 2 == 0) continue;
      const bool is_new = kind == 0 && model.all[array].references == 0;
      const std::size_t first = is_new ? 0 : random() % Model::length;
      const std::uint32_t type = kind == 0   ? MapType::to | maybe(MapType::always)
                                 : kind == 1 ? MapType::from | maybe(MapType::always) | maybe(MapType::remove)
                                             : MapType::to << random() % 2;
      const Model::Clause clause{array, first,
                                 is_new ? Model::length : 1 + random() % (Model::length - first), type};
      add(&host[array][first], clause.bytes, type);
      (model.*std::array{&Model::enter, &Model::exit, &Model::update}.at(kind))(clause);
    }
    std::ranges::shuffle(plan.maps.items, random);
    ASSERT_TRUE(kind == 0 ? planner.enter_data() : kind == 1 ? planner.exit_data() : planner.update());
    carry_out();
    for (std::size_t array = 0; array < Model::arrays; ++array) {
      ASSERT_EQ(host[array], model.all[array].host) << "step " << step;
      const auto mapping = table.locate(&host[array]);
      ASSERT_EQ(mapping ? mapping->reference_count() : 0, model.all[array].references) << "step " << step;
    }
  }
}

TEST(WaitingPolicy, NothingStaysQueuedThatItsWaiterWouldMiss) {
  for (unsigned bits = 0; bits < 1 << 9; ++bits) {
    const auto bit = [&](int number) { return (bits >> number & 1) != 0; };
    const Effects effects{bit(0), bit(1), bit(2), bit(3), bit(4)};
    const QueueState queue{bit(5), bit(6), bit(7), bit(8)};
    EXPECT_FALSE(may_stay_queued(LaterWaiter::nobody, effects, queue));
    // A task is complete only when its work is, so exposure alone cannot be noticed.
    EXPECT_EQ(may_stay_queued(LaterWaiter::task, effects, queue), (bits & ~0b10) == 0);
    // In deferred mode all threads are ordered behind the queue, and only outsiders matter.
    EXPECT_EQ(may_stay_queued(LaterWaiter::next_observer, effects, queue), (bits & ~0b11100) == 0);
  }
}

}  // namespace
}  // namespace slipway::constructs
