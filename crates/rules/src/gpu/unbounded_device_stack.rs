use itertools::Itertools;
use nvscan_model::{
    Artifact, Container, Finding, Image, ImageKind, Level, Placement, Stack, portable_name,
};
use rayon::prelude::*;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{names, shorten};

pub static RULE: Rule = Rule {
    id: "unbounded-device-stack",
    summary: "A kernel's stack size cannot be determined",
    symptoms: &["Stack size for entry function '…' cannot be statically determined", "unspecified launch failure"],
    cause: "\
The kernel reaches recursion, or a call through a pointer, so the tools cannot size its stack. It
gets the default of 1 KiB per thread. A deeper call chain overwrites other memory or ends the launch.",
    fix: "Set `cudaLimitStackSize` to what the deepest call needs, or remove the recursion.",
    reports: "\
A note, unless the file calls `cudaDeviceSetLimit` or `cuCtxSetLimit` from a shared library. Shallow
recursion is fine, and the limit may be set elsewhere. In a large file, a plain scan looks at one
cubin of each device link and of each `-G` fatbin, where this arises; `--deep` looks at all.",
    confirm: "No tool can judge this without running the kernel, which nvscan never does.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let files = context.scan.own_files().collect_vec().into_par_iter();
    outcome
        .findings
        .par_extend(files.filter_map(|file| in_file(file, context.targets.opens_whole(file))));
}

fn in_file(file: &Artifact, is_opened_whole: bool) -> Option<Finding> {
    let is_cubin = |image: &Image| image.kind == ImageKind::Cubin;
    let is_telling = |container: &Container, image: &Image| {
        (container.placement == Placement::DeviceLinked || image.debug)
            && container.smallest(is_cubin).is_some_and(|smallest| std::ptr::eq(smallest, image))
    };
    let images = file.with_members().flat_map(|member| {
        member.all_images().map(move |(container, image)| (member, container, image))
    });
    let images = images.filter(|(_, container, image)| {
        is_cubin(image)
            && (is_opened_whole || container.is_some_and(|container| is_telling(container, image)))
    });
    let unbounded: Vec<_> = (images.collect_vec().into_par_iter())
        .flat_map_iter(|(member, container, image)| {
            let kernels = image.code().into_iter().flat_map(|code| code.kernels());
            kernels
                .filter(|kernel| kernel.resources.stack == Some(Stack::Unknown))
                .map(move |kernel| (member, container, image, kernel))
        })
        .collect();

    let sets_limit = file
        .host
        .iter()
        .flat_map(|host| host.requirements())
        .any(|name| matches!(name, "cudaDeviceSetLimit" | "cuCtxSetLimit"));
    let &(member, container, image, first) =
        unbounded.iter().min_by_key(|(.., kernel)| &kernel.name).filter(|_| !sets_limit)?;
    let kernels = unbounded.iter().map(|(.., kernel)| &*kernel.name).sorted().dedup();
    Some(
        Finding::new(Level::Note, portable_name(&first.name), format!("the stack size of {} is unknown, so deep calls may overflow it", names(kernels.clone())))
            .at([member.location_of(container, image, first)])
            .symptom(format!("Stack size for entry function '{}' cannot be statically determined; later, unspecified launch failure", shorten(&first.name)))
            .help("call `cudaDeviceSetLimit(cudaLimitStackSize, bytes)` before the launch, or remove the recursion")
            .about(kernels)
            .shared(),
    )
}
