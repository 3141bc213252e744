#ifdef REAL
#include <thrust/device_ptr.h>
#else
// A stand-in with Thrust's naming: the architectures are part of an inline namespace.
#define PASTE(arch) THRUST_200700_##arch##_NS
#define NAMESPACE(arch) PASTE(arch)
namespace thrust {
inline namespace NAMESPACE(__CUDA_ARCH_LIST__) {
template <class T> struct device_ptr {};
}
}
#endif

void clear(thrust::device_ptr<int>);
