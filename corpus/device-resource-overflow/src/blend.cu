// Keeps 64 values in registers at once.
__device__ float blend(float *p) {
    float v[64], sum = 0;
    for (int i = 0; i < 64; i++) v[i] = ((volatile float *)p)[i];
    for (int i = 0; i < 64; i++) sum = sum * v[63 - i] + v[i];
    return sum;
}
