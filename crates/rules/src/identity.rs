//! Keeps what changes from build to build out of fingerprints.

use nvscan_model::demangle;

/// `symbol` demangled, without the inline namespaces into which Thrust and CUB write their
/// version and the architectures of the build.
pub fn of_symbol(symbol: &str) -> String {
    let text = demangle(symbol);
    let parts = text.split("::").filter(|part| !is_cccl_namespace(part));
    parts.collect::<Vec<_>>().join("::")
}

/// `THRUST_200700_800_NS`, `CUB_200700_SM_800` or `_V_300200_SM_800`.
pub fn is_cccl_namespace(part: &str) -> bool {
    let version = ["THRUST_", "CUB_", "_V_"].iter().find_map(|prefix| part.strip_prefix(prefix));
    version.is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}
