//! gpus | | ok
//! gpus | late_event | fails: not supported on a GPU: a detached task
#include "check.h"

namespace {

int fibonacci(int n) {
  if (n < 2) return n;
  int a = 0, b = 0;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 3)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

void recursive_tasks() {
  int result = 0;
#pragma omp target parallel num_threads(4) map(result)
#pragma omp single
  result = fibonacci(opaque(6));
  CHECK(result == 8);
}

class Counted {
 public:
  explicit Counted(int* live) : live_(live) { ++*live_; }
  Counted(const Counted& other) : Counted(other.live_) {}
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --*live_; }
  [[nodiscard]] int live() const { return *live_; }

 private:
  int* live_;
};

void clauses() {
  int found[6] = {}, live = 0;
#pragma omp target map(found, live)
  {
    const Counted object(&live);
#pragma omp task shared(found) depend(out : found[0]) affinity(found[ : 2]) firstprivate(object) final(true) \
    priority(1)
    found[0] = object.live() + 10 * omp_in_final() + 100 * omp_in_explicit_task();
#pragma omp task shared(found) depend(in : found[0]) untied
    {
      found[1] = found[0];
#pragma omp taskyield
      found[2] = 1 + omp_in_final();
    }
    omp_event_handle_t event;
#pragma omp task detach(event) shared(found)
    found[3] = 1, omp_fulfill_event(event);
#pragma omp taskwait depend(in : found[0])
#pragma omp taskwait
    found[4] = omp_in_explicit_task();
    found[5] = object.live();
  }
  CHECK(found[0] == 112 && found[1] == 112 && found[2] == 1 && found[3] == 1 && found[4] == 0 &&
        found[5] == 1 && live == 0);
}

void task_loops() {
  int tasks[3] = {}, last = 0;
  long sum = 0;
#pragma omp target map(tasks, last, sum)
  {
    bool is_first = true;
#pragma omp taskloop num_tasks(7) firstprivate(is_first) shared(tasks) lastprivate(last) reduction(+ : sum)
    for (int i = 100; i > 0; i -= 2) tasks[0] += is_first, is_first = false, last = i, sum += i;
#pragma omp taskloop grainsize(strict : 30) firstprivate(is_first) shared(tasks)
    for (int i = 0; i < 100; ++i) tasks[1] += is_first, is_first = false;
#pragma omp taskloop grainsize(30) firstprivate(is_first) shared(tasks)
    for (unsigned long i = 0; i < 100UL; ++i) tasks[2] += is_first, is_first = false;
#pragma omp taskloop shared(sum)
    for (int i = 0; i < opaque(0); ++i) ++sum;
  }
  // Clang 19 drops the strict modifier.
  CHECK(tasks[0] == 7 && tasks[1] == (__clang_major__ >= 20 ? 4 : 3) && tasks[2] == 3 && last == 2 &&
        sum == 2550);
}

void task_reductions() {
  int group = 0, region = 0;
#pragma omp target map(group, region)
  {
#pragma omp taskgroup task_reduction(+ : group)
    for (int i = 1; i <= 10; ++i) {
#pragma omp task in_reduction(+ : group)
      group += i;
    }
#pragma omp parallel num_threads(40) reduction(task, + : region)
#pragma omp task in_reduction(+ : region)
    region += 2;
  }
  CHECK(group == 55 && region == 80);
}

void late_event() {
#pragma omp target
  {
    omp_event_handle_t event;
#pragma omp task detach(event)
    {
    }
    omp_fulfill_event(event);
  }
}

}  // namespace

TEST_MAIN(CASE(recursive_tasks), CASE(clauses), CASE(task_loops), CASE(task_reductions),
          NAMED_CASE(late_event))
