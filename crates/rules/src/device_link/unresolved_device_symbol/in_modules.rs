//! Undefined references in PTX that is loaded at run time.

use itertools::Itertools;
use nvscan_assume::linked_at_run_time;
use nvscan_model::{DeviceSymbol, Experiment, Finding, Level, SymbolKind, Trial, portable_name};
use nvscan_simulate::{Pipeline, PtxModule, needs_definition};

use crate::phrases::{names, shorten};

pub fn findings(pipelines: &[Pipeline]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for pipeline in pipelines.iter().filter(|pipeline| !pipeline.is_far_fetched) {
        for module in &pipeline.modules {
            let mut missing = suspects(module, pipeline.is_optix);
            // OptiX links the modules of a pipeline. Other PTX is linked only if the program asks.
            missing.retain(|symbol| !(pipeline.is_optix && pipeline.defines(&symbol.name)));
            let found = finding(module, pipeline.is_optix, &missing);
            findings.extend(
                found.map(|found| {
                    found.assuming(linked_at_run_time::for_symbols(pipelines, &missing))
                }),
            );
        }
    }
    findings
}

/// Whether `name` is libdevice's or Rust's, and so should have been linked by the compiler.
fn is_compilers(name: &str) -> bool {
    name.starts_with("__nv_") && !name.starts_with("__nv_static_")
        || name.contains("4core9panicking")
        || name == "rust_begin_unwind"
}

/// The undefined symbols that a module with kernels uses, the compiler's first.
fn suspects<'a>(module: &'a PtxModule, is_optix: bool) -> Vec<&'a DeviceSymbol> {
    let is_suspect = |symbol: &DeviceSymbol| {
        !symbol.defined
            && needs_definition(symbol)
            && (is_compilers(&symbol.name) || is_optix && symbol.kind == SymbolKind::Function)
    };
    let is_used = |index| {
        module.image.bodies().is_some_and(|bodies| bodies.uses.iter().flatten().contains(&index))
    };
    let has_kernels = module.code.kernels().next().is_some();
    (module.code.symbols.iter().enumerate())
        .filter(|&(index, symbol)| has_kernels && is_suspect(symbol) && is_used(index))
        .map(|(_, symbol)| symbol)
        .sorted_by_key(|symbol| !is_compilers(&symbol.name))
        .collect()
}

fn finding(module: &PtxModule, is_optix: bool, missing: &[&DeviceSymbol]) -> Option<Finding> {
    let first = missing.first()?;
    let (level, help) = match is_compilers(&first.name) {
        true => (
            Level::Warning,
            "link libdevice and the language's runtime into the IR before generating PTX",
        ),
        false => (Level::Note, "define it in a module of the pipeline, compiled with `-rdc=true`"),
    };
    let symbols = missing.iter().map(|symbol| &*symbol.name);
    let message = format!(
        "{} calls {}, which it does not define; it loads only if the program links that in",
        module.label(),
        names(symbols.clone())
    );
    let text = module.image.stored.clone().filter(|_| !is_optix);
    Some(
        Finding::new(level, portable_name(&first.name), message)
            .at([module.location_of(first).label("declared here")])
            .symptom(format!("Unresolved extern function '{}'", shorten(&first.name)))
            .help(help)
            .about(symbols)
            .proved_by(text.map(|text| Experiment::new(Trial::Jit(text), ["Unresolved extern"]))),
    )
}
