use itertools::Itertools;
use nvscan_model::groups::{ArchLink, DeviceLink, Pick, Place};
use nvscan_model::{Finding, Space, Suffix, SymbolKind};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::identity;
use crate::phrases::{list, name, shorten};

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
An error, from the call graph of each architecture. Calls through pointers are not followed, and
registers are not known for inputs that nvlink must first compile from PTX or LTO-IR.",
    confirm: "The link runs again.",
    check,
};

const MAX_CONSTANT_BYTES: u64 = 64 << 10;
const MAX_SHARED_BYTES: u64 = 48 << 10;

fn check(context: &Context, outcome: &mut Outcome) {
    for link in context
        .groups
        .device_links
        .iter()
        .filter(|link| !link.options.incremental && !link.options.has_overrides)
    {
        for limit in [constants, call_graphs] {
            outcome.findings.extend(
                link.architectures
                    .iter()
                    .filter(|run| run.symbols.clashes.is_empty())
                    .find_map(|run| limit(link, run)),
            );
        }
    }
}

fn constants<'a>(link: &DeviceLink, run: &ArchLink<'a>) -> Option<Finding> {
    let size_of = |(module, pick): (usize, &Pick<'a>)| match *pick {
        Pick::Code(image) if !link.modules[module].is_runtime => {
            // Weak copies merge, and ptxas drops what is private and unused.
            let symbols = image.code()?.symbols.iter().filter(|symbol| {
                symbol.is_exported() && symbol.kind == SymbolKind::Variable(Space::Constant)
            });
            Some(symbols.map(move |symbol| (module, symbol)))
        }
        _ => None,
    };
    let variables = run
        .picks
        .iter()
        .enumerate()
        .filter_map(size_of)
        .flatten()
        .unique_by(|(_, symbol)| &symbol.name)
        .collect_vec();
    let total = variables.iter().map(|(_, symbol)| symbol.size).fold(0, u64::saturating_add);
    let largest = variables
        .iter()
        .sorted_by_key(|(_, symbol)| std::cmp::Reverse(symbol.size))
        .take(3)
        .collect_vec();
    let cause = format!(
        "its `__constant__` data adds up to {total} bytes, and the limit is {MAX_CONSTANT_BYTES}"
    );
    (total > MAX_CONSTANT_BYTES).then(|| {
        super::failure(link, "constants", &cause, &["too much global constant data"])
            .at(largest.iter().map(|(module, symbol)| link.location_of(*module).label(format!("{} takes {} bytes", name(&symbol.name), symbol.size))))
            .symptom(format!("nvlink error : File uses too much global constant data ({total:#x} bytes, {MAX_CONSTANT_BYTES:#x} max)"))
            .help(format!("declare {} `__device__ const` instead", list(largest.iter().take(1).map(|(_, symbol)| name(&symbol.name)))))
            .about(largest.iter().map(|(_, symbol)| &*symbol.name))
    })
}

fn call_graphs(link: &DeviceLink, run: &ArchLink) -> Option<Finding> {
    run.symbols.kernels.iter().find_map(|&kernel| {
        // Another kernel is launched, not called.
        let reached =
            run.symbols.reachable(vec![kernel], |place| place.symbol.kind != SymbolKind::Kernel);
        registers(link, kernel, &reached).or_else(|| {
            shared_memory(link, kernel, &reached)
                .filter(|_| run.arch.suffix != Some(Suffix::ArchSpecific))
        })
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
    Some(
        super::failure(link, &identity::of_symbol(callee_name), &cause, &["max regcount"])
            .at([link.location_of_symbol(callee).label(format!("uses {used} registers")), link.location_of_symbol(kernel).label(format!("may use {cap}"))])
            .symptom(format!("nvlink error : entry function '{}' with max regcount of {cap} calls function '{}' with regcount of {used}", shorten(kernel_name), shorten(callee_name)))
            .help(format!("compile {} with `-maxrregcount={cap}`, or define the function where it can be inlined", link.label(callee.module)))
            .about([kernel_name, callee_name]),
    )
}

fn shared_memory(link: &DeviceLink, kernel: Place, reached: &[Place]) -> Option<Finding> {
    let variables = reached.iter().filter(|place| {
        place.symbol.defined && place.symbol.kind == SymbolKind::Variable(Space::Shared)
    });
    let total = variables.clone().map(|place| place.symbol.size).fold(0, u64::saturating_add);
    let kernel_name = &*kernel.symbol.name;
    let cause = format!(
        "{} and its callees declare {total} bytes of shared memory, and the limit is {MAX_SHARED_BYTES}",
        name(kernel_name)
    );
    (total > MAX_SHARED_BYTES).then(|| {
        super::failure(link, &identity::of_symbol(kernel_name), &cause, &["too much shared data"])
            .at([link.location_of_symbol(kernel)])
            .at(variables.map(|place| link.location_of(place.module).label(format!("declares {} bytes", place.symbol.size))))
            .symptom(format!("nvlink error : Entry function '{}' uses too much shared data ({total:#x} bytes, {MAX_SHARED_BYTES:#x} max)", shorten(kernel_name)))
            .help("shrink the arrays, or make them one `extern __shared__` array and raise `cudaFuncAttributeMaxDynamicSharedMemorySize`")
            .about([kernel_name])
    })
}
