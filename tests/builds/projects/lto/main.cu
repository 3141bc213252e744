__global__ void clear(float *x) { *x = 0; }

int main() { clear<<<1, 1>>>(nullptr); }
