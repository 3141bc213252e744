// What both programs include.
#if defined(WITH_CUB)
#include <cub/util_device.cuh>
#else
// Does what CUB's header does: takes the address of a template kernel in host code.
namespace WRAPPER {
template <typename T> __global__ void EmptyKernel() {}
inline void *empty_kernel() { return (void *)EmptyKernel<void>; }
}
#endif

extern "C" {
__constant__ float *params;
}

#if defined(HELPER)
HELPER __device__ __noinline__ float shade(float x) { return x * 0.5f; }
#else
#define shade
#endif
