#include "common.h"

extern "C" __global__ void __raygen__camera() { params[0] = shade(params[1]); }
