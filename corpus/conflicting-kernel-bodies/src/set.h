template <class T> __global__ void set(T *p) { *p = VALUE; }

// Whether a launch from this file runs this file's body.
static bool runs_own_body() {
    int *device = nullptr, host = 0;
    cudaMalloc((void **)&device, sizeof host);
    set<<<1, 1>>>(device);
    cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    return host == VALUE;
}
