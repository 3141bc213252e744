use itertools::Itertools;
use nvscan_model::groups::{Clash, DeviceLink, Pipeline, PtxModule};
use nvscan_model::{
    Binding, DeviceSymbol, Experiment, Finding, ImageKind, Level, Location, Space, Span,
    SymbolKind, Trial,
};
use rayon::prelude::*;

use crate::Rule;
use crate::artifact::truncated_symbol::is_cut;
use crate::engine::{Context, Outcome};
use crate::host_link::undefined::as_printed;
use crate::identity;
use crate::phrases::{list, name, names, shorten};

pub static RULE: Rule = Rule {
    id: "duplicate-device-symbol",
    summary: "One device function, kernel or variable is defined twice where the definitions meet",
    symptoms: &[
        "nvlink error : Multiple definition of '…'",
        "nvlink error : Size doesn't match for '…'",
        "nvlink error : Memory space doesn't match for '…'",
        "redefinition of … def_module_id_str…",
        "Duplicate definition of function '…'",
        "Symbol '…' was defined multiple times",
        "a PTX JIT compilation failed",
    ],
    cause: "\
A header defines a `__device__` function or variable without `inline` or `static`, and two files
include it; or one source is in both a program and its library. Unlike a host linker, nvlink takes
every member of every archive, so the copies clash even if nothing uses them. OptiX links the
modules of a pipeline likewise.",
    fix: "\
Mark a definition in a header `inline` or `static`, or declare it `extern` there and define it in
one file. Link each source once.",
    reports: "\
An error for two strong definitions in one device link, or declarations there that disagree on a
variable's size or memory space; for one kernel in two objects of a host link; and for one name
defined twice in a module. Among the OptiX modules of one folder, CMake target or host binary it is
a warning, since files do not prove which modules share a pipeline.

Weak copies, whole-program objects' device code, repeated OptiX program names and launch parameters
of equal size are healthy.",
    confirm: "\
A link runs again. OptiX and the driver's linker are given the two modules. The driver, ptxas or
libnvvm is given a single module.",
    check,
};

const HELP: &str = "if a header defines it, mark it `inline` or `static`, or declare it `extern` there and define it in one file; otherwise link only one copy";

fn check(context: &Context, outcome: &mut Outcome) {
    outcome.findings.extend(context.groups.device_links.iter().flat_map(in_device_link));
    in_host_links(context, outcome);
    outcome.findings.extend(
        context.groups.pipelines.iter().filter(|pipeline| pipeline.is_optix).flat_map(in_pipeline),
    );
    in_images(context, outcome);
    in_ir(context, outcome);
}

fn in_device_link(link: &DeviceLink) -> Vec<Finding> {
    let clashes = link.architectures.iter().flat_map(|run| &run.symbols.clashes);
    let by_pair = clashes.into_group_map_by(|(_, places)| places.map(|place| place.module));
    let mut findings = Vec::new();
    for (modules, clashes) in by_pair.into_iter().sorted_by_key(|(modules, _)| *modules) {
        let &&(clash, places) =
            clashes.iter().rev().max_by_key(|(clash, _)| *clash).expect("a group has a member");
        let ([first, second], symbol) =
            (modules.map(|module| link.label(module)), &*places[0].symbol.name);
        let symbols = clashes
            .iter()
            .sorted_by_key(|(other, _)| *other != clash)
            .map(|(_, places)| &*places[0].symbol.name);
        let sizes = places.map(|place| place.symbol.size);
        let (cause, error, help) = match clash {
            Clash::Definition => (
                format!("{first} and {second} both define {}", names(symbols.clone())),
                "Multiple definition of",
                HELP,
            ),
            Clash::Size => (
                format!(
                    "{} has {} bytes in {first} and {} in {second}",
                    name(symbol),
                    sizes[0],
                    sizes[1]
                ),
                "Size doesn't match for",
                "declare it once, in a header that both files include",
            ),
            Clash::Space => (
                format!("{first} and {second} put {} in different memory spaces", name(symbol)),
                "Memory space doesn't match for",
                "declare it once, in a header that both files include",
            ),
        };
        let images = places.iter().filter_map(|place| place.image.stored.clone()).collect();
        findings.push(
            super::failure(link, &identity::of_symbol(symbol), &cause, &[error])
                .at(places.iter().rev().map(|&place| {
                    link.location_of_symbol(place).label(format!("in {}", link.label(place.module)))
                }))
                .at([link.location_of(modules[1])])
                .symptom(format!("nvlink error : {error} '{}' in '{second}'", shorten(symbol)))
                .help(help)
                .about(symbols)
                .proved_by(
                    (clash == Clash::Definition).then(|| {
                        Experiment::new(Trial::DriverLink(images), ["Multiple definition"])
                    }),
                ),
        );
    }
    if findings.is_empty() {
        findings.extend(same_module_twice(link));
    }
    findings
}

/// Two copies of a module clash in the registration code, even if no symbol of theirs does.
fn same_module_twice(link: &DeviceLink) -> Option<Finding> {
    let second = link
        .modules
        .iter()
        .enumerate()
        .filter(|(_, module)| module.id().is_some())
        .duplicates_by(|(_, module)| module.id())
        .next()?
        .0;
    let first = link.modules.iter().position(|module| module.id() == link.modules[second].id())?;
    let cause =
        format!("{} and {} are builds of the same source", link.label(first), link.label(second));
    Some(
        super::failure(
            link,
            &link.label(second),
            &cause,
            &["redefinition of", "Multiple definition"],
        )
        .at([second, first].map(|module| link.location_of(module)))
        .symptom("link.stub: error: redefinition of 'def_module_id_str…'")
        .help("link only one of them"),
    )
}

/// A kernel or device function also has a host symbol, which clashes without any device link.
fn in_host_links(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.host_links {
        let is_new = |symbol: &str| {
            outcome
                .findings
                .iter()
                .all(|finding| finding.symbols.iter().all(|known| known != symbol))
        };
        let is_device_symbol = |symbol: &str, object: &nvscan_model::groups::Object| {
            let images = object
                .artifact
                .containers
                .iter()
                .filter_map(|container| container.smallest(|_| true)?.code());
            images
                .flat_map(|code| &code.symbols)
                .any(|found| found.is_exported() && &*found.name == symbol)
        };
        let duplicates = link
            .duplicates
            .iter()
            .filter(|(symbol, objects)| {
                objects.iter().all(|object| is_device_symbol(symbol, object))
            })
            .collect_vec();
        let Some(&&(symbol, objects)) =
            duplicates.first().filter(|_| duplicates.iter().all(|(symbol, _)| is_new(symbol)))
        else {
            continue;
        };
        let (product, [first, second]) =
            (link.command.product(), objects.map(|object| link.label(object)));
        let symbols = duplicates.iter().map(|(symbol, _)| *symbol);
        let message = format!(
            "`{product}` will not link: {first} and {second} both define {}",
            names(symbols.clone())
        );
        outcome.report(
            Finding::new(
                Level::Error,
                format!("{product} {}", identity::of_symbol(symbol)),
                message,
            )
            .at(objects.iter().rev().map(|object| {
                Location::new(&object.artifact.origin)
                    .symbol(symbol)
                    .label(format!("in {}", link.label(*object)))
            }))
            .symptom(format!("multiple definition of {}", name(symbol)))
            .help(HELP)
            .about(symbols)
            .proved_by(Experiment::replay(link.command, [as_printed(symbol)])),
        );
    }
}

fn in_pipeline(pipeline: &Pipeline) -> Option<Finding> {
    // Each module that starts rays may have launch parameters, and a pipeline, of its own.
    let is_one_pipeline = pipeline.modules.iter().filter(|module| module.starts_rays()).count() < 2;
    let clashes = |places: &Vec<(PtxModule, &DeviceSymbol)>| match places[0].1.kind {
        SymbolKind::Variable(Space::Constant) => {
            is_one_pipeline && !places.iter().map(|(_, symbol)| symbol.size).all_equal()
        }
        SymbolKind::Variable(_) => false,
        _ => places.iter().filter(|(_, symbol)| symbol.binding == Binding::Global).count() > 1,
    };
    let repeated = pipeline
        .repeated()
        .filter(clashes)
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
    let help = match symbol.name.contains("3cub") {
        true => {
            "this is CUB's kernel: remove Thrust and CUB includes from the OptiX programs, or give each module its own `-DTHRUST_CUB_WRAPPED_NAMESPACE=<name>`"
        }
        false if sizes.is_empty() => {
            "make it `static` or put it in an anonymous namespace, or define it in one module only"
        }
        false => "declare the launch parameters in one header, and compile every module again",
    };
    let for_optix = modules.clone().take(2).filter_map(PtxModule::for_optix).collect_vec();
    let texts = for_optix.iter().map(|(text, _)| text.clone()).collect();
    Some(
        Finding::new(Level::Warning, identity::of_symbol(&symbol.name), message)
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
            .proved_by(Experiment::new(Trial::Optix(for_optix), ["defined multiple times"]))
            .proved_by(
                modules
                    .take(2)
                    .all(|module| !module.code.calls_optix)
                    .then(|| Experiment::new(Trial::DriverLink(texts), ["Multiple definition"])),
            ),
    )
}

fn twice_in_module(symbols: &[&str]) -> Finding {
    Finding::new(
        Level::Error,
        identity::of_symbol(symbols[0]),
        format!("one module defines {} twice", names(symbols.iter().copied())),
    )
    .help(
        "remove or rename one definition; if the module was joined from several, link them instead",
    )
    .about(symbols.iter().copied())
}

fn in_images(context: &Context, outcome: &mut Outcome) {
    let images = context.scan.opened_images().collect_vec();
    outcome.findings.par_extend(images.into_par_iter().filter_map(
        |(artifact, container, image)| {
            let is_ptx = image.kind == ImageKind::Ptx;
            let definitions =
                image.code()?.symbols.iter().filter(|symbol| {
                    symbol.defined && (is_ptx || symbol.binding != Binding::Local)
                });
            let repeats = definitions
                .duplicates_by(|symbol| &symbol.name)
                .filter(|symbol| !is_cut(&symbol.name))
                .collect_vec();
            let first = repeats.first()?;
            Some(
                twice_in_module(&repeats.iter().map(|symbol| &*symbol.name).collect_vec())
                    .at([artifact.location_of(container, image, first).label("defined again here")])
                    .symptom(format!(
                        "Duplicate definition of {} '{}'; a PTX JIT compilation failed (218)",
                        first.noun(),
                        shorten(&first.name)
                    ))
                    .proved_by(
                        image.stored.clone().filter(|_| is_ptx).map(|text| {
                            Experiment::new(Trial::Jit(text), ["Duplicate definition"])
                        }),
                    ),
            )
        },
    ));
}

fn in_ir(context: &Context, outcome: &mut Outcome) {
    for (artifact, module) in context
        .scan
        .artifacts()
        .flat_map(|artifact| artifact.ir.iter().map(move |module| (artifact, module)))
    {
        let named = module.definitions.iter().filter(|definition| !definition.name.is_empty());
        let repeats = named
            .duplicates_by(|definition| &definition.name)
            .filter(|definition| !is_cut(&definition.name))
            .collect_vec();
        let Some(first) = repeats.first() else { continue };
        let span = module
            .stored
            .read(|text| {
                Span::of_line(&String::from_utf8_lossy(text), first.line? as usize, &first.name)
            })
            .ok()
            .flatten();
        let trial =
            Trial::Nvvm { module: module.stored.clone(), arch: None, supply_version: false };
        outcome.report(
            twice_in_module(&repeats.iter().map(|definition| &*definition.name).collect_vec())
                .at([Location {
                    span,
                    ..Location::new(&artifact.origin).label("defined again here")
                }])
                .symptom("parse invalid redefinition of function")
                .proved_by(Experiment::new(trial, ["redefinition"])),
        );
    }
}
