__device__ __noinline__ int depth(const int *tree, int node) {
#if defined(RECURSIVE)
    return node ? 1 + max(depth(tree, tree[2 * node]), depth(tree, tree[2 * node + 1])) : 0;
#else
    return tree[node];
#endif
}

__global__ void measure(int *tree) { tree[0] = depth(tree, 1); }
