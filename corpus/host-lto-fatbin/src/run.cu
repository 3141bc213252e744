__global__ void second() {}
void run() { second<<<1, 1>>>(); }
