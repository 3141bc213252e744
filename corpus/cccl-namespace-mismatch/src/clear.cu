#include "clear.h"
void clear(thrust::device_ptr<int>) {}
