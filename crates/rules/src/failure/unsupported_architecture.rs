use nvscan_model::{Arch, Builder, Complaint, Finding, Location, tables};

use super::{ALREADY_PROVED, Case, only_from_logs};
use crate::Rule;
use crate::site::variables_read_by;

pub static RULE: Rule = Rule {
    id: "unsupported-architecture",
    summary: "The toolkit cannot build for an architecture, or the code needs a newer one",
    symptoms: &[
        "Unsupported gpu architecture '…'",
        "Value '…' is not defined for option 'gpu-",
        "unsupported CUDA gpu architecture: …",
        "GPU arch … is supported by CUDA versions between",
        "Unknown CUDA arch (…)",
        "requires .target sm_… or higher",
        "not supported on .target '…'",
        "no instance of overloaded function \"atomicAdd\" matches",
        "CUDA_ARCHITECTURES is empty for target",
    ],
    cause: "\
Each release of nvcc drops old architectures and knows none that came after it. Projects list
architectures that were current when they were written, or detect the GPU, which fails in a
container. And nvcc's default is its oldest architecture, for which double-precision `atomicAdd`,
half precision and many other features do not exist.",
    fix: "List only architectures that both the toolkit and the code support, or change the toolkit.",
    reports: "\
An error for a step of a log that fails in one of these ways. It points at the line that names the
architecture, if the project has one.",
    confirm: ALREADY_PROVED,
    check: only_from_logs,
};

/// How many of the symptoms are about an architecture that a tool rejects.
const REJECTIONS: usize = 5;
/// An architecture that every current toolkit builds for.
const SAFE: Arch = Arch::new(75);

pub fn diagnose(case: &Case) -> Option<Finding> {
    rejected(case).or_else(|| too_old_for_code(case)).or_else(|| not_chosen(case))
}

fn rejected(case: &Case) -> Option<Finding> {
    let (complaint, written) = case.says(&RULE.symptoms[..REJECTIONS])?;
    let arch = Arch::parse(written.trim_end_matches("+PTX"));
    let lifetime = arch.and_then(|arch| tables::lifetime(arch.sm));
    let (release, name) = (case.release(), case.release_name());
    let is_dropped = |last| release.is_none_or(|release| last < release);
    let is_by_clang = case.is_by_clang();
    let (cause, help) = match arch.zip(lifetime) {
        Some(_) if complaint.text.contains("ptxas fatal") && !is_by_clang && case.site.words().first().is_none_or(|it| !it.ends_with("ptxas")) => (
            "nvcc accepts it, so the ptxas that it finds is from another release".to_owned(),
            format!("take both from one toolkit: {}", case.site.using_toolkit(&case.site.root())),
        ),
        Some((arch, _)) if written.contains('_') && written.contains('.') => {
            ("nvcc takes it without the dot".to_owned(), format!("write it as `{}`", arch.number()))
        }
        Some((arch, lifetime))
            if let Some(last) = lifetime.last.filter(|&last| is_dropped(last)) =>
        {
            (
                format!("CUDA {last} was the last to build for it"),
                format!(
                    "{}; or {}",
                    removing(case, arch),
                    case.with_release(|it| lifetime.includes(it), &format!("CUDA {last}"))
                ),
            )
        }
        Some((arch, lifetime)) if release.is_none_or(|it| it < lifetime.first) => {
            let newer = case.with_release(
                |it| lifetime.includes(it),
                &format!("CUDA {} or later", lifetime.first),
            );
            let newest = release.and_then(newest_of).filter(|it| it.sm < arch.sm).unwrap_or(SAFE);
            (
                format!("that needs CUDA {}", lifetime.first),
                format!(
                    "{newer}; or {} in its place, whose PTX newer GPUs run",
                    choosing(case, newest)
                ),
            )
        }
        Some((arch, _)) if arch.suffix.is_some() => (
            "it does not know that suffix there".to_owned(),
            format!(
                "{}; or {}",
                choosing(case, Arch::new(arch.sm)),
                case.with_release(|it| Some(it) > release, "a later release")
            ),
        ),
        Some((arch, _)) => {
            let tool = if is_by_clang { "Clang" } else { "the script that says so" };
            (format!("{tool} is older than that architecture"), format!("remove {} from the list; or use a later release of {tool}", arch.number()))
        }
        None => (
            "that names no architecture; a placeholder or a failed detection of the GPU gives such a value"
                .to_owned(),
            format!("{}, or likewise for your own GPU", choosing(case, SAFE)),
        ),
    };
    let is_clangs_limit = is_by_clang
        && lifetime.zip(release).is_some_and(|(lifetime, release)| lifetime.includes(release));
    let name = if is_clangs_limit { "Clang".to_owned() } else { name };
    let finding =
        case.error(complaint, written, format!("{name} cannot build for `{written}`: {cause}"));
    Some(
        finding
            .at(arch.and_then(|arch| naming(case, arch)).or_else(|| {
                case.site.setting([
                    written,
                    "CMAKE_CUDA_ARCHITECTURES_NATIVE",
                    "CMAKE_CUDA_ARCHITECTURES",
                ])
            }))
            .help(help),
    )
}

fn newest_of(release: nvscan_model::Version) -> Option<Arch> {
    built_by(release).max()
}

/// The desktop GPUs for which `release` compiles.
fn built_by(release: nvscan_model::Version) -> impl Iterator<Item = Arch> {
    let known = tables::desktop_gpus()
        .filter(move |gpu| tables::lifetime(gpu.sm).is_some_and(|it| it.includes(release)));
    known.map(|gpu| Arch::new(gpu.sm))
}

/// The line that names `arch`, in any of the ways in which projects write it.
fn naming(case: &Case, arch: Arch) -> Option<Location> {
    let (number, dotted) = (arch.number(), format!("{}.{}", arch.sm / 10, arch.sm % 10));
    let is_about_gpus = |line: &Location| {
        let text = line.span.as_ref().map(|span| span.text.to_lowercase()).unwrap_or_default();
        ["arch", "gpu", "sms", "cap", "compute"].iter().any(|word| text.contains(word))
    };
    let bare = || {
        [&number, &dotted].into_iter().find_map(|it| case.site.setting([it]).filter(is_about_gpus))
    };
    case.site.setting([format!("compute_{number}"), format!("sm_{number}")]).or_else(bare)
}

fn removing(case: &Case, arch: Arch) -> String {
    let oldest =
        case.release().and_then(|release| built_by(release).filter(|it| it.sm > arch.sm).min());
    let oldest = oldest.unwrap_or(Arch::new(SAFE.sm.max(arch.sm + 1)));
    match naming(case, arch) {
        Some(_) => format!(
            "remove {} and anything older from that line, leaving {oldest} or later",
            arch.number()
        ),
        None => format!("{} in its place", choosing(case, SAFE.max(arch))),
    }
}

/// How to build for `arch` alone.
fn choosing(case: &Case, arch: Arch) -> String {
    let number = arch.number();
    let major = (arch.sm / 10).to_string();
    let dotted = format!("{major}.{}", &number[major.len()..]);
    let mut read =
        case.site.around.build_files.iter().flat_map(|file| variables_read_by(&file.text));
    let variable = read.find(|name| name.contains("ARCH") || name.contains("_CAP"));
    let uses_torch =
        case.failure.context.contains("/torch/") || variable == Some("TORCH_CUDA_ARCH_LIST");
    match case.site.builder {
        _ if let Some(name) = variable.filter(|it| *it != "TORCH_CUDA_ARCH_LIST") => {
            // Such lists follow PyTorch's.
            format!(
                "run `export {name}={}`",
                if name.ends_with("ARCH_LIST") { &dotted } else { &number }
            )
        }
        _ if uses_torch => format!("run `export TORCH_CUDA_ARCH_LIST=\"{dotted}+PTX\"`"),
        Builder::CMake
            if case.site.setting(["CUDA_ARCHITECTURES", "CMAKE_CUDA_ARCHITECTURES"]).is_some() =>
        {
            format!("set the project's `CUDA_ARCHITECTURES` to `{number}`")
        }
        Builder::CMake if case.site.setting(["-gencode", "-arch"]).is_none() => {
            format!(
                "configure with `-DCMAKE_CUDA_ARCHITECTURES={number}`, or afresh after `export CUDAARCHS={number}`"
            )
        }
        _ if case.is_by_clang() => {
            format!("build with `--cuda-gpu-arch=sm_{number}`")
        }
        _ if arch.suffix.is_some() => format!("build with `{}`", arch.gencode()),
        _ => format!("build with `-arch=sm_{number}`"),
    }
}

fn too_old_for_code(case: &Case) -> Option<Finding> {
    let needs = case.open.iter().filter_map(|complaint| Some((*complaint, need_of(complaint)?)));
    let (complaint, (feature, needed)) = needs.rev().max_by_key(|(_, (_, needed))| *needed)?;
    let in_name = complaint.says_any(&["compute_….ptx", "on .target 'sm_…'"]).and_then(Arch::parse);
    let words = case.site.words().iter().flat_map(|word| word.split(['=', ',', '[', ']']));
    let listed = words
        .filter(|word| word.starts_with("compute_") || word.starts_with("sm_"))
        .filter_map(Arch::parse);
    let built = in_name.or(listed.min());
    if built.is_some_and(|built| built >= needed && needed.suffix.is_none()) {
        return None;
    }
    let which = built
        .map_or("an older architecture, such as nvcc's default".to_owned(), |it| it.to_string());
    let later = if needed.suffix.is_some() { "" } else { " or later" };
    let line = built.and_then(|arch| naming(case, arch));
    let line = line.or_else(|| {
        case.site.setting([
            "CUDA_ARCHITECTURES",
            "cuda_select_nvcc_arch_flags",
            "-gencode",
            "-arch",
        ])
    });
    let help = match (&line, needed.suffix) {
        (Some(_), None) => format!(
            "drop the architectures below {needed} where they are set, or {} alone",
            choosing(case, needed)
        ),
        (_, None) => {
            format!("{}, or for a later architecture that your GPU has", choosing(case, needed))
        }
        (_, Some(_)) if let Some(other) = built.filter(|it| it.sm != needed.sm) => format!(
            "compile that source for {needed} alone, or leave it out of a build for {other}"
        ),
        (_, Some(_)) => choosing(case, needed),
    };
    let message = format!("{feature} needs {needed}{later}, and the code is compiled for {which}");
    Some(case.error(complaint, &feature, message).at(line).help(help))
}

/// The feature that `complaint` misses, and the first architecture that has it.
fn need_of(complaint: &Complaint) -> Option<(String, Arch)> {
    let feature =
        || complaint.says_any(&["'…'"]).map_or("the code".to_owned(), |it| format!("`{it}`"));
    let stated = [
        "requires .target sm_…",
        "only supported for sm_…",
        "requires sm_…",
        "requires compute_…",
        "requires compute capability …",
        "available for compute_…",
        "on architecture compute_…",
    ];
    if let Some(arch) = complaint
        .says_any(&stated)
        .and_then(|it| Arch::parse(it.trim_end_matches(['.', ',', '+', '"'])))
    {
        return Some((feature(), arch));
    }
    if let Some(target) =
        complaint.says_any(&["not supported on .target 'sm_…'"]).and_then(Arch::parse)
    {
        let specific = Arch::parse(
            if feature().contains("wgmma") {
                "90a".to_owned()
            } else {
                format!("{}a", target.sm.max(90))
            }
            .as_str(),
        );
        return Some((feature(), specific?));
    }
    if complaint
        .says_any(&["overloaded function \"atomicAdd\" matches", "call to 'atomicAdd'"])
        .is_some()
    {
        let types = [("bfloat16", 80), ("half", 70), ("double", 60)];
        let (kind, sm) =
            types.into_iter().find(|(kind, _)| complaint.text.contains(kind)).unwrap_or(types[2]);
        return Some((format!("`atomicAdd` for {kind}"), Arch::new(sm)));
    }
    if complaint.text.contains("wmma") || complaint.text.contains("nvcuda") {
        let (kind, sm) = if complaint.text.contains("bfloat16") || complaint.text.contains("tf32") {
            (" for that type", 80)
        } else {
            ("", 70)
        };
        return complaint
            .says_any(&["namespace", "incomplete type"])
            .map(|_| (format!("`nvcuda::wmma`{kind}"), Arch::new(sm)));
    }
    let name = complaint.undeclared()?;
    let of_half =
        (name.starts_with("__h") && !name.starts_with("__host") && !name.starts_with("__half"))
            .then_some(53);
    let sm = tables::device_names().get(name).copied().or(of_half)?;
    // A host compiler knows none of these names, for any architecture.
    complaint.text.contains("identifier").then(|| (format!("`{name}`"), Arch::new(sm)))
}

fn not_chosen(case: &Case) -> Option<Finding> {
    let by_torch =
        || case.says(&["IndexError"]).filter(|_| case.failure.context.contains("arch_list"));
    let by_asking = || {
        case.says(&["nvidia-smi", "__nvcc_device_query", "nvptx-arch", "cannot determine nvptx"])
    };
    let (complaint, _) = case
        .says(&[
            "CUDA_ARCHITECTURES is empty for target",
            "CMAKE_CUDA_ARCHITECTURES must be",
            "CMAKE_CUDA_ARCHITECTURES: … is not one of the following",
            "but no GPU was detected",
            "but no NVIDIA GPU was detected",
            "missing code",
        ])
        .or_else(by_torch)
        .or_else(by_asking)?;
    let line = case.site.setting(["CMAKE_CUDA_ARCHITECTURES", "CUDA_ARCHITECTURES"]);
    let message = "no architecture is chosen: the list is empty or invalid, or left to a GPU that is not there";
    let help = format!("{}, or likewise for your own GPU", choosing(case, SAFE));
    Some(case.error(complaint, "none", message).at(line).help(help))
}
