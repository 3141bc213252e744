#include "common.h"

extern "C" __global__ void __miss__sky() { params[2] = shade(params[3]); }
