use nvscan_model::groups::{DeviceLink, Pick};
use nvscan_model::{
    Codec, Experiment, Finding, Format, Image, ImageKind, Level, Location, Trial, Version, tables,
};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::advice;

pub static RULE: Rule = Rule {
    id: "toolkit-mismatch",
    summary: "Device code comes from a newer CUDA release than the tool that must read it",
    symptoms: &[
        "Input file '…' newer than toolkit",
        "Input file '…' ABI version '…' is incompatible with target ABI version",
        "Input file '…' size does not match target '-m64'",
        "Unsupported .version …; current version is",
        "nvlink fatal : elfLink nvvm error",
        "nvlink error : Uncompress failed",
    ],
    cause: "\
nvlink, ptxas and nvJitLink read code from their own release and older ones. A prebuilt library,
a compiler cache or a second nvcc on `PATH` hands them something newer, and most of their messages
do not say so.",
    fix: "Link with a toolkit at least as new as every input, or build that input again.",
    reports: "\
An error if the cubin, PTX or LTO-IR that nvlink would take from an input is newer than nvlink, or
compressed in a way that it cannot read. With `--cuda` or `--toolkit`, also for loose PTX and LTO-IR
files that this release's ptxas or nvJitLink would reject. Whole-program objects, which nvlink
ignores, are healthy.",
    confirm: "The link runs again. ptxas is given loose PTX.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.device_links {
        let version = link
            .command
            .toolkit
            .as_ref()
            .and_then(|toolkit| toolkit.version)
            .or(context.targets.cuda);
        outcome.findings.extend(version.and_then(|version| in_link(link, version)));
    }

    let toolkit = context.targets.toolkit.as_ref();
    let Some(version) = context.targets.cuda.or_else(|| toolkit?.version) else { return };
    let loose = context.scan.files.iter().filter(|file| file.format == Format::Image);
    for (file, image) in loose
        .flat_map(|file| file.images.iter().map(move |image| (file, image)))
        .filter(|(_, image)| image.kind != ImageKind::Cubin)
    {
        let Some((needed, symptom)) = too_new(image, version) else { continue };
        let name = file.origin.file_name();
        let experiment = image
            .stored
            .clone()
            .map(|text| Experiment::new(Trial::Assemble(text), ["Unsupported .version"]));
        outcome.report(
            Finding::new(Level::Error, name, format!("`{name}` is {} from CUDA {needed}, which the tools of CUDA {version} cannot read", image.kind))
                .at([Location::new(&file.origin)])
                .symptom(symptom)
                .help(format!("build it with CUDA {version}, or use CUDA {needed} throughout"))
                .proved_by(experiment),
        );
    }
}

fn in_link(link: &DeviceLink, version: Version) -> Option<Finding> {
    let mut picks = link.architectures.iter().flat_map(|run| run.picks.iter().enumerate());
    let (module, image, (needed, symptom)) = picks.find_map(|(module, pick)| match *pick {
        Pick::Code(image) | Pick::Lto(image)
            if link.inputs[link.modules[module].input].input.word != 0 =>
        {
            Some((module, image, too_new(image, version)?))
        }
        _ => None,
    })?;
    let file = link.label(module);
    let cause =
        format!("{file} has {} from CUDA {needed}, and nvlink is from CUDA {version}", image.kind);
    let plain =
        format!("link with the nvcc of CUDA {needed}, or build {file} again with CUDA {version}");
    let cmake = |_: &str| {
        format!(
            "set `CMAKE_CUDA_COMPILER` to the nvcc of CUDA {needed} in a fresh build directory, or build {file} again with CUDA {version}"
        )
    };
    let evidence = [
        "newer than toolkit",
        "ABI version",
        "does not match target",
        "Unsupported .version",
        "nvvm error",
        "Uncompress failed",
    ];
    Some(
        super::failure(link, &file, &cause, &evidence)
            .at([link.location_of(module).label(format!("from CUDA {needed}"))])
            .symptom(symptom)
            .help(advice(link.command, plain, cmake)),
    )
}

/// The release that `image` needs, and what the tools of the older `version` say to it.
fn too_new(image: &Image, version: Version) -> Option<(String, String)> {
    let own = tables::release(version);
    let or_later = |release: Version| format!("{release} or later");
    if image.codec == Some(Codec::Zstd) && version < tables::first_release_with_zstd() {
        let symptom = if image.kind == ImageKind::Cubin {
            "size does not match target '-m64'"
        } else {
            "Uncompress failed"
        };
        let written = (image.kind == ImageKind::Cubin).then(|| image.code()?.toolkit).flatten();
        return Some((
            written.map_or_else(
                || or_later(tables::first_release_with_zstd()),
                |written| written.to_string(),
            ),
            format!("nvlink fatal : {symptom}"),
        ));
    }
    match image.kind {
        ImageKind::Cubin => {
            let written = image.code()?.toolkit.filter(|&written| written > version)?;
            let symptom = if written.0 >= 13 && version.0 < 13 {
                "ABI version '8' is incompatible with target ABI version '7'"
            } else {
                "newer than toolkit"
            };
            Some((written.to_string(), format!("nvlink fatal : Input file {symptom}")))
        }
        ImageKind::Ptx if image.version > own?.ptx => {
            let needed = tables::first_release_with_ptx(image.version).map_or_else(
                || format!("a release after {version}"),
                |release| release.cuda.to_string(),
            );
            Some((
                needed,
                format!(
                    "Unsupported .version {}; current version is '{}'",
                    image.version, own?.ptx
                ),
            ))
        }
        ImageKind::LtoIr => {
            let known = tables::releases()
                .iter()
                .filter(|release| release.lto_ir.is_some_and(|lto_ir| lto_ir <= image.version));
            let needed = known
                .max_by_key(|release| (release.lto_ir, std::cmp::Reverse(release.cuda)))
                .filter(|release| release.cuda > version)?;
            Some((or_later(needed.cuda), "nvlink fatal : elfLink nvvm error".to_owned()))
        }
        _ => None,
    }
}
