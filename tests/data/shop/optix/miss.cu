// The miss program.
#include <cub/util_device.cuh>

extern "C" __global__ void __miss__sky() {}
