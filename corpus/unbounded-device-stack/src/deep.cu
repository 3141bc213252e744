// Measures a chain of 2,000 nodes, which overflows the default stack.
#include "depth.cu"

#if !defined(BEFORE_LAUNCH)
#define BEFORE_LAUNCH (void)bytes
#endif

int main() {
    const int nodes = 2000, bytes = 1 << 17;
    int *tree;
    cudaMallocManaged(&tree, 2 * (nodes + 1) * sizeof *tree);
    for (int node = 0; node <= nodes; node++) {
        tree[2 * node] = node < nodes ? node + 1 : 0;
        tree[2 * node + 1] = 0;
    }
    BEFORE_LAUNCH;
    measure<<<1, 1>>>(tree);
    return cudaDeviceSynchronize() != cudaSuccess || tree[0] != nodes;
}
