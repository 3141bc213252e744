use std::cmp::Reverse;

use itertools::Itertools;
use nvscan_model::{Artifact, Experiment, Finding, HostCode, Level, Linker, Location};
use nvscan_simulate::HostLink;
use rustc_hash::FxHashSet;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::list;

pub static RULE: Rule = Rule {
    id: "fatbin-relocation-overflow",
    summary: "Fatbins push a program or library past, or near, 2 GiB",
    symptoms: &[
        "relocation truncated to fit: R_X86_64_…",
        "failed to convert GOTPCREL relocation",
        "relocation overflow",
        "relocation R_X86_64_… out of range",
        "PC-relative offset overflow",
    ],
    cause: "\
On x86-64, code reaches its data through signed 32-bit offsets. The linker places the fatbins among
the read-only data, so with enough architectures the two end up more than 2 GiB apart.",
    fix: "\
Compress the fatbins (`-Xfatbin=-compress-all`, and `--compress-mode=size` from CUDA 12.8), build
for fewer architectures, or split the library. `nvscan inspect` shows where the bytes are.",
    reports: "\
An error if the fatbins of the objects that a link takes pass 2 GiB by themselves, and a warning if
they do so with the rest. A note for a link or a finished binary above 90% of the limit. Links
with `--gc-sections` get at most a warning. So do links with mold, which puts the fatbins before
the code, where a simple program has no offset across them. Links with a linker script are not
judged.",
    confirm: "The link runs again.",
    check,
};

const LIMIT: u64 = 1 << 31;
const NEAR_LIMIT: u64 = LIMIT / 10 * 9;
const HELP: &str = "compress with `-Xfatbin=-compress-all --compress-mode=size`, build for fewer architectures, or split the library";

fn check(context: &Context, outcome: &mut Outcome) {
    let links = context.groups.host_links.iter().filter(|link| !link.options.has_script);
    let mut reported = FxHashSet::default();
    for link in links {
        if let Some(finding) = of_link(link) {
            reported.insert(&link.command.output);
            outcome.report(finding);
        }
    }
    let unreported = context.scan.files.iter().filter(|file| !reported.contains(&file.origin));
    outcome.findings.extend(unreported.filter_map(|file| of_binary(file)));
}

/// One that is past the limit has been linked, so its layout allows that.
fn of_binary(file: &Artifact) -> Option<Finding> {
    let (total, _) = sizes([file.linked()?]).filter(|(total, _)| *total < LIMIT)?;
    Some(
        finding(Level::Note, file.origin.file_name(), total, [file])
            .at([Location::new(&file.origin)]),
    )
}

/// All bytes and fatbin bytes, if it is the fatbins that take them near the limit.
fn sizes<'a>(hosts: impl IntoIterator<Item = &'a HostCode>) -> Option<(u64, u64)> {
    let hosts = hosts.into_iter().filter(|host| host.machine == HostCode::X86_64);
    let (total, fatbins) = hosts.fold((0_u64, 0_u64), |sum, host| {
        (sum.0.saturating_add(host.near_bytes), sum.1.saturating_add(host.fatbin_bytes))
    });
    (total > NEAR_LIMIT && total - fatbins <= NEAR_LIMIT).then_some((total, fatbins))
}

fn of_link(link: &HostLink) -> Option<Finding> {
    let (total, fatbins) = sizes(link.objects.iter().map(|object| object.host))?;
    let may_fit = link.options.collects_sections || link.options.linker == Linker::Mold;
    let level = match (fatbins >= LIMIT && !may_fit, total >= LIMIT) {
        (true, _) => Level::Error,
        (false, true) => Level::Warning,
        (false, false) => Level::Note,
    };
    let experiment = Experiment::replay(
        link.command,
        ["truncated to fit", "overflow", "out of range", "GOTPCREL"],
    );
    let finding = finding(
        level,
        link.command.product(),
        total,
        link.objects.iter().map(|object| object.artifact),
    );
    Some(
        finding
            .at([link.command.location()])
            .proved_by((level > Level::Note).then_some(experiment)),
    )
}

fn finding<'a>(
    level: Level,
    product: &str,
    total: u64,
    objects: impl IntoIterator<Item = &'a Artifact>,
) -> Finding {
    let outcome = match level {
        Level::Error => "will not link: fatbins take it past",
        Level::Warning => "may not link, depending on its layout: fatbins take it past",
        Level::Note => "is close to",
    };
    let by_arch = objects
        .into_iter()
        .flat_map(Artifact::all_images)
        .map(|(_, image)| (image.label(), image.stored_size))
        .into_grouping_map()
        .sum();
    let largest = by_arch
        .into_iter()
        .sorted_by_key(|(label, size)| (Reverse(*size), label.clone()))
        .map(|(label, size)| format!("{label} ({} MiB)", size >> 20));
    let largest = Some(list(largest)).filter(|parts| !parts.is_empty());
    let message = format!(
        "`{product}` {outcome} the 2048 MiB that 32-bit offsets span, at {} MiB",
        total >> 20
    );
    Finding::new(level, product, message)
        .symptom("relocation truncated to fit: R_X86_64_PC32")
        .note(largest.map(|parts| format!("the largest parts are {parts}")))
        .help(HELP)
}
