#include "common.h"

#if defined(__CUDACC_RDC__)
__constant__ Params params;
#endif

extern "C" __global__ void __raygen__camera() { params.pixels[0][0] = shade(params.pixels[0][1]); }
