// As if from a header that two files include.
QUALIFIER __device__ __noinline__ int step(int x) { return x + 1; }
__global__ void KERNEL(int *p) { *p = step(*p); }
