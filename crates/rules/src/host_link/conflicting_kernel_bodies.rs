use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_model::{Finding, Image, ImageKind, Level, Location, portable_name};
use nvscan_simulate::{HostLink, Object};
use rayon::prelude::*;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::names;

pub static RULE: Rule = Rule {
    id: "conflicting-kernel-bodies",
    summary: "Two objects have different code for one template kernel, and the link keeps one",
    symptoms: &[],
    cause: "\
Up to CUDA 12, and with `-rdc=true`, the host stub of a template kernel is weak, and the linker
merges the copies. If a macro or an option gives the kernel different bodies in two files, every
launch runs the same one. Nothing reports it, and the results are wrong.",
    fix: "\
Make what differs a template parameter, put the kernel in an anonymous namespace, or compile the
files with the same definitions. From CUDA 12.8, `-static-global-template-stub=true` keeps the
copies apart.",
    reports: "\
A warning if two objects of one link have different PTX for the kernel, with generated names set
aside, although version, architecture and recorded options agree. If they have only machine code,
a difference is a note: it also arises from where constants are placed.",
    confirm: "No tool can judge this without running the kernel, which nvscan never does.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    outcome.findings.par_extend(context.groups.host_links.par_iter().flat_map_iter(of_link));
}

/// The objects that have a weak stub for each kernel.
fn copies<'a>(link: &HostLink<'a>) -> BTreeMap<&'a str, Vec<Object<'a>>> {
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for object in link.own_objects().filter(|object| !object.artifact.containers.is_empty()) {
        let weak = object.host.symbols().filter(|symbol| symbol.defined && symbol.weak);
        for stub in weak.filter(|symbol| object.host.kernel_names().contains(symbol.name)) {
            copies.entry(stub.name).or_default().push(object);
        }
    }
    copies
}

/// Two objects whose copies of a kernel differ.
struct Conflict<'a> {
    kernel: &'a str,
    objects: [Object<'a>; 2],
    level: Level,
}

fn of_link(link: &HostLink) -> Vec<Finding> {
    let conflicts = copies(link).into_iter().filter_map(|(kernel, objects)| {
        let (&kept, others) = objects.split_first()?;
        let with = |&other| {
            Some(Conflict {
                kernel,
                objects: [kept, other],
                level: difference(kernel, kept, other)?,
            })
        };
        others.iter().filter_map(with).max_by_key(|conflict| conflict.level)
    });
    let by_pair = conflicts
        .into_group_map_by(|found| (found.level, found.objects.map(|object| link.label(object))));
    let by_pair = by_pair.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    by_pair.map(|(_, conflicts)| finding(link, &conflicts)).collect()
}

fn finding(link: &HostLink, conflicts: &[Conflict]) -> Finding {
    const HELP: &str = "make what differs a template parameter, put the kernel in an anonymous namespace, or compile both files with the same macros and options";
    let Conflict { kernel, objects, level } = conflicts[0];
    let [first, second] = objects.map(|object| link.label(object));
    let kernels = conflicts.iter().map(|conflict| conflict.kernel);
    let code = if level == Level::Note { "machine code" } else { "code" };
    let message = format!(
        "{first} and {second} have different {code} for {}, and every launch will run the same copy",
        names(kernels.clone())
    );
    let location = |object: Object| {
        Location::new(&object.artifact.origin).symbol(kernel).label("defined here")
    };
    Finding::new(level, portable_name(kernel), message)
        .at(objects.map(location))
        .symptom("no error; if the bodies differ in meaning, wrong results")
        .help(HELP)
        .about(kernels)
}

/// How much it means that two objects' copies of `kernel` differ, if they do.
fn difference(kernel: &str, first: Object, second: Object) -> Option<Level> {
    let are_comparable = |a: &Image, b: &Image| {
        (a.arch, a.version, a.debug, &a.options) == (b.arch, b.version, b.debug, &b.options)
    };
    let differs = |kind| {
        let [ours, theirs] = [first, second].map(|object| {
            let images = object.artifact.all_images().map(|(_, image)| image);
            images.filter(|image| image.kind == kind).collect_vec()
        });
        let (a, b) =
            ours.into_iter().cartesian_product(theirs).find(|(a, b)| are_comparable(a, b))?;
        Some(digest(a, kernel)? != digest(b, kernel)?)
    };
    match differs(ImageKind::Ptx) {
        Some(differs) => differs.then_some(Level::Warning),
        None => differs(ImageKind::Cubin)?.then_some(Level::Note),
    }
}

fn digest(image: &Image, kernel: &str) -> Option<u64> {
    let index = image
        .code()?
        .symbols
        .iter()
        .position(|symbol| symbol.is_kernel() && &*symbol.name == kernel)?;
    Some(image.bodies()?.digests[index])
}
