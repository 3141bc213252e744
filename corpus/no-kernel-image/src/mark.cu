#if !defined(NAME)
#define NAME mark
#endif

extern "C" __global__ void NAME(int *flag) { *flag = 1; }
