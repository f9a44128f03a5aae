// OpenMP, a CUDA kernel and cuBLAS work on the same arrays. With CUDA in /usr/local/cuda:
//
//   nvcc -arch=sm_90 -c scale.cu
//   slipway-c++ -O2 -fopenmp-version=52 --offload-arch=sm_90 -I/usr/local/cuda/include main.cpp scale.o
//               -L/usr/local/cuda/lib64 -lcublas -lcudart
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <omp.h>

#include <cstdio>
#include <vector>

void scale(double* values, int count, double factor, cudaStream_t stream);

int main() {
  constexpr int n = 1 << 20;
  std::vector<double> storage(n, 1);
  double* x = storage.data();  // OpenMP maps this one,
  double* y = nullptr;         // and CUDA allocates this one.
  cublasHandle_t blas = nullptr;
  if (cudaMalloc(&y, n * sizeof *y) != cudaSuccess || cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) return 1;

  omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop)
  auto* stream = static_cast<cudaStream_t>(omp_get_interop_ptr(interop, omp_ipr_targetsync, nullptr));
  cublasSetStream(blas, stream);

  double sum = 0;
#pragma omp target data map(x[ : n])
  {
#pragma omp target teams distribute parallel for is_device_ptr(y)
    for (int i = 0; i < n; ++i) y[i] = 2;
#pragma omp target data use_device_ptr(x)
    {
      const double three = 3;
      cublasDaxpy(blas, n, &three, y, 1, x, 1);
      scale(x, n, 10, stream);
    }
    // This waits for the stream.
#pragma omp interop use(interop)
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; ++i) sum += x[i];
  }
  cublasDestroy(blas);
#pragma omp interop destroy(interop)
  cudaFree(y);
  std::printf("each element is %g, and their mean is %g\n", x[n - 1], sum / n);
  return sum == 70.0 * n && x[n - 1] == 70 ? 0 : 1;
}
