__device__ int counter;
__constant__ int table[4];

extern "C" __device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

extern "C" __global__ void recurse(int n) { counter = fibonacci(n); }

extern "C" __global__ void stage(int *out) {
    __shared__ int tile[300];
    tile[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    *out = tile[*out];
}
