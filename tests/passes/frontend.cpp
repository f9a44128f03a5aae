// RUN: %nvptx | FileCheck %s
// RUN: %host | FileCheck %s --check-prefix=HOST
// RUN: not %host -DREFUSED 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK: define {{.*}}tickets{{.*}}(ptr {{[^,]*}}, ptr {{[^,]*}}, ptr {{[^,]*}})
void tickets(int* out, int next) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; ++i) {
#pragma omp atomic capture
    out[i] = next++;
  }
}

// CHECK: define {{.*}}temporary{{.*}}(ptr {{[^,]*}}, i64 {{[^,]*}}, ptr {{[^,]*}})
void temporary(int* out, int bin) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; ++i) {
    bin = i % 3;
#pragma omp critical
    ++out[bin];
  }
}

// HOST-LABEL: define {{.*}}sections
// HOST-NOT: call {{.*}}__tgt_slipway_section
// HOST: call void @__tgt_target_data_update_mapper
// HOST: call {{.*}}__tgt_slipway_section(i64 {{.*}}, i64 noundef 2,
void sections(int (*grid)[8], int n) {
#pragma omp target update to(grid[0 : n])
#pragma omp target update to(grid[0 : n][n : 1])
}

#ifdef REFUSED
void refused() {
  // REFUSED: :[[@LINE+1]]:{{.*}} error: {{.*}}make the lambda a function template
  const auto generic = [](auto value) {
#pragma omp target
    ++value;
  };
  generic(1);
  generic(1.0);
}
#endif
