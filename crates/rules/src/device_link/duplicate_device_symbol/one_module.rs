//! Two definitions within one cubin, PTX or IR module.

use itertools::Itertools;
use nvscan_model::{
    Binding, Experiment, Finding, ImageKind, Level, Location, Trial, portable_name,
};
use rayon::prelude::*;

use crate::artifact::truncated_symbol::is_cut;
use crate::engine::{Context, Outcome};
use crate::phrases::{names, shorten};

fn twice_in_module(symbols: &[&str]) -> Finding {
    Finding::new(
        Level::Error,
        portable_name(symbols[0]),
        format!("one module defines {} twice", names(symbols.iter().copied())),
    )
    .help(
        "remove or rename one definition; if the module was joined from several, link them instead",
    )
    .about(symbols.iter().copied())
    .shared()
}

pub fn in_images(context: &Context, outcome: &mut Outcome) {
    let images = context.scan.opened_images(context.targets).collect_vec();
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

pub fn in_ir(context: &Context, outcome: &mut Outcome) {
    for (artifact, module) in context.scan.ir_modules() {
        let named = module.definitions.iter().filter(|definition| !definition.name.is_empty());
        let repeats = named
            .duplicates_by(|definition| &definition.name)
            .filter(|definition| !is_cut(&definition.name))
            .collect_vec();
        let Some(first) = repeats.first() else { continue };
        let span = module.span_of(first.line, &first.name);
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
