__device__ float factor(int index) { return 1.0f + index; }
