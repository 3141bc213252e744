mod cmake;
mod name;
mod needed;
mod scripts;

use self::cmake::of_cmake;
use self::name::file_stem;
pub use self::name::installing;
use self::name::of_name;
use self::needed::of_shared_input;
pub use self::scripts::of_scripts;
use super::Case;
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::list;
use crate::site::Site;
use itertools::Itertools;
use nvscan_model::tables::{self};
use nvscan_model::{Builder, Experiment, Finding, Level, Message};
use nvscan_simulate::HostLink;

pub static RULE: Rule = Rule {
    id: "cuda-library-not-found",
    summary: "A link names a CUDA library that is not where the linker looks",
    symptoms: &[
        "cannot find -lcu…",
        "cannot find -ln…",
        "unable to find library -lcu…",
        "unable to find library -ln…",
        "library not found: cu…",
        "No rule to make target '…libcu…'",
        "CUDA_…_LIBRARY (ADVANCED)",
        "CUDA::… but the target was not found",
    ],
    cause: "\
Only nvcc knows the toolkit's library directory unasked, and `LD_LIBRARY_PATH` does not count for
`-l`. `libcuda.so` and `libnvidia-ml.so` come with the driver, so a container or a login node has them
only as stand-ins in the toolkit's `stubs` folder. pip's packages have only versioned names. Some
libraries have left the toolkit, and cuDNN and NCCL were never in it.",
    fix: "\
Add the folder that the finding names with `-L`. `stubs` is right for a link, but must stay off the run
path and `LD_LIBRARY_PATH`.",
    reports: "\
An error for `nvscan link` and for a log that shows it, where it also covers CMake's `NOTFOUND`
variables and missing `CUDA::` targets, and the project's own libraries. For a recorded link whose
other inputs are built it is a warning, since its `LIBRARY_PATH` is not known. It is quiet if a wrapper
script, a system root or a specs file could add folders.",
    confirm: "The link runs again.",
    check,
};

/// Why a library is not found, and what to do.
struct Diagnosis {
    cause: String,
    remedy: Remedy,
}

#[derive(PartialEq)]
enum Remedy {
    /// Look in this folder too.
    Search(String),
    Other(String),
}

fn check(context: &Context, outcome: &mut Outcome) {
    let has_failed = |link: &&HostLink| {
        context
            .scan
            .failures
            .iter()
            .flat_map(|it| &it.step)
            .any(|step| std::sync::Arc::ptr_eq(step, link.command))
    };
    outcome.findings.extend(
        context.groups.host_links.iter().filter(|link| !has_failed(link)).filter_map(in_link),
    );
}

fn in_link(link: &HostLink) -> Option<Finding> {
    let (command, site) = (link.command, Site::of(link.command));
    let absent = &command.inputs.absent;
    let names = absent.iter().map(|&index| link.inputs[index].label()).collect_vec();
    // Without a log's word for it, only NVIDIA's libraries and the project's are judged.
    let is_known = |name: &&String| {
        let stem = name.strip_prefix("-l").or(file_stem(name)).unwrap_or(name);
        let start = format!("lib{stem}.");
        tables::library_of_file(&format!("{start}a")).is_some()
            || tables::removal(|it| &it.libraries, stem).is_some()
            || !name.starts_with("-l")
            || site.around.libraries_named(|it| it.starts_with(&start)).next().is_some()
    };
    let diagnoses =
        names.iter().filter(is_known).filter_map(|name| of_name(&site, name)).collect_vec();
    let (level, outcome) = match command.typed {
        true => (Level::Error, "will not link"),
        false => (Level::Warning, "will link only if LIBRARY_PATH leads to the library"),
    };
    let product = command.product();
    let message = format!("`{product}` {outcome}: {}", cause(&names, diagnoses.first()?));
    let finding = Finding::new(level, format!("{product} {}", names[0]), message)
        .at(absent.iter().map(|&index| link.location_of(index).label("not found")))
        .symptom(format!("cannot find {}", names[0]))
        .proved_by(Experiment::replay(
            command,
            names.iter().map(|name| name.trim_start_matches("-l")),
        ));
    Some(remedied(finding, &site, &diagnoses))
}

pub fn diagnose(case: &Case) -> Option<Finding> {
    of_linker(case).or_else(|| of_cmake(case)).or_else(|| of_shared_input(case))
}

fn of_linker(case: &Case) -> Option<Finding> {
    let missed = case.open.iter().filter_map(|complaint| match &complaint.message {
        Message::LibraryNotFound(name) => Some((*complaint, name, of_name(&case.site, name)?)),
        _ => None,
    });
    let (complaints, names, mut diagnoses): (Vec<_>, Vec<_>, Vec<_>) =
        missed.filter(|_| case.failure.mentions_cuda).unique_by(|it| it.1).multiunzip();
    let foreign = case.says(&["skipping incompatible … when"]).map(|it| it.1);
    if let (Some(file), Some(first @ Diagnosis { remedy: Remedy::Other(_), .. })) =
        (foreign, diagnoses.first_mut())
    {
        *first = Diagnosis {
            cause: format!("{file} is for another kind of machine"),
            remedy: Remedy::Other(format!(
                "replace {file} with its build for this one, or drop any `-m32`"
            )),
        };
    }
    let names = names.into_iter().cloned().collect_vec();
    let message = format!("{}: {}", case.link_failed(), cause(&names, diagnoses.first()?));
    let skipped = foreign
        .filter(|file| !message.contains(file))
        .map(|file| format!("{file} is for another machine, and was passed over"));
    let stale = case
        .site
        .words()
        .iter()
        .filter_map(|word| word.strip_prefix("-L"))
        .find(|it| it.to_lowercase().contains("cuda"));
    let stale =
        stale.filter(|it| !case.site.around.libraries.iter().any(|file| file.starts_with(it)));
    let written = names[0].rsplit('/').next().unwrap_or_default();
    let line = case.site.setting(
        stale
            .map(|it| it.trim_end_matches("lib64").trim_end_matches('/'))
            .into_iter()
            .chain([written, written.trim_start_matches("-l")]),
    );
    let finding = case.error(complaints[0], written, message).at(line).note(skipped);
    Some(remedied(
        finding
            .note(stale.map(|it| format!("the command looks in {it}, which has no such library"))),
        &case.site,
        &diagnoses,
    ))
}

fn cause(names: &[String], first: &Diagnosis) -> String {
    let which = if names.len() > 1 { format!("as for {}, ", names[0]) } else { String::new() };
    format!("the linker does not find {}; {which}{}", list(names), first.cause)
}

/// One piece of advice for all of `diagnoses`.
fn remedied(finding: Finding, site: &Site, diagnoses: &[Diagnosis]) -> Finding {
    let (folders, others): (Vec<&String>, Vec<&String>) =
        diagnoses.iter().partition_map(|it| match &it.remedy {
            Remedy::Search(folder) => itertools::Either::Left(folder),
            Remedy::Other(advice) => itertools::Either::Right(advice),
        });
    // A folder with stubs of every library must come after the real ones.
    let folders = folders
        .into_iter()
        .unique()
        .sorted_by_key(|folder| folder.ends_with("stubs"))
        .collect_vec();
    let options = folders.iter().map(|folder| format!("-L{folder}")).collect_vec();
    let search = (!options.is_empty()).then(|| {
        let export = match site.builder {
            // rustc looks for static libraries itself.
            Builder::Cargo => site.or_export("RUSTFLAGS", &options.join(" ")),
            _ => site.or_export("LIBRARY_PATH", &folders.iter().join(":")),
        };
        site.linking(&options) + &if others.is_empty() { export } else { String::new() }
    });
    let fix = site.appending(&options).filter(|_| others.is_empty());
    finding.help(others.into_iter().unique().cloned().chain(search).join(", and ")).fix(fix)
}
