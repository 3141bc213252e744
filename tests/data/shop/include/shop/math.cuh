#pragma once

// half_of is used by every kernel.
inline __device__ float half_of(float x) {
    return x * 0.5f;
}
