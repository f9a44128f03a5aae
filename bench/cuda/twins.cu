// The same work in plain CUDA and CUB, waiting after each call as a target region does: the limit to
// approach.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/cub.cuh>
#include <tuple>

#include "bench/problems.h"

namespace bench {
namespace {

cudaStream_t stream;
void* scratch;
constexpr std::size_t scratch_bytes = 1 << 24;
void* pinned_result;

template <class T>
class OnDevice {
 public:
  explicit OnDevice(std::vector<T>& values) : values_(values) {
    cudaMalloc(&data, bytes());
    cudaMemcpy(data, values.data(), bytes(), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
  }
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() {
    cudaMemcpy(values_.data(), data, bytes(), cudaMemcpyDeviceToHost);
    cudaFree(data);
  }
  T* data = nullptr;

 private:
  std::size_t bytes() const { return values_.size() * sizeof(T); }
  std::vector<T>& values_;
};

template <class Launch, class... T>
double time_with(Launch launch, std::vector<T>&... vectors) {
  const std::tuple<OnDevice<T>...> copies(vectors...);
  return microseconds([&] {
    std::apply([&](const auto&... copy) { launch(copy.data...); }, copies);
    cudaStreamSynchronize(stream);
  });
}

int blocks_for(int n, int threads = 256) { return (n + threads - 1) / threads; }
__device__ int grid_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void empty_kernel() {}

template <class T>
__global__ void triad_kernel(T* a, const T* b, const T* c, int n) {
  if (const int i = grid_thread(); i < n) a[i] = b[i] + 3 * c[i];
}

__global__ void strided_triad_kernel(double* a, const double* b, const double* c, int n) {
  for (int i = grid_thread(); i < n; i += gridDim.x * blockDim.x) a[i] = b[i] + 3 * c[i];
}

template <class T>
Outcome triad(int n, int launches = 1) {
  Triad<T> problem{n};
  const double time = time_with(
      [=](T* a, T* b, T* c) {
        for (int launch = 0; launch < launches; ++launch)
          triad_kernel<<<blocks_for(n), 256, 0, stream>>>(a, b, c, n);
      },
      problem.a, problem.b, problem.c);
  return {time / launches, problem.is_right()};
}

Outcome triad_with_stated_grid() {
  Triad<double> problem{1 << 25};
  const double time =
      time_with([&](double* a, double* b,
                    double* c) { strided_triad_kernel<<<1024, 512, 0, stream>>>(a, b, c, problem.n); },
                problem.a, problem.b, problem.c);
  return {time, problem.is_right()};
}

// Folds element(0) to element(n - 1) into pinned memory.
template <class T, class Element, class Fold>
void reduce(int n, Element element, Fold fold, T start) {
  std::size_t bytes = scratch_bytes;
  cub::DeviceReduce::Reduce(scratch, bytes,
                            thrust::make_transform_iterator(thrust::make_counting_iterator(0), element),
                            static_cast<T*>(pinned_result), n, fold, start, stream);
}
template <class T>
T result() {
  return *static_cast<T*>(pinned_result);
}

struct Product {
  const double *a, *b;
  __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

Outcome dot(int n) {
  Dot problem{n};
  const double time = time_with(
      [=](double* a, double* b) { reduce(n, Product{a, b}, cuda::std::plus{}, 0.0); }, problem.a, problem.b);
  return {time, result<double>() == problem.expected};
}

Outcome float_sum() {
  Statistics<float> problem;
  const double time = time_with(
      [&](float* a) {
        std::size_t bytes = scratch_bytes;
        cub::DeviceReduce::Sum(scratch, bytes, a, static_cast<float*>(pinned_result), problem.n, stream);
      },
      problem.a);
  return {time, problem.is_near_sum(result<float>())};
}

struct Extremes {
  const int* a;
  __host__ __device__ int2 operator()(int i) const { return {a[i], a[i]}; }
  __device__ int2 operator()(int2 x, int2 y) const { return {min(x.x, y.x), max(x.y, y.y)}; }
};

Outcome extremes() {
  Statistics<int> problem;
  const double time =
      time_with([&](int* a) { reduce(problem.n, Extremes{a}, Extremes{}, int2{99, -1}); }, problem.a);
  return {time, result<int2>().x == 0 && result<int2>().y == 15};
}

struct Moments {
  const double* a;
  __host__ __device__ double3 operator()(int i) const { return {a[i], a[i] * a[i], a[i] > 7 ? 1.0 : 0.0}; }
  __device__ double3 operator()(double3 x, double3 y) const { return {x.x + y.x, x.y + y.y, x.z + y.z}; }
};

Outcome moments() {
  Statistics<double> problem;
  const double time =
      time_with([&](double* a) { reduce(problem.n, Moments{a}, Moments{}, double3{}); }, problem.a);
  const auto found = result<double3>();
  return {time, found.x == problem.sum && found.y == problem.squares && found.z == problem.large};
}

struct JacobiPoint {
  const double* a;
  double* b;
  int m;
  __host__ __device__ double operator()(int point) const {
    const int i = (point / (m - 2) + 1) * m + point % (m - 2) + 1;
    b[i] = (a[i - 1] + a[i + 1] + a[i - m] + a[i + m]) / 4;
    return fabs(b[i] - a[i]);
  }
};

Outcome jacobi() {
  Jacobi problem;
  const int m = problem.m;
  const double time = time_with(
      [=](double* a, double* b) { reduce((m - 2) * (m - 2), JacobiPoint{a, b, m}, cuda::maximum{}, 0.0); },
      problem.a, problem.b);
  return {time, problem.is_right(result<double>())};
}

__global__ void count_kernel(const int* keys, int* counts, int n) {
  if (const int i = grid_thread(); i < n) atomicAdd(&counts[keys[i]], 1);
}

Outcome atomics() {
  Histogram problem(1 << 16);
  int rounds = 0;
  const double time = time_with(
      [&](int* keys, int* counts) {
        ++rounds, count_kernel<<<blocks_for(problem.n), 256, 0, stream>>>(keys, counts, problem.n);
      },
      problem.keys, problem.counts);
  return {time, for_all(problem.bins,
                        [&](int bin) { return problem.counts[bin] == rounds * problem.expected[bin]; })};
}

__global__ void stencil_kernel(const double* a, double* b, int m) {
  const int x = grid_thread() + 1;
  const int i = ((blockIdx.z + 1) * m + blockIdx.y + 1) * m + x;
  if (x < m - 1) b[i] = a[i - 1] + a[i + 1] + a[i - m] + a[i + m] + a[i - m * m] + a[i + m * m];
}

Outcome stencil() {
  Stencil problem;
  const int m = problem.m;
  const double time = time_with(
      [=](double* a, double* b) { stencil_kernel<<<dim3(1, m - 2, m - 2), m, 0, stream>>>(a, b, m); },
      problem.a, problem.b);
  return {time, problem.is_right()};
}

template <int Threads>
__global__ void gemv_kernel(const double* matrix, const double* x, double* y, int columns) {
  __shared__ typename cub::BlockReduce<double, Threads>::TempStorage storage;
  double sum = 0;
  for (int j = threadIdx.x; j < columns; j += Threads)
    sum += matrix[std::size_t{blockIdx.x} * columns + j] * x[j];
  sum = cub::BlockReduce<double, Threads>(storage).Sum(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__global__ void gemv_by_warps(const double* matrix, const double* x, double* y, int columns) {
  __shared__ cub::WarpReduce<double>::TempStorage storage[256 / 32];
  const std::size_t row = grid_thread() / 32;
  double sum = 0;
  for (int j = threadIdx.x % 32; j < columns; j += 32) sum += matrix[row * columns + j] * x[j];
  sum = cub::WarpReduce<double>(storage[threadIdx.x / 32]).Sum(sum);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

__global__ void gemv_by_threads(const double* __restrict__ matrix, const double* __restrict__ x,
                                double* __restrict__ y, int columns) {
  const std::size_t row = grid_thread();
  y[row] = 0;
  for (int j = 0; j < columns; ++j) y[row] += matrix[row * columns + j] * x[j];
}

Outcome gemv_with(decltype(gemv_by_warps)* kernel, int columns, int row_threads, int block_threads) {
  Gemv problem{opaque(columns)};
  const double time = time_with(
      [&](double* matrix, double* x, double* y) {
        kernel<<<problem.rows * row_threads / block_threads, block_threads, 0, stream>>>(matrix, x, y,
                                                                                         columns);
      },
      problem.matrix, problem.x, problem.y);
  return {time, problem.is_right()};
}

Outcome gemv() { return gemv_with(gemv_kernel<128>, 1024, 128, 128); }

__global__ void sparse_kernel(const int* starts, const int* columns, const double* values, const double* x,
                              double* y, int rows) {
  const int row = grid_thread();
  if (row >= rows) return;
  double sum = 0;
  for (int entry = starts[row]; entry < starts[row + 1]; ++entry) sum += values[entry] * x[columns[entry]];
  y[row] = sum;
}

Outcome sparse_product() {
  SparseProduct problem;
  const double time = time_with(
      [&](auto*... arrays) {
        sparse_kernel<<<blocks_for(problem.rows), 256, 0, stream>>>(arrays..., problem.rows);
      },
      problem.starts, problem.columns, problem.values, problem.x, problem.y);
  return {time, problem.is_right()};
}

__global__ void transpose_kernel(const float* a, float* b, int m) {
  if (const int x = grid_thread(); x < m) b[blockIdx.y * m + x] = a[x * m + blockIdx.y];
}

__global__ void tiled_transpose_kernel(const float* a, float* b, int m) {
  __shared__ float tile[32][33];
  const int top = blockIdx.y * 32, left = blockIdx.x * 32, x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = a[(top + y) * m + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) b[(left + y) * m + top + x] = tile[x][y];
}

Outcome transpose(bool is_tiled) {
  Transpose problem;
  const int m = problem.m;
  const double time = time_with(
      [=](float* a, float* b) {
        if (is_tiled)
          tiled_transpose_kernel<<<dim3(m / 32, m / 32), dim3(32, 8), 0, stream>>>(a, b, m);
        else
          transpose_kernel<<<dim3(blocks_for(m), m), 256, 0, stream>>>(a, b, m);
      },
      problem.a, problem.b);
  return {time, problem.is_right()};
}

__global__ void product_kernel(const float* a, const float* b, float* c, int m) {
  __shared__ float tile_a[16][16], tile_b[16][16];
  const int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
  float sum = 0;
  for (int start = 0; start < m; start += 16) {
    tile_a[y][x] = a[row * m + start + x];
    tile_b[y][x] = b[(start + y) * m + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads();
  }
  c[row * m + column] = sum;
}

Outcome tiled_product() {
  MatrixProduct problem;
  const int m = problem.m;
  const double time = time_with(
      [=](float* a, float* b, float* c) {
        product_kernel<<<dim3(m / 16, m / 16), dim3(16, 16), 0, stream>>>(a, b, c, m);
      },
      problem.a, problem.b, problem.c);
  return {time, problem.is_right()};
}

__global__ void bodies_kernel(const float* x, const float* y, const float* z, float* pull, int n) {
  if (const int body = grid_thread(); body < n) pull[body] = pull_on(body, n, x, y, z);
}

Outcome bodies() {
  Bodies problem;
  const double time = time_with(
      [&](auto*... arrays) {
        bodies_kernel<<<blocks_for(problem.n, 64), 64, 0, stream>>>(arrays..., problem.n);
      },
      problem.x, problem.y, problem.z, problem.pull);
  return {time, problem.is_right()};
}

Outcome pinned_round_trip(int n) {
  const std::size_t bytes = sizeof(double) * n;
  double *host, *device;
  cudaMallocHost(&host, 3 * bytes);
  cudaMalloc(&device, 3 * bytes);
  const std::vector<double> inputs = pattern(2UL * n);
  std::copy(inputs.begin(), inputs.end(), host + n);
  const double time = time_with([=] {
    cudaMemcpyAsync(device + n, host + n, 2 * bytes, cudaMemcpyHostToDevice, stream);
    triad_kernel<<<blocks_for(n), 256, 0, stream>>>(device, device + n, device + 2 * n, n);
    cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream);
  });
  const bool is_right = for_all(n, [&](int i) { return host[i] == inputs[i] + 3 * inputs[n + i]; });
  cudaFreeHost(host);
  cudaFree(device);
  return {time, is_right};
}

Outcome empty() {
  return {time_with([] { empty_kernel<<<1, 32, 0, stream>>>(); }), cudaGetLastError() == cudaSuccess};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMalloc(&scratch, scratch_bytes);
  cudaMallocHost(&pinned_result, 64);
  empty_kernel<<<1, 32, 0, stream>>>();
  if (const cudaError_t error = cudaStreamSynchronize(stream)) return std::puts(cudaGetErrorString(error)), 1;
  return run({{"launch_empty", empty},
              {"launch_loop", [] { return triad<double>(1024); }},
              {"nowait_chain", [] { return triad<double>(1024, 1000); }},
              {"dot_10k", [] { return dot(10'000); }},
              {"dot_1M", [] { return dot(1 << 20); }},
              {"dot_128M", [] { return dot(1 << 27); }},
              {"sum_float", float_sum},
              {"min_max_int", extremes},
              {"three_reductions", moments},
              {"triad_128M", [] { return triad<double>(1 << 27); }},
              {"triad_float", [] { return triad<float>(1 << 26); }},
              {"triad_int_300k", [] { return triad<int>(300'000); }},
              {"triad_teams_loop", [] { return triad<double>(1 << 25); }},
              {"triad_simd", [] { return triad<double>(1 << 25); }},
              {"triad_stated_grid", triad_with_stated_grid},
              {"stencil_collapse3", stencil},
              {"jacobi_residual", jacobi},
              {"sparse_product", sparse_product},
              {"transpose_plain", [] { return transpose(false); }},
              {"nbody", bodies},
              {"atomic_histogram", atomics},
              {"gemv_nested", gemv},
              {"gemv_call", gemv},
              {"gemv_simd", gemv},
              {"gemv_loop", gemv},
              {"gemv_short_rows", [] { return gemv_with(gemv_by_warps, 32, 32, 256); }},
              {"gemv_few_rows", [] { return gemv_with(gemv_kernel<1024>, 1 << 19, 1024, 1024); }},
              {"gemv_in_place", [] { return gemv_with(gemv_by_threads, 1024, 1, 128); }},
              {"transpose_tiled", [] { return transpose(true); }},
              {"matmul_tiled", tiled_product},
              {"map_pinned_3x256MB", [] { return pinned_round_trip(1 << 25); }}},
             argc, argv);
}
