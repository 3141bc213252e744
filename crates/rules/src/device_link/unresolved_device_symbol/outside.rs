//! Why a device link lacks a symbol that none of its own inputs defines.

use nvscan_model::{Artifact, Builder, Placement};

use crate::namesakes;
use crate::phrases::name;
use crate::site::{Site, shown};

/// Why a symbol is not in a link, and what to do about it.
pub struct Diagnosis {
    pub reason: String,
    pub help: String,
}

pub fn is_device_runtime(symbol: &str) -> bool {
    symbol.trim_start_matches('_').starts_with("cuda")
}

pub fn diagnosis(site: &Site, symbol: &str) -> Diagnosis {
    if is_device_runtime(symbol) {
        return Diagnosis {
            reason: "from the device runtime".to_owned(),
            help: "link `-lcudadevrt`, and do not pass `--cudadevrt=none`".to_owned(),
        };
    }
    if links_openmp_regions(site) {
        return Diagnosis {
            reason: "which no input defines for the device".to_owned(),
            help: "link the file that defines it, compiled with the same offloading options, and with the definition between `#pragma omp declare target` and `#pragma omp end declare target`".to_owned(),
        };
    }
    in_project(site, symbol).or_else(|| misspelt(site, symbol)).unwrap_or_else(|| nowhere(site))
}

/// Whether the device code is OpenMP's. CUDA may use `-fopenmp` too, for the host alone.
fn links_openmp_regions(site: &Site) -> bool {
    let has = |option: &str| site.words().iter().any(|word| word.starts_with(option));
    let is_cuda = has("-fgpu-rdc") || has("--offload-link");
    has("-fopenmp-targets") || (has("-fopenmp") && has("--offload-arch") && !is_cuda)
}

/// The names that the relocatable device code of `file` defines.
fn device_definitions(file: &Artifact) -> impl Iterator<Item = &str> {
    let containers = file.with_members().flat_map(|member| member.placed(Placement::Relocatable));
    let code = containers.filter_map(|container| container.smallest(|_| true)?.code());
    code.flat_map(|code| &code.symbols).filter(|it| it.is_exported()).map(|it| &*it.name)
}

fn in_project(site: &Site, symbol: &str) -> Option<Diagnosis> {
    // nvlink passes over what is already device-linked.
    let is_input = |file: &Artifact| {
        file.linked().is_none() && !file.with_members().any(Artifact::is_device_link)
    };
    let mut all = site.around.binaries.iter().filter(|(_, file)| is_input(file));
    if let Some((path, _)) =
        all.find(|(_, file)| device_definitions(file).any(|name| name == symbol))
    {
        let help = match site.builder {
            Builder::CMake => format!(
                "add `{}` to `target_link_libraries({} ...)`",
                shown(path),
                site.target_name()
            ),
            _ => format!(
                "give `{}` to the device link too, and not only to the host link",
                shown(path)
            ),
        };
        return Some(Diagnosis {
            reason: format!(
                "defined in {}, which the device link does not get",
                path.file_name()?.display()
            ),
            help,
        });
    }
    // A device function leaves a host symbol of the same name, even without -rdc.
    let (path, file) = namesakes::definers(site, symbol).next()?;
    let label = path.file_name()?.display();
    let (reason, help) = match file.is_shared() {
        true => (
            "and device code cannot be linked across shared libraries",
            "link that code as a static library".to_owned(),
        ),
        false => (
            "which has no relocatable device code for it",
            format!("compile {label} with `nvcc -rdc=true`, and mark the definition `__device__`"),
        ),
    };
    Some(Diagnosis { reason: format!("defined in {label}, {reason}"), help })
}

fn misspelt(site: &Site, symbol: &str) -> Option<Diagnosis> {
    let inputs = site.command.iter().flat_map(|command| &command.inputs.device);
    let own = inputs.filter(|input| input.library().is_none()).filter_map(|input| input.artifact());
    let files = own.chain(
        site.around.binaries.iter().map(|(_, file)| &**file).filter(|file| file.linked().is_none()),
    );
    let members = files.flat_map(Artifact::with_members);
    let defined = members.flat_map(|file| device_definitions(file).map(move |name| (name, file)));
    let (other, file, _) =
        namesakes::nearest(symbol, defined.filter(|(_, file)| file.members.is_empty()))?;
    Some(Diagnosis {
        reason: format!("but {} defines {}", file.origin.file_name(), name(other)),
        help: format!(
            "make the declaration and the definition agree: {} is not {}",
            name(other),
            name(symbol)
        ),
    })
}

fn nowhere(site: &Site) -> Diagnosis {
    let help = match site.target.filter(|_| site.builder.is_cmake()) {
        Some(target) => format!("link `{target}` to the static library that defines it, with `CUDA_SEPARABLE_COMPILATION` on for both"),
        None => "add the object or static library that defines it as `__device__`, compiled with `-rdc=true`".to_owned(),
    };
    Diagnosis { reason: "which no input defines as device code".to_owned(), help }
}
