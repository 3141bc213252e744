__global__ void extra() {}
