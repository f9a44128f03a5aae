// A real GPU passes if it can reach pageable memory, and otherwise if the runtime says that it cannot.
//! virtual virtual64 cpu | | ok
//! gpu mock | OMP_TARGET_OFFLOAD=default if_available | ok: (ran on the device|requires unified_shared_memory, but .* cannot reach pageable)
#pragma omp requires unified_shared_memory

#include "check.h"

int global = 1;
#pragma omp declare target enter(global)

namespace {

struct Node {
  int value;
  Node* next;
};

void host_memory_is_used_in_place() {
  Node tail{2, nullptr}, head{1, &tail};
  const Node* list = &head;
  int sum = 0;
  global = 10;
#pragma omp target map(to : sum)
  for (const Node* node = list; node != nullptr; node = node->next) sum += node->value * global;
  CHECK(sum == 30 && omp_target_is_accessible(&head, sizeof head, 0) &&
        omp_get_mapped_ptr(&head, 0) == &head);
}

void close_makes_a_copy() {
  int x = 1;
#pragma omp target map(close, to : x)
  x = 2;
  CHECK(x == 1);
}

void if_available() {
  host_memory_is_used_in_place();
  puts("ran on the device");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1 && omp_get_num_devices() == 0) return 0;
  const Case cases[] = {CASE(host_memory_is_used_in_place), CASE(close_makes_a_copy),
                        NAMED_CASE(if_available)};
  return run_cases(cases, argc, argv);
}
