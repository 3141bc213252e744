use itertools::Itertools;
use nvscan_model::{
    Artifact, Finding, Image, ImageKind, Level, Location, Placement, portable_name,
};
use nvscan_simulate::{HostLink, Object};
use rustc_hash::FxHashMap;

use super::undefined;
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, names};

pub static RULE: Rule = Rule {
    id: "local-kernel-stub",
    summary: "A kernel is launched from another file or library than the one to which CUDA 13 keeps its stub",
    symptoms: &[
        "undefined reference to `void …<…>(…)'",
        "hidden symbol `_Z…' isn't defined",
        "undefined hidden symbol: void …",
    ],
    cause: "\
From CUDA 13.0, `-static-global-template-stub` is on. Without `-rdc=true`, the host stub of a
template kernel is then local to the file that instantiates it, and no other file can launch it.

`-device-entity-has-hidden-visibility` is on too, so no kernel can be launched from outside the
shared library that holds it.",
    fix: "\
Launch the kernel from an ordinary host function in the defining file, and call that. Or compile
both files with `-rdc=true`. `-static-global-template-stub=false` also works, but lets copies of
the kernel in different libraries replace each other. For a kernel in a shared library, compile both
sides with `-device-entity-has-hidden-visibility=false`.",
    reports: "\
An error if a link leaves such a stub undefined. A note for objects of CUDA 12 that link today, and
will not after an upgrade. Within one program or library, kernels that are not templates, and rdc
builds, are not affected.",
    confirm: "The link runs again.",
    check,
};

/// The file that registers each kernel of the project.
type Definers<'a> = FxHashMap<&'a str, &'a Artifact>;

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.host_links {
        let definers = definers(link);
        outcome
            .findings
            .extend(out_of_reach(link, &definers).or_else(|| breaks_on_upgrade(link, &definers)));
    }
}

/// The stubs of an rdc object are never local, so those are left out.
fn definers<'a>(link: &HostLink<'a>) -> Definers<'a> {
    let may_hide_stubs = |file: &&Artifact| {
        file.containers
            .iter()
            .any(|container| file.is_shared() || container.placement == Placement::WholeProgram)
    };
    let kernels = |file: &'a Artifact| {
        file.host.iter().flat_map(|host| host.kernel_names()).map(move |name| (&**name, file))
    };
    link.own_files().filter(may_hide_stubs).flat_map(kernels).collect()
}

fn out_of_reach(link: &HostLink, definers: &Definers) -> Option<Finding> {
    let symbols = (link.undefined.iter())
        .filter(|symbol| symbol.passed_provider.is_none() && definers.contains_key(symbol.name))
        .collect_vec();
    let first = symbols.first().filter(|_| link.has_all_files())?;
    let definer = definers[first.name];
    let cause = format!(
        "{} launches {}, whose stub is local to {}",
        link.label(first.from),
        names(symbols.iter().map(|symbol| symbol.name)),
        definer.origin.file_name()
    );
    let note = match definer.is_shared() {
        true => {
            "from CUDA 13, a kernel cannot be launched from outside the shared library that holds it"
        }
        false => {
            "from CUDA 13, a template kernel can be launched only from the file that instantiates it"
        }
    };
    Some(
        undefined::in_link(
            link,
            undefined::level(link, &symbols),
            &portable_name(first.name),
            &symbols,
            &cause,
        )
        .at(places(first.from, definer, first.name))
        .note(note.to_owned())
        .help(help(link, definer)),
    )
}

/// A weak stub that one object needs from another.
fn breaks_on_upgrade(link: &HostLink, definers: &Definers) -> Option<Finding> {
    let is_weak_stub = |name: &str| {
        let mut symbols = definers
            .get(name)
            .into_iter()
            .flat_map(|file| &file.host)
            .flat_map(|host| host.symbols());
        symbols.any(|symbol| symbol.weak && !symbol.hidden && symbol.name == name)
    };
    let is_upgraded = |definer: &Artifact| {
        let cubin = |image: &Image| image.kind == ImageKind::Cubin;
        let code =
            definer.containers.iter().find_map(|container| container.smallest(cubin)?.code());
        code.and_then(|code| code.toolkit).is_some_and(|release| release.0 >= 13)
    };
    let uses = (link.own_objects())
        .flat_map(|object| object.host.requirements().map(move |name| (object, name)))
        .filter(|(_, name)| is_weak_stub(name) && !is_upgraded(definers[name]))
        .collect_vec();
    let &(user, kernel) = uses.first()?;
    let definer = definers[kernel];
    let kernels = uses.iter().map(|(_, name)| *name);
    let message = format!(
        "{} launches {} from {}, which will not link with CUDA 13",
        link.label(user),
        names(kernels.clone()),
        definer.origin.file_name()
    );
    Some(
        Finding::new(Level::Note, portable_name(kernel), message)
            .at(places(user, definer, kernel))
            .symptom("undefined reference to the kernel, after the upgrade")
            .help(help(link, definer))
            .about(kernels),
    )
}

fn places(user: Object, definer: &Artifact, kernel: &str) -> [Location; 2] {
    [
        Location::new(&user.artifact.origin).symbol(kernel).label("launched here"),
        Location::new(&definer.origin).symbol(kernel).label("defined here"),
    ]
}

fn help(link: &HostLink, definer: &Artifact) -> String {
    let plain = "compile both files with `-rdc=true` or `-static-global-template-stub=false`";
    let cmake = |target: &str| {
        format!("add `set_target_properties({target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)`")
    };
    let otherwise = match definer.is_shared() {
        true => "compile both sides with `-device-entity-has-hidden-visibility=false -static-global-template-stub=false`".to_owned(),
        false => advice(link.command, plain, cmake),
    };
    format!(
        "launch it from a host function in the file that defines it, and call that; or {otherwise}"
    )
}
