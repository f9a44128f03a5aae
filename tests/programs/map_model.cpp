// Plays seeded random sequences of constructs against a model of OpenMP 5.2, section 5.8.3.
//! gpu mock virtual cpu | | ok
//! virtual mock | SLIPWAY_VIRTUAL_SEED=4 | ok
#include <algorithm>
#include <array>
#include <random>
#include <utility>
#include <vector>

#include "check.h"

namespace {

constexpr int size = 48;
constexpr int unknown = -1;  // What `alloc` leaves on the device.

enum Flag : unsigned { to = 1, from = 2, always = 4, drop_all = 8, hold = 16 };

struct Item {
  int first, count;
  unsigned flags;
};

class Model {
 public:
  struct Entry {
    int first, count;
    int references = 0, holds = 0;
  };

  std::array<int, size> host{}, device{};

  Entry* find(int index) {
    for (Entry& entry : entries_)
      if (index >= entry.first && index < entry.first + entry.count) return &entry;
    return nullptr;
  }

  // The two items of a construct are in one mapping or apart. A mapping is counted once, however many name
  // it.
  void enter(const std::vector<Item>& items) {
    std::vector<int> created;
    for (const Item& item : items) {
      if (find(item.first) == nullptr) {
        entries_.push_back({item.first, item.count});
        created.push_back(item.first);
        std::fill_n(&device[item.first], item.count, unknown);
      }
      const bool is_new = std::count(created.begin(), created.end(), find(item.first)->first) > 0;
      if ((item.flags & to) != 0 && (is_new || (item.flags & always) != 0)) copy(item, host, device);
    }
    for_each_mapping(items, [](Entry& entry, unsigned flags) {
      ++((flags & hold) != 0 ? entry.holds : entry.references);
    });
  }

  void leave(const std::vector<Item>& items) {
    for_each_mapping(items, [](Entry& entry, unsigned flags) {
      int& count = (flags & hold) != 0 ? entry.holds : entry.references;
      count = (flags & drop_all) != 0 ? 0 : std::max(count - 1, 0);
    });
    const auto is_over = [](const Entry& entry) { return entry.references + entry.holds == 0; };
    for (const Item& item : items)
      if (const Entry* entry = find(item.first);
          entry != nullptr && (item.flags & from) != 0 && (is_over(*entry) || (item.flags & always) != 0))
        copy(item, device, host);
    std::erase_if(entries_, is_over);
  }

  void update(const Item& item) {
    if (find(item.first) != nullptr) item.flags == to ? copy(item, host, device) : copy(item, device, host);
  }

 private:
  static void copy(const Item& item, const std::array<int, size>& source, std::array<int, size>& target) {
    std::copy_n(&source[item.first], item.count, &target[item.first]);
  }

  template <class Visit>
  void for_each_mapping(const std::vector<Item>& items, Visit visit) {
    const Entry* last = nullptr;
    for (const Item& item : items)
      if (Entry* entry = find(item.first); entry != nullptr && std::exchange(last, entry) != entry)
        visit(*entry, item.flags);
  }

  std::vector<Entry> entries_;
};

class Game {
 public:
  explicit Game(unsigned seed) : random_(seed) {}

  void play(int moves, int depth = 0) {
    while (moves-- > 0) {
      move(depth);
      CHECK_EACH(i, size, model_.host[i] == unknown || data_[i] == model_.host[i]);
      CHECK_EACH(i, size, (omp_target_is_present(&data_[i], 0) != 0) == (model_.find(i) != nullptr));
    }
  }

  ~Game() {
    for ([[maybe_unused]] int& cell : data_) {
#pragma omp target exit data map(delete : cell)
    }
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }

  // A section that lies within one mapping, or touches none.
  Item section() {
    const int first = below(size), longest = 1 + below(12);
    int count = 1;
    while (count < longest && first + count < size && model_.find(first + count) == model_.find(first))
      ++count;
    return {first, count, 0};
  }

  void move(int depth) {
    const Item item = section();
    [[maybe_unused]] const int i = item.first, n = item.count, mark = ++marks_;
    [[maybe_unused]] int* p = data_;
    const auto with = [&](unsigned flags) { return Item{i, n, flags}; };
    const auto run = [&](unsigned flags) {
      model_.enter({with(flags)});
      std::fill_n(&model_.device[i], (n + 1) / 2, mark);
      model_.leave({with(flags)});
    };
    const auto stamp = [](int* section, int count, int value) {
      std::fill_n(section, (count + 1) / 2, value);
    };

    switch (below(depth < 2 ? 17 : 15)) {
      case 0: {
#pragma omp target enter data map(to : p[i : n])
        return model_.enter({with(to)});
      }
      case 1: {
#pragma omp target enter data map(alloc : p[i : n])
        return model_.enter({with(0)});
      }
      case 2: {
#pragma omp target enter data map(always, to : p[i : n])
        return model_.enter({with(to | always)});
      }
      case 3: {
#pragma omp target exit data map(from : p[i : n])
        return model_.leave({with(from)});
      }
      case 4: {
#pragma omp target exit data map(release : p[i : n])
        return model_.leave({with(0)});
      }
      case 5: {
#pragma omp target exit data map(delete : p[i : n])
        return model_.leave({with(drop_all)});
      }
      case 6: {
#pragma omp target exit data map(always, from : p[i : n])
        return model_.leave({with(from | always)});
      }
      case 7: {
#pragma omp target update to(p[i : n])
        return model_.update(with(to));
      }
      case 8: {
#pragma omp target update from(p[i : n])
        return model_.update(with(from));
      }
      case 9:
#pragma omp target map(p[i : n])
        stamp(p + i, n, mark);
        return run(to | from);
      case 10:
#pragma omp target map(to : p[i : n])
        stamp(p + i, n, mark);
        return run(to);
      case 11:
#pragma omp target map(always, tofrom : p[i : n])
        stamp(p + i, n, mark);
        return run(to | from | always);
      case 12: {
        // The same mapping twice on one construct, and only its first part copied back.
        [[maybe_unused]] int* q = p;
        const int half = (n + 1) / 2;
#pragma omp target map(to : p[i : n]) map(from : q[i : half])
        stamp(q + i, n + (p - q), mark);
        model_.enter({with(to), {i, half, from}});
        std::fill_n(&model_.device[i], half, mark);
        return model_.leave({with(to), {i, half, from}});
      }
      case 15:
#pragma omp target data map(ompx_hold, tofrom : p[i : n])
        play_inside(with(to | from | hold), depth);
        return model_.leave({with(to | from | hold)});
      case 16:
#pragma omp target data map(ompx_hold, alloc : p[i : n])
        play_inside(with(hold), depth);
        return model_.leave({with(hold)});
      default:
        std::fill_n(p + i, n, mark);
        std::fill_n(&model_.host[i], n, mark);
    }
  }

  void play_inside(const Item& item, int depth) {
    model_.enter({item});
    play(4, depth + 1);
  }

  std::minstd_rand random_;
  Model model_;
  int data_[size] = {};
  int marks_ = 0;
};

void random_sequences() {
  for (unsigned seed = 1; seed <= 12; ++seed) Game(seed).play(100);
}

}  // namespace

TEST_MAIN(CASE(random_sequences))
