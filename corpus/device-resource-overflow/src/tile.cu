__device__ int stage(int);
__global__ void tile(int *p) {
    __shared__ volatile char first[24576];
    first[*p] = 1;
    *p = stage(first[0]);
}
