use itertools::Itertools;
use nvscan_model::{Artifact, Finding, Level, Location, Placement};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::list;

pub static RULE: Rule = Rule {
    id: "device-debug-build",
    summary: "Device code that is meant for release was compiled with -G",
    symptoms: &["too many resources requested for launch"],
    cause: "\
`-G` turns off all optimisation of device code, whatever `-O` says. Kernels run many times slower,
and may use too many registers to launch. It tends to arrive through a shared variable of flags, or
as a stand-in for `-g`.",
    fix: "Remove `-G`. For source lines in a profiler, use `-lineinfo`, which costs no speed.",
    reports: "\
A warning in a package or installed environment, and in a CMake tree whose build type is `Release`,
`RelWithDebInfo` or `MinSizeRel`. Debug trees and loose files are healthy, and so is `-lineinfo`.",
    confirm: "Nothing rejects such code, so there is no experiment.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    // A device link can set or drop the flag, so only what a compile wrote counts.
    let has_debug_code = |file: &&Artifact| {
        let mut images = file.with_members().flat_map(Artifact::all_images);
        images.any(|(container, image)| {
            image.debug
                && container.is_none_or(|container| container.placement != Placement::DeviceLinked)
        })
    };
    let scope = |file: &Artifact| match context.scan.unit_of(&file.origin) {
        Some(unit) => Some((unit.clone(), "shipped".to_owned())),
        None => {
            let tree = context.scan.tree_of(&file.origin)?;
            let build_type =
                tree.build_type.as_ref().filter(|name| name.to_lowercase().contains("rel"))?;
            Some((tree.root.clone(), format!("in a {build_type} build")))
        }
    };
    let files = context
        .scan
        .files
        .iter()
        .map(|file| &**file)
        .filter(has_debug_code)
        .filter(|file| !file.is_probe());
    for ((_, setting), mut files) in files
        .filter_map(|file| Some((scope(file)?, file)))
        .into_group_map()
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0))
    {
        files.sort_by_key(|file| file.linked().is_none());
        let message = format!(
            "{} has device code compiled with -G, {setting}",
            list(files.iter().map(|file| file.origin.file_name()))
        );
        outcome.report(
            Finding::new(Level::Warning, files[0].stable_name(), message)
                .at(files.iter().map(|file| Location::new(&file.origin)))
                .symptom("kernels many times slower, or: too many resources requested for launch")
                .help("remove `-G` (`--device-debug`); use `-lineinfo` for source lines"),
        );
    }
}
