int cusparseSpMMOp(void *plan, void *buffer);
int main(void) { return cusparseSpMMOp(0, 0); }
