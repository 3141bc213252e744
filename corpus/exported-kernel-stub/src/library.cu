// Built twice, with LAUNCH naming the function that each library offers.
template <typename T> __global__ void mark(T *flag) { *flag = 1; }

extern "C" __attribute__((visibility("default"))) void LAUNCH(int *flag) {
    mark<<<1, 1>>>(flag);
    cudaDeviceSynchronize();
}
