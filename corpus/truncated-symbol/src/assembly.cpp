// The host function whose regions become the kernels.
namespace solver {
template <typename T> struct Field {};
namespace assembly {
struct HexahedronMesh {};
template <typename T, typename Mesh> struct BlockAssembly {
    void accumulate_contributions(const Field<T> &, Field<T> &) {}
};
template struct BlockAssembly<double, HexahedronMesh>;
}
}
