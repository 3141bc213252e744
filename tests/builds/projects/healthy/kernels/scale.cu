__device__ float factor(int index);

__global__ void scale(float *x) { x[threadIdx.x] *= factor(threadIdx.x); }

void launch(float *x) { scale<<<1, 32>>>(x); }
