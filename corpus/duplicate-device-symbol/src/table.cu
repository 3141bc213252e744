__global__ void KERNEL() {}
DECLARATION;
__global__ void KERNEL(int *p) { *p = table[*p]; }
