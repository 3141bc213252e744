//! Lists of GPUs, as people, `TORCH_CUDA_ARCH_LIST` and `CMAKE_CUDA_ARCHITECTURES` write them.

use itertools::Itertools;

use crate::{Arch, Suffix, tables};

/// Smaller numbers are major versions written without their minor: `12` for `12.0`.
const OLDEST_SM: u32 = 20;

/// The GPUs that `list` promises, sorted.
///
/// An `f` target promises its family. `+PTX` and `-virtual` promise every GPU that the PTX can be
/// compiled for, which without a suffix includes [`Arch::FUTURE`].
pub fn parse_gpus(list: &str) -> Result<Vec<Arch>, String> {
    let joined = list.to_lowercase().replace("rtx pro ", "rtxpro").replace("tx ", "tx");
    let items = joined.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
    let promised: Vec<_> = items.filter(|item| !item.is_empty()).map(parse_item).try_collect()?;
    if promised.is_empty() {
        return Err("the list of GPUs is empty".to_owned());
    }
    Ok(promised.into_iter().flatten().sorted().dedup().collect())
}

fn parse_item(item: &str) -> Result<Vec<Arch>, String> {
    let with_ptx = item.strip_suffix("+ptx").or(item.strip_suffix("-virtual"));
    let name = with_ptx.or(item.strip_suffix("-real")).unwrap_or(item);
    if let Some(list) = tables::named_list(name) {
        return parse_gpus(list);
    }
    if name == "future" {
        return Ok(vec![Arch::FUTURE]);
    }
    let target = parse_target(name)?;
    let is_open_ended = with_ptx.is_some() || target.suffix == Some(Suffix::Family);
    let later = tables::desktop_gpus().map(|gpu| Arch::new(gpu.sm)).chain([Arch::FUTURE]);
    let later = later.filter(|gpu| is_open_ended && target.compiles_for(gpu.sm));
    Ok([Arch::new(target.sm)].into_iter().chain(later).collect())
}

fn parse_target(name: &str) -> Result<Arch, String> {
    let key = |name: &str| name.to_lowercase().replace([' ', '-'], "");
    let has_name = |gpu: &&tables::Gpu| gpu.names.iter().any(|known| key(known) == key(name));
    if let Some(gpu) = tables::gpus().iter().find(has_name) {
        return Ok(Arch::new(gpu.sm));
    }
    if matches!(name, "all" | "all-major" | "native" | "common" | "auto") {
        return Err(format!(
            "`{name}` depends on the toolkit or the machine that builds; list the GPUs that must \
             work, as in \"7.5;8.0;9.0;10.0;12.0+PTX\""
        ));
    }
    match (name.parse(), Arch::parse(name)) {
        (Ok(major @ 1..OLDEST_SM), _) => {
            Err(format!("`{name}` is not an architecture; write {major}.0 or {major}0"))
        }
        (_, Some(arch)) if (OLDEST_SM..Arch::FUTURE.sm).contains(&arch.sm) => Ok(arch),
        _ => Err(format!(
            "`{name}` is not an architecture such as sm_90 or 9.0, or a GPU such as h100"
        )),
    }
}
