use itertools::Itertools;
use nvscan_model::groups::{HostLink, Object};
use nvscan_model::{Artifact, Finding, Level, Location, Placement};
use rustc_hash::FxHashMap;

use super::undefined;
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::identity;
use crate::phrases::{advice, names};

pub static RULE: Rule = Rule {
    id: "local-kernel-stub",
    summary: "A template kernel is launched from another file than the one that defines it, which CUDA 13 forbids",
    symptoms: &[
        "undefined reference to `void …<…>(…)'",
        "hidden symbol `_Z…' isn't defined",
        "undefined hidden symbol: void …",
    ],
    cause: "\
From CUDA 13.0, `-static-global-template-stub` is on. Without `-rdc=true`, the host stub of a
template kernel is then local to the file that instantiates it, and no other file can launch it.",
    fix: "\
Launch the kernel from an ordinary host function in the defining file, and call that. Or compile
both files with `-rdc=true`. `-static-global-template-stub=false` also works, but lets copies of
the kernel in different libraries replace each other.",
    reports: "\
An error if a link leaves such a stub undefined. A note for objects of CUDA 12 that link today, and
will not after an upgrade. Kernels that are not templates, and rdc builds, are not affected.",
    confirm: "The link runs again.",
    check,
};

const HELP: &str = "launch it from a host function in the file that defines it; or compile with";

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.host_links {
        let own = link
            .inputs
            .iter()
            .filter(|input| input.library().is_none())
            .filter_map(|input| input.artifact());
        let definers = own
            .filter(|file| !file.is_shared())
            .flat_map(Artifact::with_members)
            .filter(|member| is_whole_program(member));
        let kernels = definers.flat_map(|member| {
            member
                .host
                .iter()
                .flat_map(|host| host.kernel_names())
                .map(move |name| (&**name, member))
        });
        let definer_of: FxHashMap<&str, &Artifact> = kernels.collect();

        let symbols = link
            .undefined
            .iter()
            .filter(|symbol| {
                symbol.passed_provider.is_none() && definer_of.contains_key(symbol.name)
            })
            .collect_vec();
        let Some(first) = symbols.first().filter(|_| link.has_all_files()) else {
            outcome.findings.extend(breaks_on_upgrade(link, &definer_of));
            continue;
        };
        let definer = definer_of[first.name];
        let kernels = names(symbols.iter().map(|symbol| symbol.name));
        let cause = format!(
            "{} launches {kernels}, whose stub is local to {}",
            link.label(first.from),
            definer.origin.file_name()
        );
        outcome.report(
            undefined::in_link(link, Level::Error, &identity::of_symbol(first.name), &symbols, &cause)
                .at(places(first.from, definer, first.name))
                .note("from CUDA 13, a template kernel can be launched only from the file that instantiates it".to_owned())
                .help(help(link)),
        );
    }
}

fn is_whole_program(object: &Artifact) -> bool {
    object.containers.iter().any(|container| container.placement == Placement::WholeProgram)
}

fn places(user: Object, definer: &Artifact, kernel: &str) -> [Location; 2] {
    [
        Location::new(&user.artifact.origin).symbol(kernel).label("launched here"),
        Location::new(&definer.origin).symbol(kernel).label("defined here"),
    ]
}

fn help(link: &HostLink) -> String {
    let cmake = |target: &str| {
        format!("{HELP} `set_target_properties({target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)`")
    };
    advice(
        link.command,
        format!("{HELP} `-rdc=true` or `-static-global-template-stub=false`"),
        cmake,
    )
}

/// A weak stub that one object needs from another.
fn breaks_on_upgrade(link: &HostLink, definer_of: &FxHashMap<&str, &Artifact>) -> Option<Finding> {
    let is_weak_stub = |name: &str| {
        definer_of.get(name).and_then(|definer| definer.host.as_ref()).is_some_and(|host| {
            host.symbols().any(|symbol| symbol.weak && !symbol.hidden && symbol.name == name)
        })
    };
    let users = link
        .objects
        .iter()
        .filter(|object| !definer_of.is_empty() && link.inputs[object.input].library().is_none());
    let uses = users
        .flat_map(|&object| {
            object
                .host
                .requirements()
                .filter(|name| is_weak_stub(name))
                .map(move |name| (object, name))
        })
        .collect_vec();
    let &(user, kernel) = uses.first()?;
    let definer = definer_of[kernel];
    let kernels = uses.iter().map(|(_, name)| *name);
    let message = format!(
        "{} launches {} from {}, which will not link with CUDA 13",
        link.label(user),
        names(kernels.clone()),
        definer.origin.file_name()
    );
    Some(
        Finding::new(Level::Note, identity::of_symbol(kernel), message)
            .at(places(user, definer, kernel))
            .symptom("undefined reference to the kernel, after the upgrade")
            .help(help(link))
            .about(kernels),
    )
}
