use itertools::Itertools;
use nvscan_model::{
    Arch, Artifact, Container, Experiment, Finding, Image, Level, Location, Placement,
};
use nvscan_simulate::{DeviceLink, Module, Pick, Target};
use rustc_hash::FxHashSet;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, list};

pub static RULE: Rule = Rule {
    id: "device-link-arch-mismatch",
    summary: "The device link runs for an architecture that an input has no code for",
    symptoms: &[
        "nvlink warning : SM Arch ('…') not found in '…'",
        "nvlink fatal : LTO objects found, use -dlto",
        "named symbol not found",
    ],
    cause: "\
The architecture options went to the compile step but not to the link step, which then uses nvcc's
default. nvlink warns, or for an archive says nothing, leaves the input's kernels out, and succeeds.
The driver may link them again at start-up; otherwise their launches fail.",
    fix: "\
Repeat the `-gencode` and `-dlto` options at the link step. In CMake, give the target and its
libraries the same `CUDA_ARCHITECTURES`.",
    reports: "\
A warning if an object with kernels has nothing for one of the link's architectures, or an archive
member or a finished binary's input has nothing for any. It is an error if a `--gpu` would load the
incomplete image, and if an input has only LTO-IR and the link lacks `-dlto`. Inputs with PTX for
an older architecture, and objects without `-rdc`, are healthy. A link for a virtual architecture
alone needs PTX from every input.",
    confirm: "The link runs again, and nvlink's warning counts as the symptom.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let mut explained = FxHashSet::default();
    for link in &context.groups.device_links {
        if let Some(finding) = without_lto(link).or_else(|| in_link(context, link)) {
            explained.extend(link.modules.iter().map(|module| outline(module.images())));
            outcome.report(finding);
        }
    }
    let binaries = context.scan.files.iter().filter(|file| file.linked().is_some());
    outcome.findings.extend(binaries.filter_map(|file| in_binary(file, &explained)));
}

/// Tells a module, also in the binaries that a link has copied it into.
type Outline = Vec<(Arch, u64)>;

fn outline(images: &[Image]) -> Outline {
    images.iter().map(|image| (image.arch, image.stored_size)).collect()
}

fn architectures<'a>(images: impl IntoIterator<Item = &'a Image>) -> Vec<Arch> {
    images.into_iter().map(|image| image.arch).sorted().dedup().collect()
}

fn gencodes(architectures: &[Arch]) -> impl Iterator<Item = String> {
    architectures.iter().map(|arch| arch.gencode())
}

fn without_lto(link: &DeviceLink) -> Option<Finding> {
    let (module, _) = link.picks().find(|&(module, pick)| {
        !link.options.lto && matches!(pick, Pick::Lto(_)) && !link.modules[module].is_runtime
    })?;
    let cause = format!("{} has only LTO-IR, and the link lacks -dlto", link.label(module));
    let cmake = |target: &str| format!("set `INTERPROCEDURAL_OPTIMIZATION` on `{target}` too");
    Some(
        super::failure(link, "lto", &cause, &["LTO objects found"])
            .at([link.location_of(module).label("compiled for `code=lto_*`")])
            .symptom("nvlink fatal : LTO objects found, use -dlto")
            .help(advice(link.command, "add `-dlto` to this command", cmake))
            .fix(super::appending(link, ["-dlto".to_owned()])),
    )
}

/// The targets for which nvlink finds nothing in a module.
fn missed(link: &DeviceLink, module: usize) -> Vec<Target> {
    let runs = link.architectures.iter().filter(|run| matches!(run.picks[module], Pick::Nothing));
    runs.map(|run| run.target).collect()
}

/// An archive may well hold members for some architectures only, and NVIDIA's hold any.
fn is_left_out(link: &DeviceLink, module: usize) -> bool {
    let is_missed = match missed(link, module).len() {
        0 => false,
        _ if !link.is_in_archive(module) => true,
        count => count == link.architectures.len() && link.input_of(module).library().is_none(),
    };
    is_missed && Image::have_kernels(link.modules[module].images())
}

fn in_link(context: &Context, link: &DeviceLink) -> Option<Finding> {
    // Where a symbol is undefined as a result, that is the finding.
    if link.has_undefined_symbols() || link.architectures_are_guessed {
        return None;
    }
    let modules = (0..link.modules.len()).filter(|&module| is_left_out(link, module)).collect_vec();
    let &first = modules.first()?;
    let targets = missed(link, first);
    let loads_incomplete = |gpu: &&Arch| {
        let linked = link.architectures.iter().map(|run| run.target);
        let loaded = linked.filter(|target| target.arch().code_runs_on(gpu.sm)).max();
        loaded.is_some_and(|target| targets.contains(&target))
    };
    let gpu = context.targets.gpus.iter().find(loads_incomplete);

    let product = link.command.product();
    let message = format!(
        "`{product}` is device-linked for {}, which leaves out the kernels of {}, built for {}",
        list(&targets),
        list(modules.iter().map(|&module| link.label(module))),
        list(link.modules[first].images().iter().map(Image::label))
    );
    let locations = modules.iter().map(|&module| {
        link.location_of(module).label(format!("has no code for {}", list(missed(link, module))))
    });
    let symptom = format!(
        "nvlink warning : SM Arch ('{}') not found in '{}'; later, launches fail unless the driver can link again",
        targets[0],
        link.label(first)
    );
    let nvlink_warns = modules.iter().any(|&module| !link.is_in_archive(module));
    let finding =
        Finding::new(if gpu.is_some() { Level::Error } else { Level::Warning }, product, message)
            .at(locations)
            .symptom(symptom)
            .note(gpu.map(|gpu| format!("{gpu} would load the image that lacks them")))
            .proved_by(nvlink_warns.then(|| Experiment::replay(link.command, ["SM Arch"])));
    Some(with_remedy(finding, link))
}

fn with_remedy(finding: Finding, link: &DeviceLink) -> Finding {
    let common = Module::common_architectures(&link.modules);
    if common.is_empty() {
        let plain = "compile every file with the `-gencode` options of this link";
        let cmake = |target: &str| {
            format!("give `{target}` and its libraries the same `CUDA_ARCHITECTURES`")
        };
        return finding.help(advice(link.command, plain, cmake));
    }
    let uses_default = link.options.architectures.is_empty();
    let options = gencodes(&common).join(" ");
    let plain = match uses_default {
        true => format!("add `{options}` to this command, which now uses nvcc's default"),
        false => format!(
            "link with `{options}`, or compile every file with the architectures of this link"
        ),
    };
    let cmake = |target: &str| {
        let numbers = common.iter().map(|arch| arch.number()).join(";");
        format!(
            "give `{target}` and its libraries the same `CUDA_ARCHITECTURES`, such as \"{numbers}\""
        )
    };
    finding
        .help(advice(link.command, plain, cmake))
        .fix(super::appending(link, gencodes(&common)).filter(|_| uses_default))
}

/// A finished binary keeps the inputs of its device links in `__nv_relfatbin`.
fn in_binary(file: &Artifact, explained: &FxHashSet<Outline>) -> Option<Finding> {
    let linked =
        architectures(file.placed(Placement::DeviceLinked).flat_map(|found| &found.images));
    let serves_none = |container: &&Container| {
        container.images.iter().all(|image| linked.iter().all(|arch| !image.serves(arch.sm)))
    };
    let left_out = file
        .placed(Placement::Relocatable)
        .filter(|_| !linked.is_empty())
        .filter(serves_none)
        .filter(|container| !explained.contains(&outline(&container.images)))
        .find(|container| Image::have_kernels(&container.images))?;
    let built = architectures(&left_out.images);
    let name = file.origin.file_name();
    let message = format!(
        "`{name}` was device-linked for {}, which left out kernels built for {}",
        list(&linked),
        list(&built)
    );
    Some(
        Finding::new(Level::Warning, name, message)
            .at([Location::new(&file.origin)])
            .symptom("named symbol not found, at launch, unless the driver can link the code again")
            .help(format!("repeat `{}` at the link step", gencodes(&built).join(" "))),
    )
}
