#include "common.h"

#if defined(DEFINE_PARAMETERS)
__constant__ Params params;
#endif

extern "C" __global__ void __miss__sky() { params.pixels[0][2] = shade(params.pixels[0][3]); }
