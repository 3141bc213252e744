//! Two definitions among the modules of an OptiX pipeline.

use itertools::Itertools;
use nvscan_assume::separate_pipelines;
use nvscan_model::{
    Binding, DeviceSymbol, Experiment, Finding, Level, Space, SymbolKind, Trial, portable_name,
};
use nvscan_simulate::{Pipeline, PtxModule};
use rustc_hash::FxHashSet;

use crate::phrases::{list, names, shorten};
use crate::pipelines::{advice_for_cub, not_yet_explained};

pub fn in_pipeline<'a>(
    pipeline: &Pipeline<'a>,
    likely: &mut FxHashSet<&'a str>,
) -> Option<Finding> {
    // Each module that starts rays may have launch parameters, and a pipeline, of its own.
    let is_one_pipeline = pipeline.modules.iter().filter(|module| module.starts_rays()).count() < 2;
    let clashes = |places: &[(PtxModule, &DeviceSymbol)]| match places[0].1.kind {
        SymbolKind::Variable(Space::Constant) => {
            is_one_pipeline && !places.iter().map(|(_, symbol)| symbol.size).all_equal()
        }
        SymbolKind::Variable(_) => false,
        _ => places.iter().filter(|(_, symbol)| symbol.binding == Binding::Global).count() > 1,
    };
    let repeated = not_yet_explained(pipeline, clashes, likely)
        .into_iter()
        .sorted_by_key(|places| matches!(places[0].1.kind, SymbolKind::Variable(_)))
        .collect_vec();
    let places = repeated.first()?;
    let (symbol, modules) = (places[0].1, places.iter().map(|(module, _)| module));
    let symbols = repeated.iter().map(|places| &*places[0].1.name);
    let sizes =
        if matches!(symbol.kind, SymbolKind::Variable(_)) { " with different sizes" } else { "" };
    let message = format!(
        "{} each define {}{sizes}, so they cannot share an OptiX pipeline",
        list(modules.clone().map(PtxModule::label)),
        names(symbols.clone())
    );
    let help = advice_for_cub(&symbol.name).unwrap_or(match symbol.kind {
        SymbolKind::Variable(_) => {
            "declare the launch parameters in one header, and compile every module again"
        }
        _ => {
            "make it `static`, or put it in an anonymous namespace, or define it in one module only"
        }
    });
    let for_optix = modules.clone().take(2).filter_map(PtxModule::for_optix).collect_vec();
    let texts = for_optix.iter().map(|(text, _)| text.clone()).collect();
    Some(
        Finding::new(Level::Warning, portable_name(&symbol.name), message)
            .at(places
                .iter()
                .rev()
                .map(|(module, symbol)| module.location_of(symbol).label("defined here")))
            .symptom(format!(
                "optixPipelineCreate: Symbol '{}' was defined multiple times (error 7251)",
                shorten(&symbol.name)
            ))
            .help(help)
            .about(symbols)
            .assuming(separate_pipelines::for_pipeline(pipeline))
            .proved_by(Experiment::new(Trial::Optix(for_optix), ["defined multiple times"]))
            .proved_by(
                modules
                    .take(2)
                    .all(|module| !module.code.calls_optix)
                    .then(|| Experiment::new(Trial::DriverLink(texts), ["Multiple definition"])),
            ),
    )
}
