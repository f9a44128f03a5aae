// Random graphs of tasks, whose "kernels" take effect only when their work is finished.
#include "tasks/scheduler.h"

#include <gtest/gtest.h>

#include <latch>
#include <random>

namespace slipway::tasks {
namespace {

constexpr std::size_t addresses = 5;

struct Kernel {
  Uses uses;
  std::array<int, addresses> expected_writes;  // Those that come before it in program order.
};

// Not atomic, so that ThreadSanitizer sees two kernels that should have been ordered.
struct Memory {
  void run(const Kernel& kernel) {
    for (const Use& use : kernel.uses) {
      EXPECT_EQ(writes.at(use.address), kernel.expected_writes.at(use.address));
      if (use.writes) ++writes.at(use.address);
    }
  }
  std::array<int, addresses> writes{};
};

struct Queue final : DeviceWork {
  explicit Queue(Memory& memory) : memory(memory) {}
  bool accepts_more() override { return kernels.size() < 8; }
  bool is_ready() override { return ++polls % 3 == 0; }
  void finish() override {
    for (const Kernel& kernel : kernels) memory.run(kernel);
  }

  Memory& memory;
  std::vector<Kernel> kernels;
  int polls = 0;
};

struct Graph {
  explicit Graph(int tasks) : unfinished(tasks) {}
  Memory memory;
  std::latch unfinished;
  std::atomic<int> joins = 0;
};

struct KernelTask final : Task {
  KernelTask(Graph& run, Kernel kernel, bool queues) : whole(run), kernel(std::move(kernel)), queues(queues) {
    uses = this->kernel.uses;
  }
  std::unique_ptr<DeviceWork> run(std::unique_ptr<DeviceWork> earlier) override {
    if (!queues) {
      EXPECT_EQ(earlier, nullptr);
      whole.memory.run(kernel);
      return nullptr;
    }
    if (earlier)
      ++whole.joins;
    else
      earlier = std::make_unique<Queue>(whole.memory);
    static_cast<Queue&>(*earlier).kernels.push_back(kernel);
    return earlier;
  }
  void complete() override { whole.unfinished.count_down(); }
  [[nodiscard]] bool only_queues() const override { return queues; }

  Graph& whole;
  Kernel kernel;
  bool queues;
};

TEST(Scheduler, KeepsEveryDependence) {
  constexpr int tasks = 600;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    std::minstd_rand random(seed);
    Graph run(tasks);
    Scheduler scheduler;
    std::array<int, addresses> writes{};
    for (int number = 0; number < tasks; ++number) {
      Kernel kernel{{}, writes};
      for (std::size_t address = 0; address < addresses; ++address)
        if (address < seed && random() % 3 != 0) {
          kernel.uses.push_back({address, random() % 2 == 0});
          writes.at(address) += kernel.uses.back().writes ? 1 : 0;
        }
      const auto task = std::make_shared<KernelTask>(run, kernel, random() % 5 != 0);
      EXPECT_TRUE(scheduler.add(task, false).empty());
      scheduler.release(task, Scheduler::Caller::submitter);
    }
    run.unfinished.wait();
    EXPECT_EQ(run.memory.writes, writes);
    EXPECT_GT(run.joins, 0);
  }
}

TEST(Dependences, LeaveToLibompWhatAnotherTaskHasNamed) {
  Graph run(0);
  Dependences dependences;
  const auto unknown = [&](Use use) {
    const auto task = std::make_shared<KernelTask>(run, Kernel{{use}, {}}, true);
    task->state = Task::State::done;  // Tasks that wait hold each other.
    return dependences.add(task, true).size();
  };
  EXPECT_EQ(unknown({1, false}), 1U);
  EXPECT_EQ(unknown({1, true}), 1U);
  EXPECT_EQ(unknown({1, false}), 0U);
  dependences.note_other_task(nullptr, Uses{{1, false}});
  EXPECT_EQ(unknown({1, true}), 1U);
  EXPECT_EQ(unknown({1, true}), 0U);
}

}  // namespace
}  // namespace slipway::tasks
