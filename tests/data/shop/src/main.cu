#include <shop/math.cuh>

__global__ void start(float *x) { *x = half_of(1); }

int main() {}
