//! Advice that depends on who builds a file.

use itertools::Itertools;
use nvscan_model::{Arch, Artifact, Scan, tables};

/// `rebuild` if the user builds `file`; else to get another build, one that `fits`.
pub fn for_builder(scan: &Scan, file: &Artifact, rebuild: &str, fits: &str) -> String {
    let soname = file.host.as_ref().and_then(|host| host.soname.as_deref());
    let nvidias = tables::library_of_file(soname.unwrap_or(file.origin.file_name()));
    match (nvidias, scan.package_of(&file.origin)) {
        (Some(library), _) => format!("use a release of NVIDIA's lib{} {fits}", library.name),
        _ if scan.tree_of(&file.origin).is_some() => rebuild.to_owned(),
        (None, Some(package)) => {
            format!("if you build {}, {rebuild}; if not, get a build of it {fits}", package.name)
        }
        _ if scan.environment_of(&file.origin).is_some() => {
            format!("install a build of its package {fits}")
        }
        _ => rebuild.to_owned(),
    }
}

/// How to add code for `gpus` to `file`, which has `targets`.
pub fn adding(
    scan: &Scan,
    file: &Artifact,
    gpus: &[Arch],
    targets: impl Iterator<Item = Arch>,
) -> String {
    let (future, present): (Vec<_>, Vec<_>) =
        gpus.iter().copied().partition(|&gpu| gpu == Arch::FUTURE);
    let newest = targets.chain(present.iter().copied()).map(|arch| arch.sm).max();
    let ptx = newest.filter(|_| !future.is_empty());
    if scan.tree_of(&file.origin).is_some() {
        let entries =
            present.iter().map(|gpu| gpu.number()).chain(ptx.map(|sm| format!("{sm}-virtual")));
        return format!("add {} to `CMAKE_CUDA_ARCHITECTURES`", entries.format(";"));
    }
    let of_ptx = ptx.map(|sm| format!("-gencode=arch=compute_{sm},code=compute_{sm}"));
    format!("add `{}`", present.iter().map(|gpu| gpu.gencode()).chain(of_ptx).format(" "))
}
