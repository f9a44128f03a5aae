// One kernel, of the shape that a macro picks.
void kernel(double* restrict out, const double* restrict in, int rows, int columns) {
#if defined(COLLAPSE)
#pragma omp target teams distribute parallel for collapse(2) is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j) out[i * columns + j] = in[j * rows + i];
#elif defined(NESTED)
#pragma omp target teams distribute is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i) {
#pragma omp parallel for
    for (int j = 0; j < columns; ++j) out[i * columns + j] = in[j];
  }
#elif defined(SIMD)
#pragma omp target teams distribute is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < columns; ++j) sum += in[i * columns + j];
#ifdef ATOMIC
#pragma omp atomic
#endif
    out[i / 2] += sum;
  }
#elif defined(SERIAL)
#pragma omp target teams distribute is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i) out[i] = in[i];
#elif defined(TABLE)
#pragma omp target teams distribute parallel for is_device_ptr(out)
  for (int i = 0; i < rows; ++i) {
    const double table[8] = {0, 4, 2, 6, 1, 5, 3, 7};
    out[i] = table[i * columns % 8];
  }
#elif defined(PRODUCT)
  double* sums = out;
  const double* terms = in;
#pragma omp target teams distribute parallel for map(sums[ : rows]) map(to : terms[ : columns])
  for (int i = 0; i < rows; ++i)
    for (int j = 0; j < columns; ++j) sums[i] += terms[j];
#elif defined(LOOPS)
#pragma omp target teams loop is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i) {
#pragma omp loop
    for (int j = 0; j < columns; ++j) out[PLACE] = in[PLACE];
  }
#elif defined(SCATTER)
#pragma omp target teams distribute parallel for is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i) {
#pragma omp atomic
    out[i % columns] -= in[i];
  }
#elif defined(PRIVATE_ARRAY)
#pragma omp target teams distribute parallel for is_device_ptr(out, in)
  for (int i = 0; i < rows; ++i) {
    double own[24];
    for (int j = 0; j < 24; ++j) own[j] = in[i + j] * in[j] + in[i * j] / in[i - j] - in[2 * j] * in[3 * j];
    for (int j = 0; j < 24; ++j) out[i + j * columns] = own[23 - j];
  }
#elif defined(LARGE_TILE)
#pragma omp target teams is_device_ptr(out, in)
  {
    double tile[5900];
#pragma omp parallel for
    for (int j = 0; j < columns; ++j) tile[j] = in[j];
#pragma omp parallel for
    for (int j = 0; j < columns; ++j) out[j] = tile[rows - j];
  }
#elif defined(STATED)
#pragma omp target teams distribute parallel for dist_schedule(static, 128) is_device_ptr(out, in)
  for (int i = 0; i < rows * columns; ++i) out[i] = in[i];
#endif
}

int main(void) {}
