use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_model::groups::{HostLink, Object};
use nvscan_model::{Finding, Image, ImageKind, Level, Location};
use rayon::prelude::*;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::identity;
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

fn of_link(link: &HostLink) -> Vec<Finding> {
    let mut copies = BTreeMap::<&str, Vec<Object>>::new();
    for &object in link.objects.iter().filter(|object| {
        !object.artifact.containers.is_empty() && link.inputs[object.input].library().is_none()
    }) {
        let stubs = object.host.symbols().filter(|symbol| {
            symbol.defined && symbol.weak && object.host.kernel_names().contains(symbol.name)
        });
        stubs.for_each(|stub| copies.entry(stub.name).or_default().push(object));
    }
    let conflicts = copies.iter().filter_map(|(&kernel, objects)| {
        let (level, other) = objects[1..]
            .iter()
            .filter_map(|&other| Some((difference(kernel, objects[0], other)?, other)))
            .max_by_key(|(level, _)| *level)?;
        Some((
            (level, [objects[0], other].map(|object| link.label(object))),
            (kernel, [objects[0], other]),
        ))
    });
    let by_pair = conflicts.into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    let findings = by_pair.map(|((level, [first, second]), kernels)| {
        let (kernel, objects) = kernels[0];
        let kernels = kernels.iter().map(|(kernel, _)| *kernel);
        let code = if level == Level::Note { "machine code" } else { "code" };
        let message = format!(
            "{first} and {second} have different {code} for {}, and every launch will run the same copy",
            names(kernels.clone())
        );
        Finding::new(level, identity::of_symbol(kernel), message)
            .at(objects.map(|object| Location::new(&object.artifact.origin).symbol(kernel).label("defined here")))
            .symptom("no error; if the bodies differ in meaning, wrong results")
            .help("make what differs a template parameter, put the kernel in an anonymous namespace, or compile both files with the same macros and options")
            .about(kernels)
    });
    findings.collect()
}

/// How much it means that two objects' copies of `kernel` differ, if they do.
fn difference(kernel: &str, first: Object, second: Object) -> Option<Level> {
    let settings = |image: &'_ Image| {
        (image.kind, image.arch, image.version, image.debug, image.options.clone())
    };
    let differs = |kind| {
        let mut pairs = first
            .artifact
            .all_images()
            .cartesian_product(second.artifact.all_images().collect_vec());
        let ((_, a), (_, b)) =
            pairs.find(|((_, a), (_, b))| a.kind == kind && settings(a) == settings(b))?;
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
