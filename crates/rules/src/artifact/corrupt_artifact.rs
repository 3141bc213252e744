use std::path::Path;

use itertools::Itertools;
use nvscan_model::{
    Artifact, Experiment, Finding, Found, HostCode, ImageKind, Level, Location, Trial, tables,
};
use rustc_hash::FxHashMap;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::failure::Case;
use crate::site::shown;

pub static RULE: Rule = Rule {
    id: "corrupt-artifact",
    summary: "A file claims a format and breaks it",
    symptoms: &[
        "file too short",
        "file format not recognized",
        "malformed archive",
        "device kernel image is invalid",
        "ptxas … Parsing error",
        "ELF load command address/offset not … aligned",
        "Inconsistency detected by ld.so … needed != NULL",
    ],
    cause: "\
A compiler was killed, a disk filled up, a download was cut short, or a tool such as patchelf or
strip rewrote the file wrongly. The build system sees a fresh timestamp and keeps the file.",
    fix: "\
Delete the file and build or download it again. If a wheel repair step broke it, strip before
running patchelf, and avoid patchelf 0.18.0.",
    reports: "\
An error, for an ELF or PE file, archive, fatbin, cubin, PTX module or bitcode file whose
structure does not hold together; for a loadable segment that is not aligned; and for a library
renamed in `DT_NEEDED` but not in the version requirements. Also for a file that is empty, or is
[not what its extension claims](../safety.md#what-it-never-passes-over).

A format is claimed only at the start of a file or member, or in a fatbin section. A magic number
anywhere else proves nothing. Damage inside a payload is found only if the payload is opened:
`--deep` opens them all. PTX is checked for its structure, not for its instructions.",
    confirm: "The driver is given the damaged image. Without a GPU, ptxas is given damaged PTX.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let Context { scan, groups, .. } = context;
    let inputs = groups.host_links.iter().flat_map(|link| link.unreadable.iter().copied());
    let inputs: FxHashMap<_, _> = inputs.map(|input| (&input.origin, input)).collect();
    let all = scan.artifacts_and_inputs().chain(inputs.values().copied());
    for artifact in all.unique_by(|artifact| std::ptr::from_ref(*artifact)) {
        // All of a symbol table is read only for a link, and of an archive's members only then.
        let of_symbols = match &artifact.host {
            Some(host) if context.targets.is_deep || inputs.contains_key(&artifact.origin) => {
                host.symbol_damage()
            }
            _ => artifact.linked().and_then(HostCode::import_damage),
        };
        let damage = artifact.damage.first().cloned().or(of_symbols.map(ToString::to_string));
        if let Some(damage) = damage {
            outcome.report(finding(artifact, &damage).at([Location::new(&artifact.origin)]));
            continue;
        }
        let damaged = (artifact.all_images())
            .filter(|(_, image)| context.examined.contains(image))
            .filter_map(|(container, image)| Some((container, image, image.damage()?)))
            .collect_vec();
        let Some(&(container, image, damage)) = damaged.first() else { continue };
        let trial = match (container, image.stored.clone()) {
            (None, Some(text)) if image.kind == ImageKind::Ptx => Some(Trial::Jit(text)),
            (container, _) => container.map(|container| Trial::Load {
                image: container.stored.clone(),
                gpus: vec![image.arch],
                driver_below: None,
            }),
        };
        outcome.report(
            finding(artifact, &format!("in its {} {}, {damage}", image.label(), image.kind))
                .at(damaged.iter().map(|&(container, image, _)| {
                    Location::new(&artifact.origin_of(container, image))
                }))
                .proved_by(trial.map(|trial| {
                    Experiment::new(
                        trial,
                        [
                            "Parsing error",
                            "NO_BINARY_FOR_GPU",
                            "INVALID_IMAGE",
                            "INVALID_PTX",
                            "INVALID_SOURCE",
                        ],
                    )
                })),
        );
    }
}

fn finding(artifact: &Artifact, damage: &str) -> Finding {
    let file = artifact.origin.file_name();
    Finding::new(Level::Error, file, format!("`{file}` is damaged: {damage}"))
        .symptom("the linker, loader or driver rejects the file")
        .help("delete it and build or download it again; if patchelf or strip changed it, strip first and patch afterwards")
}

/// A linker cannot use one of its inputs.
pub fn diagnose(case: &Case) -> Option<Finding> {
    rejected(case).or_else(|| empty(case))
}

/// A linker takes an empty file for a script that adds nothing.
fn empty(case: &Case) -> Option<Finding> {
    let inputs = || case.site.command.iter().flat_map(|command| &command.inputs.host);
    let symbols = case.missing(|_| true);
    let library = tables::library_or_driver_of_symbol(symbols.first()?.name);
    let input =
        inputs().find(|it| matches!(it.found, Found::Unreadable) && it.library() == library)?;
    let label = input.label();
    let names = ["so", "a"].map(|suffix| format!("lib{}.{suffix}", label.trim_start_matches("-l")));
    let around = case.site.around;
    let mut namesakes =
        around.libraries_named(|it| it == label || names.iter().any(|name| name == it));
    let is_read = |path: &Path| {
        around.binaries.iter().any(|(other, file)| other == path && file.host.is_some())
    };
    let is_toolkits = |path: &Path| {
        around.toolkits.iter().any(|it| it.is_complete() && path.starts_with(&it.root))
    };
    let file = namesakes
        .find(|it| !is_read(it) && !is_toolkits(it))
        .map_or(input.input.name.to_string(), shown);
    let cause =
        format!("{} is empty, or no library, and stands in the place of the real one", file);
    let help = format!("delete {file} and build afresh, so that the real one is found or made");
    Some(case.undefined(&symbols, &file, &cause).help(help))
}

fn rejected(case: &Case) -> Option<Finding> {
    const FORMS: [(&str, &str); 9] = [
        ("file format not recognized", "is no object for this machine"),
        ("unknown file type", "is no object for this machine"),
        ("file truncated", "is cut short"),
        ("file too short", "is cut short"),
        ("wrong format", "is for another kind of machine"),
        ("is incompatible with", "is for another kind of machine"),
        ("architecture of input file", "is for another kind of machine"),
        ("archive has no index", "has no index"),
        ("generated with LTO version", "was compiled for LTO by another GCC"),
    ];
    let (complaint, (file, state)) = case.find(|complaint| {
        let (_, state) = FORMS.iter().find(|(said, _)| complaint.text.contains(said))?;
        Some((complaint.files.first().filter(|_| case.failure.mentions_cuda)?, state))
    })?;
    let message = format!("{}: {file} {state}", case.link_failed());
    let name = file.rsplit('/').next().unwrap_or(file);
    let help = match name.contains(".so") {
        true => format!(
            "link the {name} that is for this machine, and if it is a copy of a link or a Git LFS pointer, fetch the real file"
        ),
        false => format!("delete {file} and build it again here, with `-c` and this toolchain"),
    };
    Some(case.error(complaint, name, message).help(help))
}
