// Prints the error of launching a kernel from another file; 0 if it ran.
#include <cstdio>

extern "C" __global__ void mark(int *flag);

int main() {
    int *flag = nullptr, ran = 0;
    cudaMalloc(&flag, sizeof ran);
    mark<<<1, 1>>>(flag);
    int error = cudaGetLastError();
    cudaMemcpy(&ran, flag, sizeof ran, cudaMemcpyDeviceToHost);
    printf("%d\n", error ? error : ran - 1);
}
