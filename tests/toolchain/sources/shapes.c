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
#elif defined(STATED)
#pragma omp target teams distribute parallel for dist_schedule(static, 128) is_device_ptr(out, in)
  for (int i = 0; i < rows * columns; ++i) out[i] = in[i];
#endif
}

int main(void) {}
