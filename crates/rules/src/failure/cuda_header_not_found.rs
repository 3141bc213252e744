use std::path::Path;

use nvscan_model::{Builder, Finding, Message, Version, tables};

use super::cuda_library_not_found::installing;
use super::{ALREADY_PROVED, Case, only_from_logs};
use crate::Rule;
use crate::site::{UNKNOWN_ROOT, shown};

pub static RULE: Rule = Rule {
    id: "cuda-header-not-found",
    summary: "A compile of a CUDA build does not find a header",
    symptoms: &[
        "fatal error: cu….h: No such file or directory",
        "fatal error: 'cu….h' file not found",
        "fatal error: n….h: No such file or directory",
        "fatal error: thrust/…: No such file or directory",
        "fatal error: cub/…: No such file or directory",
    ],
    cause: "\
Only nvcc knows the toolkit's include directory unasked; a host compiler, cgo or a build script must
be told. CUDA 13 moved Thrust, CUB and libcu++ to `include/cccl`. cuDNN, NCCL and the samples'
helpers are no part of the toolkit, and conda and Debian split that into many packages. Options
for the project's C++ files often do not reach nvcc.",
    fix: "Add the directory that the finding names, or install the package that has the header.",
    reports: "\
An error for a step of a CUDA build's log that misses a header. It is looked for in the project, the
toolkits, Python's packages and the folders of `/usr/include`.",
    confirm: ALREADY_PROVED,
    check: only_from_logs,
};

/// How the names of headers start, and the conda or Debian package that has them.
const PACKAGES: [(&str, &str); 10] = [
    ("thrust/", "cuda-cccl"),
    ("cub/", "cuda-cccl"),
    ("cuda/", "cuda-cccl"),
    ("nv/target", "cuda-cccl"),
    ("crt/", "cuda-crt"),
    ("cuda_profiler_api", "cuda-profiler-api"),
    ("nvml", "cuda-nvml-dev"),
    ("nvtx3/", "cuda-nvtx-dev"),
    ("Python.h", "python3-dev"),
    ("omp.h", "libomp-dev"),
];
const OF_RUNTIME: [&str; 5] = ["cuda", "cuComplex", "device_", "driver_", "vector_"];

pub fn diagnose(case: &Case) -> Option<Finding> {
    let (complaint, header) = case.find(|complaint| match &complaint.message {
        Message::HeaderNotFound(header) if case.failure.mentions_cuda => Some(&**header),
        _ => None,
    })?;
    let site = &case.site;
    let including = |directory: &str| {
        let is_configured = site.builder == Builder::FindCuda && case.compiles_cuda();
        let export = if is_configured { String::new() } else { site.or_export("CPATH", directory) };
        site.including(directory, case.compiles_cuda()) + &export
    };
    if ["cmath", "climits", "cstdlib", "cstddef", "new", "iostream"].contains(&header) {
        let message = format!(
            "the compiler does not find the C++ library's <{header}>: Clang takes the newest GCC that is installed, and that has no C++ headers"
        );
        let help = "install that GCC's `g++` or `libstdc++-dev`; or name another with `--gcc-install-dir=`";
        return Some(case.error(complaint, "C++", message).help(help));
    }
    let removal = case.removal(|it| &it.headers, header);
    let is_later = |first: &&Version| case.release().is_some_and(|own| own < **first);
    // A later release may keep a header of the same name, for another interface.
    let is_removed = removal.is_some() && case.release().is_some();
    let (cause, help) = match (complaint.holders.first().filter(|_| !is_removed), removal) {
        (Some(holder), _) if is_searched(case, holder) => return None,
        (Some(holder), _) if holder.ends_with("cccl") => (
            format!("CUDA 13 has moved it to {}, where only nvcc looks", shown(holder)),
            including(&shown(holder)),
        ),
        (Some(holder), _) => (
            format!("it is in {}, where this compile does not look", shown(holder)),
            including(&shown(holder)),
        ),
        (None, Some(removal)) => (
            format!("CUDA {} removed it", removal.release),
            format!(
                "{}; or {}",
                removal.instead,
                case.with_release(|it| it < removal.release, "an earlier release")
            ),
        ),
        (None, None) if header.starts_with("helper_") => (
            "it belongs to NVIDIA's samples, which the toolkit no longer holds".to_owned(),
            format!(
                "get github.com/NVIDIA/cuda-samples, and {}",
                site.including("cuda-samples/Common", case.compiles_cuda())
            ),
        ),
        (None, None) if let Some(&first) = tables::added_headers().get(header).filter(is_later) => {
            (
                format!("it came with CUDA {first}"),
                case.with_release(|it| it >= first, &format!("CUDA {first} or later")),
            )
        }
        (None, None) => {
            not_installed(case, header, including).unwrap_or_else(|| nowhere(case, header))
        }
    };
    let stale = site
        .words()
        .iter()
        .filter_map(|word| word.strip_prefix("-I"))
        .find(|it| it.to_lowercase().contains("cuda") && it.ends_with("include"))
        .filter(|_| removal.is_none());
    let finding =
        case.error(complaint, header, format!("the compiler does not find {header}: {cause}"));
    Some(finding.note(stale.map(|it| format!("the command looks in {it}"))).help(help))
}

fn is_searched(case: &Case, directory: &Path) -> bool {
    directory == Path::new("/usr/include") && case.site.builder != Builder::Bazel
}

fn not_installed(
    case: &Case,
    header: &str,
    including: impl Fn(&str) -> String,
) -> Option<(String, String)> {
    let stem = header.split(['.', '_', '/']).next()?;
    let library = tables::library(stem)
        .or_else(|| tables::library(&stem.to_lowercase()))
        .filter(|it| !it.from_driver);
    let package = PACKAGES.iter().find(|(start, _)| header.starts_with(start)).map(|it| it.1);
    let knows_toolkit = case.site.around.toolkits.iter().any(|it| it.include.is_some());
    let is_toolkits = library.is_some_and(|it| !it.separate)
        || package.is_some_and(|it| it.starts_with("cuda-"))
        || OF_RUNTIME.iter().any(|start| header.starts_with(start));
    Some(match (library, package) {
        _ if is_toolkits && !knows_toolkit => (
            "it is the toolkit's, and this compile does not look there".to_owned(),
            including(&format!("{UNKNOWN_ROOT}/include")),
        ),
        (_, Some(package)) => {
            ("it is not installed".to_owned(), format!("install the package `{package}`"))
        }
        (Some(library), _) => ("it is not installed".to_owned(), installing(&case.site, library)),
        (None, None) => return None,
    })
}

fn nowhere(case: &Case, header: &str) -> (String, String) {
    let start = header.split(['/', '.']).next().unwrap_or(header).to_lowercase();
    let mut submodules =
        case.site.around.build_files.iter().filter(|it| it.origin.file_name() == ".gitmodules");
    match submodules.any(|it| it.text.to_lowercase().contains(&start)) {
        true => (
            "it is part of a submodule that was not fetched".to_owned(),
            "run `git submodule update --init --recursive`".to_owned(),
        ),
        false => (
            "neither the project nor this machine has it".to_owned(),
            "install or fetch the package that has it, and give the compile its directory; if the build makes it, have this step depend on it".to_owned(),
        ),
    }
}
