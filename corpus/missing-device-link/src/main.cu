__device__ int step(int);
__global__ void advance(int *p) { *p = step(*p); }
int main() { advance<<<1, 1>>>(nullptr); }
