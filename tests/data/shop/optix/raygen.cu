// The ray generation program.
#include <cub/util_device.cuh>

extern "C" __global__ void __raygen__camera() {}
