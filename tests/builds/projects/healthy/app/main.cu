__device__ float factor(int index);
void launch(float *x);

template <typename T> __global__ void fill(T *x) { x[threadIdx.x] = factor(0); }

int main() {
    float *x;
    cudaMalloc(&x, 32 * sizeof(float));
    fill<<<1, 32>>>(x);
    launch(x);
    return cudaDeviceSynchronize();
}
