int cublasCreate_v2(void *handle);
int main(void) { return cublasCreate_v2(0); }
