use std::cmp::Reverse;

use itertools::Itertools;
use nvscan_model::{
    Binding, DeviceSymbol, Finding, ImageKind, Space, Suffix, SymbolKind, Version, portable_name,
};
use nvscan_simulate::{ArchLink, DeviceLink, Place};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{name, shorten};

pub static RULE: Rule = Rule {
    id: "device-resource-overflow",
    summary: "Objects that fit alone pass a limit on registers, shared or constant memory once linked",
    symptoms: &[
        "entry function '…' with max regcount of … calls function '…' with regcount of",
        "Entry function '…' uses too much shared data",
        "File uses too much global constant data",
    ],
    cause: "\
Each file is compiled without knowing the others. The device link then finds that a function uses
more registers than a kernel that calls it may have (`__launch_bounds__`, `-maxrregcount`), that a
kernel and its callees declare over 48 KiB of shared memory, or that all `__constant__` data passes
64 KiB.",
    fix: "\
Compile the callee with the kernel's `-maxrregcount`, or let it be inlined. Make large shared arrays
dynamic. Move constant tables to `__device__ const`.",
    reports: "\
An error, from the call graph of each architecture. Every `__constant__` variable counts, even a
`static` one that nothing uses; weak copies count once, except in CUDA 12.0. The shared-memory limit
of an `a` target is applied only up to CUDA 12.8, since 13.2 allows more. Calls through pointers are
not followed, and registers are not known for inputs that nvlink must first compile from PTX or
LTO-IR.",
    confirm: "The link runs again.",
    check,
};

const MAX_CONSTANT_BYTES: u64 = 64 << 10;
const MAX_SHARED_BYTES: u64 = 48 << 10;
/// The last release known to hold `a` targets to that limit.
const LIMITS_EVERY_TARGET: Version = Version(12, 8);
/// The last release known to count each copy of a weak constant.
const COUNTS_WEAK_COPIES: Version = Version(12, 0);

fn check(context: &Context, outcome: &mut Outcome) {
    let links = context.groups.device_links.iter();
    for link in links.filter(|link| !link.options.incremental && !link.options.has_overrides) {
        // nvlink stops at a clash, before it lays anything out.
        let runs = || link.architectures.iter().filter(|run| run.symbols.clashes.is_empty());
        outcome.findings.extend(runs().find_map(|run| constants(link, run)));
        outcome.findings.extend(runs().find_map(|run| call_graphs(link, run)));
    }
}

/// Whether the link's toolkit is known, and no later than `release`.
fn is_at_most(link: &DeviceLink, release: Version) -> bool {
    link.command
        .toolkit
        .as_ref()
        .and_then(|toolkit| toolkit.version)
        .is_some_and(|own| own <= release)
}

fn sum(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn constants(link: &DeviceLink, run: &ArchLink) -> Option<Finding> {
    let merges = |symbol: &DeviceSymbol| {
        symbol.binding != Binding::Local && !is_at_most(link, COUNTS_WEAK_COPIES)
    };
    let variables = (run.symbols.constants.iter().copied())
        .unique_by(|place| (&place.symbol.name, (!merges(place.symbol)).then_some(place.module)))
        .sorted_by_key(|place| Reverse(place.symbol.size))
        .collect_vec();
    let total = Some(sum(variables.iter().map(|place| place.symbol.size)))
        .filter(|&total| total > MAX_CONSTANT_BYTES)?;
    let largest = &variables[..variables.len().min(3)];
    let cause = format!(
        "its `__constant__` data adds up to {total} bytes, and the limit is {MAX_CONSTANT_BYTES}"
    );
    let locations = largest.iter().map(|Place { module, symbol, .. }| {
        link.location_of(*module).label(format!(
            "{} takes {} bytes",
            name(&symbol.name),
            symbol.size
        ))
    });
    let symptom = format!(
        "nvlink error : File uses too much global constant data ({total:#x} bytes, {MAX_CONSTANT_BYTES:#x} max)"
    );
    Some(
        super::failure(link, "constants", &cause, &["too much global constant data"])
            .at(locations)
            .symptom(symptom)
            .help(format!("declare {} `__device__ const` instead", name(&largest[0].symbol.name)))
            .about(largest.iter().map(|place| &*place.symbol.name)),
    )
}

fn call_graphs(link: &DeviceLink, run: &ArchLink) -> Option<Finding> {
    let limits_shared_memory = run.target.arch().suffix != Some(Suffix::ArchSpecific)
        || is_at_most(link, LIMITS_EVERY_TARGET);
    run.symbols.kernels.iter().find_map(|&kernel| {
        // Another kernel is launched, not called.
        let reached =
            run.symbols.reachable(vec![kernel], |place| place.symbol.kind != SymbolKind::Kernel);
        registers(link, kernel, &reached)
            .or_else(|| shared_memory(link, kernel, &reached).filter(|_| limits_shared_memory))
    })
}

fn registers(link: &DeviceLink, kernel: Place, reached: &[Place]) -> Option<Finding> {
    let cap = kernel.symbol.resources.register_cap?;
    let functions = reached.iter().filter(|place| place.symbol.kind == SymbolKind::Function);
    let (used, &callee) = functions
        .filter_map(|place| Some((place.symbol.resources.registers?, place)))
        .max_by_key(|(used, _)| *used)
        .filter(|(used, _)| *used > cap)?;
    let [kernel_name, callee_name] = [kernel, callee].map(|place| &*place.symbol.name);
    let cause = format!(
        "{} may use {cap} registers, but calls {}, which uses {used}",
        name(kernel_name),
        name(callee_name)
    );
    let locations = [
        link.location_of_symbol(callee).label(format!("uses {used} registers")),
        link.location_of_symbol(kernel).label(format!("may use {cap}")),
    ];
    let symptom = format!(
        "nvlink error : entry function '{}' with max regcount of {cap} calls function '{}' with regcount of {used}",
        shorten(kernel_name),
        shorten(callee_name)
    );
    let help = format!(
        "compile {} with `-maxrregcount={cap}`, or define the function where it can be inlined",
        link.label(callee.module)
    );
    Some(
        super::failure(link, &portable_name(callee_name), &cause, &["max regcount"])
            .at(locations)
            .symptom(symptom)
            .help(help)
            .about([kernel_name, callee_name]),
    )
}

/// In a cubin every shared array is a symbol; PTX declares some within a function's body.
fn shared_bytes(Place { symbol, image, .. }: &Place) -> u64 {
    match symbol.kind {
        SymbolKind::Variable(Space::Shared) if symbol.defined => symbol.size,
        _ if image.kind == ImageKind::Ptx => symbol.resources.shared,
        _ => 0,
    }
}

fn shared_memory(link: &DeviceLink, kernel: Place, reached: &[Place]) -> Option<Finding> {
    const HELP: &str = "shrink the arrays, or make them one `extern __shared__` array and raise `cudaFuncAttributeMaxDynamicSharedMemorySize`";
    let arrays = reached
        .iter()
        .map(|place| (place.module, shared_bytes(place)))
        .filter(|(_, bytes)| *bytes > 0)
        .collect_vec();
    let total = Some(sum(arrays.iter().map(|(_, bytes)| *bytes)))
        .filter(|&total| total > MAX_SHARED_BYTES)?;
    let kernel_name = &*kernel.symbol.name;
    let cause = format!(
        "{} and its callees declare {total} bytes of shared memory, and the limit is {MAX_SHARED_BYTES}",
        name(kernel_name)
    );
    let locations = (arrays.iter())
        .map(|(module, bytes)| link.location_of(*module).label(format!("declares {bytes} bytes")));
    let symptom = format!(
        "nvlink error : Entry function '{}' uses too much shared data ({total:#x} bytes, {MAX_SHARED_BYTES:#x} max)",
        shorten(kernel_name)
    );
    Some(
        super::failure(link, &portable_name(kernel_name), &cause, &["too much shared data"])
            .at([link.location_of_symbol(kernel)].into_iter().chain(locations))
            .symptom(symptom)
            .help(HELP)
            .about([kernel_name]),
    )
}
