#include <thrust/device_ptr.h>
#include <thrust/reduce.h>

float sum(thrust::device_ptr<float> x) { return thrust::reduce(x, x + 32); }
