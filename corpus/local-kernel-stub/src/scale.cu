template <class T> __global__ void scale(T *p) { *p *= 2; }
template __global__ void scale<int>(int *);
