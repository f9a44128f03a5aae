// RUN: %nvptx | %opt -passes=%link | FileCheck %s
// RUN: %amdgcn | %opt -passes=%link | FileCheck %s
#pragma omp begin declare target
int* published;

void fill(int* tile);
void set(int* place) { *place = 1; }

// CHECK-LABEL: define {{.*}} @reaches_workers(
// CHECK-NOT: __kmpc_alloc_shared(i64 28)
// CHECK: call ptr @__kmpc_alloc_shared(i64 400)
// CHECK-NOT: __kmpc_alloc_shared(i64 28)
// CHECK: call void @__kmpc_free_shared({{.*}}, i64 400)
int reaches_workers(void) {
  int tile[100];
  int own[7];
  set(own);
  fill(tile);
  return tile[3] + own[0];
}

// CHECK-LABEL: define {{.*}} @fill(
// CHECK-NOT: __kmpc_alloc_shared(i64 400)
// CHECK: __kmpc_parallel_60
void fill(int* tile) {
#pragma omp parallel for
  for (int i = 0; i < 100; ++i) tile[i] = i;
}

// CHECK-LABEL: define {{.*}} @publishes(
// CHECK: call ptr @__kmpc_alloc_shared(i64 4)
void publishes(void) {
  int mine = 1;
  published = &mine;
#pragma omp barrier
}

// CHECK-LABEL: define {{.*}} @publishes_to_nobody(
// CHECK-NOT: __kmpc_alloc_shared
// CHECK: ret void
void publishes_to_nobody(void) {
  int mine = 1;
  published = &mine;
}
#pragma omp end declare target

void kernel(int* out) {
#pragma omp target teams
  *out = reaches_workers();
}
