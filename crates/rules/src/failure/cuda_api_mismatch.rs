use nvscan_model::{Finding, Version, tables};

use super::{ALREADY_PROVED, Case, only_from_logs};
use crate::Rule;
use crate::site::shown;

pub static RULE: Rule = Rule {
    id: "cuda-api-mismatch",
    summary: "The source is written for another release of CUDA than the headers that it gets",
    symptoms: &[
        "identifier \"cu…\" is undefined",
        "'cu…' was not declared",
        "texture is not a template",
        "cudaDeviceProp\" has no member",
        "without '.sync' is not supported",
    ],
    cause: "\
Major releases remove deprecated functions, types and members, and every release adds some. An `-I` for
another toolkit, or a distribution's headers in `/usr/include`, has the same effect as the wrong nvcc.",
    fix: "Build with a release that has the name, or change the code as the finding says.",
    reports: "\
An error for a step of a log whose first error is a name of NVIDIA's that the toolkit's headers do not
have. A name that they have is a mistake in the source, and is left to the compiler.",
    confirm: ALREADY_PROVED,
    check: only_from_logs,
};

pub fn diagnose(case: &Case) -> Option<Finding> {
    undeclared(case).or_else(|| changed(case))
}

fn undeclared(case: &Case) -> Option<Finding> {
    let (complaint, _) = case.first_in_source()?;
    let name = complaint.undeclared()?;
    let (toolkits, release_name) = (&case.site.around.toolkits, case.release_name());
    let declares = |it: &&nvscan_model::Installation| {
        it.include.as_ref().is_some_and(|it| complaint.holders.contains(it))
    };
    let first = tables::first_release_of_runtime_symbol(name)
        .or_else(|| tables::first_release_of_driver_symbol(name));
    let first = first.filter(|&first| first > Version(0, 0));
    let is_nvidias = tables::library_of_symbol(name).is_some()
        || ["CU_", "CUDA_", "CUBLAS", "CUSPARSE", "CUFFT", "CUDNN", "CU", "__nv_"]
            .iter()
            .any(|it| name.starts_with(it));
    let is_other_major = |it: &&nvscan_model::Installation| {
        it.version.map(|it| it.0) != case.release().map(|it| it.0)
    };
    let own = case.toolkit().filter(|it| it.include.is_some());

    let removal = case.removal(|it| &it.names, name);
    let (cause, help) = if let Some(removal) = removal {
        let earlier = case.with_release(
            |it| it < removal.release,
            &format!("a release before CUDA {}", removal.release),
        );
        (
            format!("CUDA {} removed it", removal.release),
            format!("{}; or {earlier}", removal.instead),
        )
    } else if !is_nvidias && first.is_none() {
        return None;
    } else if own.is_some_and(|it| declares(&it)) {
        let other = toolkits.iter().find(|it| it.include.is_some() && !declares(it))?;
        let include = shown(other.include.as_ref()?);
        (
            format!("the headers in {include} lack it, and come before the toolkit's own"),
            format!(
                "take {include} off the include path, or put `-I{}` first",
                shown(own?.include.as_ref()?)
            ),
        )
    } else if let Some(other) = toolkits.iter().filter(declares).min_by_key(is_other_major) {
        (format!("{release_name} does not have it"), case.site.using_toolkit(&shown(&other.root)))
    } else if let Some(first) = first.filter(|&first| case.release().is_none_or(|it| it < first)) {
        (format!("it came with CUDA {first}"), format!("build with CUDA {first} or later"))
    } else {
        own?;
        (
            format!("the headers of {release_name} do not have it"),
            "build with the release of CUDA, or of that library, for which the project is written"
                .to_owned(),
        )
    };
    Some(case.error(complaint, name, format!("the code uses `{name}`, but {cause}")).help(help))
}

fn changed(case: &Case) -> Option<Finding> {
    if let Some((complaint, name)) = case.says(&["Instruction '…' without '.sync'"]) {
        let message =
            format!("the code uses `{name}` without a mask, which sm_70 and later do not have");
        return Some(
            case.error(complaint, name, message)
                .help("call the `_sync` forms, such as `__shfl_sync(0xffffffff, ...)`"),
        );
    }
    if let Some((complaint, name)) = case.says(&[
        "function \"…(…has already been defined",
        "function \"…\" has already been defined",
        "redefinition of '…(",
        "redefinition of '…'",
    ]) {
        let name = name.rsplit(' ').next().filter(|it| {
            (it.starts_with("atomic") || it.starts_with("__")) && !it.contains("::")
        })?;
        let help = "remove the project's own, or put it under an `#if` for the architectures and releases that lack it";
        return Some(
            case.error(
                complaint,
                name,
                format!("the code defines `{name}`, which {} has itself", case.release_name()),
            )
            .help(help),
        );
    }
    const CHANGED_IN_13: [&str; 5] = [
        "cuCtxCreate",
        "cudaMemAdvise",
        "cudaMemPrefetchAsync",
        "cudaGraphAddDependencies",
        "cudaStreamGetCaptureInfo",
    ];
    let (complaint, _) =
        case.first_in_source().filter(|_| case.release().is_none_or(|it| it.0 >= 13))?;
    let name = CHANGED_IN_13.into_iter().find(|name| complaint.text.contains(name))?;
    let help = format!(
        "pass the arguments of CUDA 13; or {}",
        case.with_release(|it| it.0 < 13, "CUDA 12")
    );
    Some(
        case.error(
            complaint,
            name,
            format!("the code calls `{name}` as before CUDA 13, which changed its parameters"),
        )
        .help(help),
    )
}
