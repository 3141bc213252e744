template <class T> __global__ void scale(T *p);
int main() { scale<int><<<1, 1>>>(nullptr); }
