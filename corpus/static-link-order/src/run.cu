__global__ void idle() {}
extern "C" void run() { idle<<<1, 1>>>(); }
