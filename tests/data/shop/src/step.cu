#include <shop/math.cuh>

__global__ void step(float *x) { *x = half_of(*x); }
