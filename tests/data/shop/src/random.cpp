extern "C" int curandCreateGenerator(void **generator, int type);

int main() {
    void *generator;
    return curandCreateGenerator(&generator, 100);
}
