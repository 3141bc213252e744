int curandCreateGenerator(void **generator, int type);

int solve(void) {
    void *generator;
    return curandCreateGenerator(&generator, 100);
}
