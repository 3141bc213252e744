#include <cstdio>

extern "C" void first(int *);
extern "C" void second(int *);

int main() {
    int *flags, ran[2];
    cudaMalloc(&flags, sizeof ran);
    cudaMemset(flags, 0, sizeof ran);
    first(flags);
    second(flags + 1);
    cudaMemcpy(ran, flags, sizeof ran, cudaMemcpyDeviceToHost);
    printf("%d of 2 launches ran\n", ran[0] + ran[1]);
    return ran[0] + ran[1] != 2;
}
