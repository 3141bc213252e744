__device__ int table[8192] = {1};
