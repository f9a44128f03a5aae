// A CUDA kernel, for main.cpp.
__global__ void multiply(double* values, int count, double factor) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) values[index] *= factor;
}

void scale(double* values, int count, double factor, cudaStream_t stream) {
  multiply<<<(count + 255) / 256, 256, 0, stream>>>(values, count, factor);
}
