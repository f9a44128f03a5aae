// This program has a bug: it maps one element too few. Host fallback hides that; the virtual GPU reports it.
#include <vector>

int main() {
  constexpr int count = 1000;
  std::vector<double> storage(count);
  double* field = storage.data();
#pragma omp target teams distribute parallel for map(field[0 : count - 1])
  for (int i = 0; i < count; ++i) field[i] = i;
}
