#include <cstdio>
__device__ int step(int);
__device__ int unused(int x) { return step(x); }
__global__ void greet() { printf("%p", malloc(1)); }
