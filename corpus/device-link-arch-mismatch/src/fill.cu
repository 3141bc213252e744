__global__ void fill(int *p) { *p = 1; }
