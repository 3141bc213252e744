#ifdef WEAK
template <class T> __constant__ T weights[10000];
__global__ void KERNEL(int *p) { *p = weights<int>[*p]; }
#else
static __constant__ int weights[10000];
__global__ void KERNEL() {}
#endif
