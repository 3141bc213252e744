__global__ void first() {}
void run();
int main() { first<<<1, 1>>>(); run(); }
