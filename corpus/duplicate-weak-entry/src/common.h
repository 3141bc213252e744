// What both programs include.
#if !defined(FRAMES)
#define FRAMES 1
#endif

#if defined(WITH_THRUST)
#include <thrust/complex.h>
#include <thrust/sort.h>
static __device__ float magnitude(float x) { return thrust::abs(thrust::complex<float>(x, 1)); }
#else
// Does what CUB's header does: takes the address of a template kernel in host code.
namespace WRAPPER {
template <typename T> __global__ void EmptyKernel() {}
inline void *empty_kernel() { return (void *)EmptyKernel<void>; }
}
#endif

struct Params {
    float *pixels[FRAMES];
};
extern "C" __constant__ Params params;

#if defined(HELPER)
HELPER __device__ __noinline__ float shade(float x) { return x * 0.5f; }
#elif defined(WITH_THRUST)
#define shade magnitude
#else
#define shade
#endif
