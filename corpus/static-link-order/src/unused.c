int cudaDeviceSynchronize(void);
void unused(void) { cudaDeviceSynchronize(); }
int main(void) {}
