use itertools::Itertools;
use nvscan_model::groups::{DeviceLink, Module, Pick};
use nvscan_model::{
    Arch, Artifact, Container, Experiment, Finding, Format, Image, Level, Location, Placement,
};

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
an older architecture, and objects without `-rdc`, are healthy.",
    confirm: "The link runs again, and nvlink's warning counts as the symptom.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let mut explained = Vec::new();
    for link in &context.groups.device_links {
        if let Some(finding) = without_lto(link).or_else(|| in_link(context, link)) {
            explained.push(link.command.product());
            outcome.report(finding);
        }
    }
    let binaries =
        context.scan.files.iter().filter(|file| {
            file.linked().is_some() && !explained.contains(&file.origin.file_name())
        });
    outcome.findings.extend(binaries.filter_map(|file| in_binary(file)));
}

fn has_kernels(images: &[Image]) -> bool {
    let smallest =
        images.iter().filter(|image| image.is_readable()).min_by_key(|image| image.expanded_size);
    smallest.and_then(Image::code).is_none_or(|code| code.kernels().next().is_some())
}

fn without_lto(link: &DeviceLink) -> Option<Finding> {
    let mut picks = link.architectures.iter().flat_map(|run| run.picks.iter().enumerate());
    let (module, _) = picks.find(|(module, pick)| {
        !link.options.lto && matches!(pick, Pick::Lto(_)) && !link.modules[*module].is_runtime
    })?;
    let cmake = |target: &str| format!("set `INTERPROCEDURAL_OPTIMIZATION` on `{target}` too");
    Some(
        super::failure(
            link,
            "lto",
            &format!("{} has only LTO-IR, and the link lacks -dlto", link.label(module)),
            &["LTO objects found"],
        )
        .at([link.location_of(module).label("compiled for `code=lto_*`")])
        .symptom("nvlink fatal : LTO objects found, use -dlto")
        .help(advice(link.command, "add `-dlto` to this command", cmake))
        .fix(super::edited(link, |_| false, ["-dlto".to_owned()])),
    )
}

fn in_link(context: &Context, link: &DeviceLink) -> Option<Finding> {
    // Where a symbol is undefined as a result, that is the finding.
    if link.architectures_are_guessed
        || link
            .architectures
            .iter()
            .any(|run| !run.symbols.undefined.is_empty() && !run.symbols.has_opaque_module)
    {
        return None;
    }
    let missed = |module: usize| {
        link.architectures
            .iter()
            .filter(move |run| matches!(run.picks[module], Pick::Nothing))
            .map(|run| run.arch)
    };
    let is_left_out = |&index: &usize| {
        let Module { input, is_runtime, .. } = link.modules[index];
        let in_archive =
            link.inputs[input].artifact().is_some_and(|file| file.format == Format::Archive);
        let count = missed(index).count();
        !is_runtime
            && count > 0
            && (!in_archive
                || count == link.architectures.len() && link.inputs[input].library().is_none())
            && has_kernels(link.modules[index].images())
    };
    let modules = (0..link.modules.len()).filter(is_left_out).collect_vec();
    let &first = modules.first()?;
    let linked = link.architectures.iter().map(|run| run.arch).collect_vec();
    let built =
        link.modules[first].images().iter().map(|image| image.arch).sorted().dedup().collect_vec();
    let loads_incomplete = |gpu: &&Arch| {
        linked
            .iter()
            .filter(|arch| arch.code_runs_on(gpu.sm))
            .max()
            .is_some_and(|arch| missed(first).contains(arch))
    };
    let gpu = context.targets.gpus.iter().find(loads_incomplete);

    let (product, files) =
        (link.command.product(), list(modules.iter().map(|&module| link.label(module))));
    let message = format!(
        "`{product}` is device-linked for {}, which leaves out the kernels of {files}, built for {}",
        list(missed(first)),
        list(&built)
    );
    let gencodes = built.iter().map(|arch| arch.gencode()).collect_vec();
    let names_none = link.options.architectures.is_empty();
    let plain = match names_none {
        true => {
            format!("add `{}` to this command, which now uses nvcc's default", gencodes.join(" "))
        }
        false => format!("use the same architectures for both steps: `{}`", gencodes.join(" ")),
    };
    let cmake = |target: &str| {
        format!(
            "give `{target}` and its libraries the same `CUDA_ARCHITECTURES`, such as \"{}\"",
            built.iter().map(|arch| arch.number()).join(";")
        )
    };
    let in_object =
        modules.iter().any(|&module| link.modules[module].artifact.origin.members.is_empty());
    Some(
        Finding::new(if gpu.is_some() { Level::Error } else { Level::Warning }, product, message)
            .at(modules.iter().map(|&module| link.location_of(module).label(format!("has no code for {}", list(missed(module))))))
            .symptom(format!("nvlink warning : SM Arch ('{}') not found in '{}'; later, launches fail unless the driver can link again", missed(first).next()?, link.label(first)))
            .note(gpu.map(|gpu| format!("{gpu} would load the image that lacks them")))
            .help(advice(link.command, plain, cmake))
            .fix(names_none.then(|| super::edited(link, |_| false, gencodes)))
            .proved_by(in_object.then(|| Experiment::replay(link.command, ["SM Arch"]))),
    )
}

/// A finished binary keeps the inputs of its device links in `__nv_relfatbin`.
fn in_binary(file: &Artifact) -> Option<Finding> {
    let placed = |placement| {
        file.containers.iter().filter(move |container| container.placement == placement)
    };
    let linked = placed(Placement::DeviceLinked)
        .flat_map(|container| &container.images)
        .map(|image| image.arch)
        .sorted()
        .dedup()
        .collect_vec();
    let serves_none = |container: &&Container| {
        container.images.iter().all(|image| linked.iter().all(|arch| !image.serves(arch.sm)))
    };
    let left_out = placed(Placement::Relocatable)
        .filter(|_| !linked.is_empty())
        .filter(serves_none)
        .find(|container| has_kernels(&container.images))?;
    let built = left_out.images.iter().map(|image| image.arch).sorted().dedup().collect_vec();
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
            .help(format!(
                "repeat `{}` at the link step",
                built.iter().map(|arch| arch.gencode()).join(" ")
            )),
    )
}
