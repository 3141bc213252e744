int curandCreateGenerator(void **generator, int type);

int main(void) {
    void *generator;
    return curandCreateGenerator(&generator, 100);
}
