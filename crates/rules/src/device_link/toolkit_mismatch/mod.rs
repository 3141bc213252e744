mod in_log;

use std::cmp::Reverse;

use nvscan_model::{
    Artifact, Code, Codec, Experiment, Finding, Format, Image, ImageKind, Level, Location, Trial,
    Version, tables,
};
use nvscan_simulate::{DeviceLink, Pick, is_optix_program};

pub use self::in_log::diagnose;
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
        "Missing .version directive at start of file 'application ptx input'",
        "nvlink fatal : elfLink nvvm error",
        "nvlink error : Uncompress failed",
        "CUDA compiler and CUDA toolkit headers are incompatible",
        "The detected CUDA version (…) mismatches the version",
    ],
    cause: "\
nvlink, ptxas and nvJitLink read code from their own release and older ones. A prebuilt library,
a compiler cache or a second nvcc on `PATH` hands them something newer, and most of their messages
do not say so.",
    fix: "Link with a toolkit at least as new as every input, or build that input again.",
    reports: "\
An error if the cubin, PTX or LTO-IR that nvlink would take from an input is newer than nvlink, or
compressed in a way that it cannot read. One minor release is enough. Older inputs, and
whole-program objects, which nvlink ignores, are healthy. nvlink 12.0 prints `Uncompress failed` for
LTO-IR of 12.8, leaves that code out, and may still exit with success.

With `--cuda`, a warning for loose PTX and LTO-IR files that this release's ptxas or nvJitLink would
reject. OptiX modules go to the driver, and are not judged.

An error, too, for a log in which nvcc, its headers, ptxas, Clang or PyTorch are from releases that do
not go together.",
    confirm: "The link runs again. ptxas is given loose PTX.",
    check,
};

/// An image that the tools of some release cannot read.
struct TooNew {
    /// The release that it needs.
    needs: String,
    /// What the older tool says.
    symptom: String,
}

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.device_links {
        let own = link.command.toolkit.as_ref().and_then(|toolkit| toolkit.version);
        let version = own.or(context.targets.cuda);
        outcome.findings.extend(version.and_then(|version| in_link(link, version)));
    }
    if let Some(version) = context.targets.cuda {
        let loose = context.scan.files.iter().filter(|file| file.format == Format::Image);
        outcome.findings.extend(loose.filter_map(|file| in_loose_file(file, version)));
    }
}

fn in_loose_file(file: &Artifact, version: Version) -> Option<Finding> {
    let is_optix = |code: &Code| {
        code.calls_optix || code.kernels().any(|kernel| is_optix_program(&kernel.name))
    };
    let image = file.images.first().filter(|image| image.kind != ImageKind::Cubin)?;
    let TooNew { needs, symptom } =
        too_new(image, version).filter(|_| !image.code().is_some_and(is_optix))?;
    let (name, kind) = (file.origin.file_name(), image.kind);
    let message = format!(
        "`{name}` is {kind} from CUDA {needs}, and will be rejected if it is given to the tools of CUDA {version}"
    );
    let ptx = image.stored.clone().filter(|_| kind == ImageKind::Ptx);
    Some(
        Finding::new(Level::Warning, name, message)
            .at([Location::new(&file.origin)])
            .symptom(symptom)
            .help(format!("build it with CUDA {version}, or use CUDA {needs} throughout"))
            .proved_by(
                ptx.map(|text| Experiment::new(Trial::Assemble(text), ["Unsupported .version"])),
            ),
    )
}

fn in_link(link: &DeviceLink, version: Version) -> Option<Finding> {
    const EVIDENCE: [&str; 6] = [
        "newer than toolkit",
        "ABI version",
        "does not match target",
        ".version",
        "nvvm error",
        "Uncompress failed",
    ];
    // What nvcc adds is from its own release.
    let mut named = link.picks().filter(|&(module, _)| link.input_of(module).input.word != 0);
    let (module, kind, TooNew { needs, symptom }) =
        named.find_map(|(module, pick)| match pick {
            Pick::Code(image) | Pick::Lto(image) => {
                Some((module, image.kind, too_new(image, version)?))
            }
            Pick::Nothing => None,
        })?;
    let file = link.label(module);
    let cause =
        format!("the {kind} in {file} is from CUDA {needs}, and nvlink is from CUDA {version}");
    let rebuild = format!("or build {file} again with CUDA {version}");
    let plain = format!("link with the nvcc of CUDA {needs}, {rebuild}");
    let cmake = |_: &str| {
        format!(
            "set `CMAKE_CUDA_COMPILER` to the nvcc of CUDA {needs} in a fresh build directory, {rebuild}"
        )
    };
    let mut finding = super::failure(link, &file, &cause, &EVIDENCE);
    // nvlink may print its error about LTO-IR, warn that it found no code, and exit with success.
    if kind == ImageKind::LtoIr {
        finding.message = format!(
            "the device link of `{}` will fail or lose code: {cause}",
            link.command.product()
        );
        finding
            .experiments
            .iter_mut()
            .for_each(|replay| replay.symptoms.push("SM Arch".to_owned()));
    }
    Some(
        finding
            .at([link.location_of(module).label(format!("from CUDA {needs}"))])
            .symptom(symptom)
            .help(advice(link.command, plain, cmake)),
    )
}

fn too_new(image: &Image, version: Version) -> Option<TooNew> {
    let newer = match image.kind {
        ImageKind::Cubin => newer_cubin(image, version),
        ImageKind::Ptx => newer_ptx(image.version, version),
        ImageKind::LtoIr => newer_lto_ir(image.version, version),
        _ => None,
    };
    let first_with_zstd = tables::first_release_with_zstd();
    if image.codec != Some(Codec::Zstd) || version >= first_with_zstd {
        return newer;
    }
    // These releases take the compressed bytes for the image itself.
    let symptom = match image.kind {
        ImageKind::Cubin => "nvlink fatal : Input file size does not match target '-m64'",
        ImageKind::Ptx => "Missing .version directive at start of file 'application ptx input'",
        _ => return newer,
    };
    let needs = newer.map_or_else(|| format!("{first_with_zstd} or later"), |newer| newer.needs);
    Some(TooNew { needs, symptom: symptom.to_owned() })
}

fn newer_cubin(image: &Image, version: Version) -> Option<TooNew> {
    let written = image.code()?.toolkit.filter(|&written| written > version)?;
    let complaint = match written.0 >= 13 && version.0 < 13 {
        true => "ABI version '8' is incompatible with target ABI version '7'",
        false => "newer than toolkit",
    };
    Some(TooNew {
        needs: written.to_string(),
        symptom: format!("nvlink fatal : Input file {complaint}"),
    })
}

fn newer_ptx(ptx: Version, version: Version) -> Option<TooNew> {
    let known = Some(tables::release(version)?.ptx).filter(|&known| ptx > known)?;
    let first = tables::first_release_with_ptx(ptx);
    Some(TooNew {
        needs: first
            .map_or_else(|| format!("later than {version}"), |first| first.cuda.to_string()),
        symptom: format!("Unsupported .version {ptx}; current version is '{known}'"),
    })
}

/// The table has the IR version of some releases only, so this finds the newest that is not later.
fn newer_lto_ir(ir: Version, version: Version) -> Option<TooNew> {
    let written = (tables::releases().iter())
        .filter(|release| release.lto_ir.is_some_and(|known| known <= ir))
        .max_by_key(|release| (release.lto_ir, Reverse(release.cuda)))
        .filter(|release| release.cuda > version)?;
    let symptom =
        "nvlink fatal : elfLink nvvm error; or nvlink error : Uncompress failed".to_owned();
    Some(TooNew { needs: format!("{} or later", written.cuda), symptom })
}
