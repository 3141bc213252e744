__global__ void idle() {}

// The exception tables refer to data, across the fatbins in any linker's layout.
int main() {
    try {
        idle<<<1, 1>>>();
    } catch (int code) {
        return code;
    }
}
