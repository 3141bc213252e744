__device__ float blend(float *);
__global__ void __launch_bounds__(1024, 2) bounded(float *p) { *p = blend(p); }
