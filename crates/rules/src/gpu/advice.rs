//! Advice that depends on who builds a file.

use itertools::Itertools;
use nvscan_model::{Arch, Artifact, Container, Location, Scan, tables};

use crate::engine::Context;
use crate::settings::{self, Property};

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

/// The CMake target that compiled `container` of `file`: that of the object with the same fatbin.
/// Where no object was scanned, the one after which the file is named.
pub fn maker<'a>(
    context: &Context<'a>,
    file: &'a Artifact,
    container: Option<&Container>,
) -> Option<&'a str> {
    let by_digest = context.makers.get_or_init(|| {
        let objects = context.scan.files.iter().filter(|file| file.linked().is_none());
        let made = objects.filter_map(|file| Some((file, file.origin.cmake_target()?)));
        made.flat_map(|(file, target)| file.containers.iter().map(move |it| (it.digest(), target)))
            .collect()
    });
    let by_objects = || by_digest.get(&container?.digest()).copied();
    let by_name = || {
        let name = file.stable_name();
        by_digest.is_empty().then(|| name.strip_prefix("lib").unwrap_or(name))
    };
    file.origin.cmake_target().or_else(by_objects).or_else(by_name)
}

/// How to add code for `gpus` to `file`, which has `targets` and is built by `maker`; and the line
/// that chose those.
pub fn adding(
    scan: &Scan,
    file: &Artifact,
    maker: Option<&str>,
    gpus: &[Arch],
    targets: impl Iterator<Item = Arch>,
) -> (String, Option<Location>) {
    let (future, present): (Vec<_>, Vec<_>) =
        gpus.iter().copied().partition(|&gpu| gpu == Arch::FUTURE);
    let newest = targets.chain(present.iter().copied()).map(|arch| arch.sm).max();
    let ptx = newest.filter(|_| !future.is_empty());
    if file.containers.iter().any(|container| container.is_offloading) && !present.is_empty() {
        let options = present.iter().map(|gpu| format!("--offload-arch={gpu}")).join(" ");
        return (format!("add `{options}`"), None);
    }
    let of_ptx = ptx.map(|sm| format!("-gencode=arch=compute_{sm},code=compute_{sm}"));
    let options = present.iter().map(|gpu| gpu.gencode()).chain(of_ptx).join(" ");
    let Some(tree) = scan.tree_of(&file.origin) else { return (format!("add `{options}`"), None) };

    let entries = present
        .iter()
        .map(|gpu| gpu.number())
        .chain(ptx.map(|sm| format!("{sm}-virtual")))
        .join(";");
    let by_hand = || {
        settings::option(&tree.around, maker, |it| {
            it.starts_with("-gencode") || it.starts_with("-arch")
        })
    };
    let (help, setting) = match settings::property(&tree.around, maker, "CUDA_ARCHITECTURES") {
        _ if tree.uses_find_cuda => (format!("add `{options}` to `CUDA_NVCC_FLAGS`"), by_hand()),
        Some(Property::Own(setting)) => (
            format!("add {entries} to the `CUDA_ARCHITECTURES` of `{}`", maker.unwrap_or_default()),
            Some(setting),
        ),
        Some(Property::Inherited(setting)) => {
            (format!("add {entries} to `CMAKE_CUDA_ARCHITECTURES`"), Some(setting))
        }
        None => (format!("add {entries} to `CMAKE_CUDA_ARCHITECTURES`"), None),
    };
    (help, setting.map(|it| it.location))
}
