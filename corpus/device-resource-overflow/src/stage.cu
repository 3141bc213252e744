__device__ int stage(int i) {
    __shared__ volatile char second[BYTES];
    second[i] = 1;
    return second[0];
}
