//! Thrust and CUB write their version and the architectures of the build into inline namespaces.

use itertools::Itertools;

use crate::demangle;

/// `symbol` demangled, without those namespaces, and so the same from build to build.
pub fn portable_name(symbol: &str) -> String {
    demangle(symbol).split("::").filter(|part| !is_cccl_namespace(part)).join("::")
}

/// `THRUST_200700_800_NS`, `CUB_200700_SM_800` or `_V_300200_SM_800`.
pub fn is_cccl_namespace(part: &str) -> bool {
    let version = ["THRUST_", "CUB_", "_V_"].iter().find_map(|prefix| part.strip_prefix(prefix));
    version.is_some_and(|rest| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}
