// Uses what NVVM excludes and LLVM's own back end takes: a fence, an atomic load and llvm.fabs.
__attribute__((global)) void gather(float* x, int* index) {
    __attribute__((shared)) float tile[32];
    int thread = __nvvm_read_ptx_sreg_tid_x();
    tile[thread] = __builtin_fabsf(x[thread]);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    x[thread] = tile[__atomic_load_n(index, __ATOMIC_RELAXED)];
}
