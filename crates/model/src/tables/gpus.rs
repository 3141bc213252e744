//! GPUs by name.

use std::sync::LazyLock;

use itertools::Itertools;

use crate::Arch;

#[derive(Debug, serde::Deserialize)]
pub struct Gpu {
    pub sm: u32,
    pub family: String,
    pub names: Vec<String>,
    /// The first driver that supports it.
    pub driver: u32,
    #[serde(default)]
    pub embedded: bool,
}

#[derive(serde::Deserialize)]
struct Table {
    gpu: Vec<Gpu>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| super::parse(include_str!("../../data/gpus.toml")));

/// From the oldest.
pub fn gpus() -> &'static [Gpu] {
    &TABLE.gpu
}

pub fn gpu(sm: u32) -> Option<&'static Gpu> {
    gpus().iter().find(|gpu| gpu.sm == sm)
}

/// The GPUs that a list promises. It may hold architectures, GPU names and family names, as
/// `TORCH_CUDA_ARCH_LIST` and `CMAKE_CUDA_ARCHITECTURES` do.
///
/// `+PTX` promises every later GPU as well. So does `-virtual`, unless the architecture has a
/// suffix.
pub fn parse_gpus(list: &str) -> Result<Vec<Arch>, String> {
    let key = |name: &str| name.to_lowercase().replace([' ', '-'], "");
    let desktop = || gpus().iter().filter(|gpu| !gpu.embedded);
    let mut promised = Vec::new();
    let joined = list.to_lowercase().replace("rtx pro ", "rtxpro").replace("tx ", "tx");
    for item in joined.split([',', ';', ' ']).filter(|item| !item.is_empty()) {
        let onward = item.strip_suffix("+ptx").or(item.strip_suffix("-virtual"));
        let name = onward.or(item.strip_suffix("-real")).unwrap_or(item);
        let by_name =
            gpus().iter().filter(|gpu| gpu.names.iter().any(|known| key(known) == key(name)));
        let by_family = desktop().filter(|gpu| key(&gpu.family) == name);
        let named = Arch::parse(name)
            .into_iter()
            .chain(by_name.chain(by_family).map(|gpu| Arch::new(gpu.sm)))
            .collect_vec();
        let Some(&newest) = named.last() else {
            return Err(format!(
                "`{item}` is not an architecture such as sm_90 or 9.0, or a GPU such as h100"
            ));
        };
        promised.extend(named.iter().map(|arch| Arch::new(arch.sm)));
        promised.extend(
            desktop()
                .filter(|gpu| onward.is_some() && newest.compiles_for(gpu.sm))
                .map(|gpu| Arch::new(gpu.sm)),
        );
    }
    if promised.is_empty() {
        Err("the list of GPUs is empty".to_owned())
    } else {
        Ok(promised.into_iter().sorted().dedup().collect())
    }
}
