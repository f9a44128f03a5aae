// RUN: %nvptx | %opt -passes=%prepare,slipway-merge-reductions | FileCheck %s

// CHECK-LABEL: define {{.*}}_same_l{{[0-9]+}}(
// CHECK-NOT: call {{.*}}parallel_reduce
void same(int sum, int most) {
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(max : most)
  for (int i = 0; i < 64; ++i) sum += most = i;
}

// CHECK-LABEL: define {{.*}}_other_operator_l{{[0-9]+}}(
// CHECK: call {{.*}}parallel_reduce
void other_operator(int total) {
#pragma omp target teams reduction(+ : total)
#pragma omp distribute parallel for reduction(max : total)
  for (int i = 0; i < 64; ++i) total = i;
}

// CHECK-LABEL: define {{.*}}_crossed_l{{[0-9]+}}(
// CHECK: call {{.*}}parallel_reduce
void crossed(int a, int b) {
#pragma omp target teams reduction(+ : a) reduction(max : b)
#pragma omp distribute parallel for reduction(+ : b) reduction(max : a)
  for (int i = 0; i < 64; ++i) b += a = i;
}
