// Libraries that come and go, and fork. This file is also built as the library, beside the program.
//! gpu mock virtual cpu | fork_before_first_use | ok
//! gpu mock virtual cpu | several_libraries | ok
//! gpu cpu | load_a_thousand_times | ok
//! gpu mock virtual cpu | everything_at_once | ok
//! gpu virtual cpu | SLIPWAY_DEFER=1 SLIPWAY_PROFILE=1 everything_at_once | ok
//! gpu mock virtual cpu | first_offload_during_a_load | ok
//! gpu mock virtual cpu | OFFLOAD_IN_CONSTRUCTOR=1 several_libraries | ok
//! gpu mock virtual cpu | SEED=1 threads_to_the_end | ok
//! gpu cpu | SEED=2 threads_to_the_end | ok
//! gpu cpu | SEED=3 OFFLOAD_IN_CONSTRUCTOR=1 threads_to_the_end | ok
#include <unistd.h>

#include "driver.h"

#ifdef AS_LIBRARY

static int calls = 0;
#pragma omp declare target enter(calls)

extern "C" int count_calls_on_device() {
  int result = 0;
#pragma omp target map(from : result)
  result = omp_is_initial_device() ? -1 : ++calls;
  return result;
}

[[gnu::constructor]] static void offload_while_loading() {
  if (getenv("OFFLOAD_IN_CONSTRUCTOR") == nullptr) return;
  usleep(atoi(getenv("OFFLOAD_IN_CONSTRUCTOR")));
  int on_host = 1;
#pragma omp target map(from : on_host) nowait
  on_host = omp_is_initial_device();
#pragma omp taskwait
  CHECK(on_host == 0);
}

#else

#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

std::string library_path;

class Library {
 public:
  explicit Library(const std::string& path) : handle_(dlopen(path.c_str(), RTLD_NOW)) {
    CHECK(handle_ != nullptr);
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { dlclose(handle_); }
  int operator()() const { return reinterpret_cast<int (*)()>(dlsym(handle_, "count_calls_on_device"))(); }

 private:
  void* handle_;
};

// To the loader, a copy is another library.
std::string copy_of_library() {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("library", 0));
  std::ofstream(path) << std::ifstream(library_path).rdbuf();
  return path;
}

void several_libraries() {
  const Library first(library_path);
  CHECK(first() == 1);
  {
    const Library second(copy_of_library());
    CHECK(second() == 1 && first() == 2 && second() == 2);
  }
  CHECK(first() == 3 && runs_on_device());
}

void load_a_thousand_times() {
  for (int round = 0; round < 50; ++round) CHECK(Library(library_path)() == 1);
  const long before = resident_kilobytes();
  for (int round = 0; round < 1000; ++round) CHECK(Library(library_path)() == 1);
  CHECK(getenv("UNDER_SANITIZER") != nullptr || resident_kilobytes() - before < 1024);
}

void play(unsigned seed, const int* shared, const std::string& library) {
  constexpr int size = 2000;
  std::minstd_rand random(seed);
  std::vector<int> values(size), expected(size);
  int* own = values.data();
  for (unsigned move = 0; move < 6; ++move) {
    const int count = 1 + static_cast<int>(random() % size), rounds = 1 + static_cast<int>(random() % 4);
    if (move == seed % 12) CHECK(Library(library)() == 1);
#pragma omp target data map(own[ : count]) if (random() % 2 == 0)
    {
      for (int round = 0; round < rounds; ++round) {
#pragma omp target map(own[ : count]) map(to : shared[ : 100]) nowait depend(inout : own[0])
        for (int i = 0; i < count; ++i) own[i] += shared[i % 100];
      }
#pragma omp taskwait
    }
    for (int i = 0; i < count; ++i) expected[i] += rounds * shared[i % 100];
    CHECK(values == expected);
  }
}

void everything_at_once() {
  int shared[100];
  for (int i = 0; i < 100; ++i) shared[i] = i;
#pragma omp parallel num_threads(16)
  play(omp_get_thread_num() + 1, shared, copy_of_library());
  CHECK(!omp_target_is_present(shared, 0));
}

// The program's own threads come and go, load libraries and run tasks, and two are still at it when it exits.
void threads_to_the_end() {
  static int shared[100];
  static std::atomic<unsigned> next_seed = 100 * atoi(getenv("SEED"));
  for (int i = 0; i < 100; ++i) shared[i] = i;
  for (int thread = 0; thread < 2; ++thread)
    std::thread([] {
      for (;;) play(12 * next_seed++ + 6, shared, {});
    }).detach();
  for (int generation = 0; generation < 2; ++generation) {
    // A jthread needs a newer C++ library than GPU machines have.
    std::vector<std::thread> threads;
    for (int thread = 0; thread < 4; ++thread)
      threads.emplace_back(play, next_seed++, shared, copy_of_library());
    for (std::thread& thread : threads) thread.join();
  }
}

void first_offload_during_a_load() {
  setenv("OFFLOAD_IN_CONSTRUCTOR", "200000", 1);
  std::thread loader([] { CHECK(Library(library_path)() == 1); });
  usleep(100'000);
  CHECK(runs_on_device());
  loader.join();
}

void fork_before_first_use() {
  const pid_t child = fork();
  CHECK(runs_on_device());
  if (child == 0) exit(0);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

}  // namespace

int main(int argc, char** argv) {
  library_path = std::string(argv[0]) + ".so";
  if (argv[1] == std::string("fork_before_first_use")) return fork_before_first_use(), 0;
  if (argv[1] == std::string("first_offload_during_a_load")) return first_offload_during_a_load(), 0;
  const Case cases[] = {CASE(threads_to_the_end), CASE(several_libraries), CASE(load_a_thousand_times),
                        CASE(everything_at_once)};
  return run_cases(cases, argc, argv);
}

#endif
