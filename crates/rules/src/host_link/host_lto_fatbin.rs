use itertools::Itertools;
use nvscan_model::groups::REGISTRATION;
use nvscan_model::{Experiment, Finding, Level, Linker, Lto, Tool};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, list};

pub static RULE: Rule = Rule {
    id: "host-lto-fatbin",
    summary: "GCC's link-time optimisation merges the fatbins of CUDA objects",
    symptoms: &["symbol `fatbinData' is already defined"],
    cause: "\
nvcc embeds each fatbin as top-level assembly with the fixed label `fatbinData`. With `-flto`, GCC
keeps that assembly as IR and later joins it with that of the other objects, where the labels
clash. A slim LTO object also has no fatbin section, so a device link finds nothing in it. pybind11
and CMake's `INTERPROCEDURAL_OPTIMIZATION` turn `-flto` on without being asked.",
    fix: "Compile CUDA sources with `-Xcompiler=-fno-lto`. Device LTO (`-dlto`) is a different thing, and safe.",
    reports: "\
An error if a link takes two or more such objects, or one with relocatable device code. A single
whole-program object links. So do fat LTO objects under `-fno-lto` or lld, which use their machine
code.",
    confirm: "The link runs again.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.host_links {
        let runs_plugin = !link.options.without_lto
            && link.options.linker != Linker::Lld
            && !matches!(link.command.invocation.tool, Tool::Clang | Tool::Linker(_));
        let objects = link
            .objects
            .iter()
            .filter(|object| runs_plugin && object.host.lto == Lto::WithFatbin)
            .collect_vec();
        let unregistered = link.undefined.iter().find(|symbol| {
            symbol.name.starts_with(REGISTRATION) && symbol.from.host.lto == Lto::WithFatbin
        });
        let (effect, symptom) = match unregistered.filter(|_| link.has_all_files()) {
            _ if objects.len() > 1 => (
                "which merges their fatbins",
                "Error: symbol `fatbinData' is already defined".to_owned(),
            ),
            Some(symbol) if runs_plugin => (
                "which hides relocatable device code from the device link",
                format!("undefined reference to `{}'", symbol.name),
            ),
            _ => continue,
        };
        let product = link.command.product();
        let message = format!(
            "`{product}` will not link: host -flto is on for {}, {effect}",
            list(objects.iter().map(|object| link.label(**object)))
        );
        let cmake = |target: &str| {
            format!(
                "add `target_compile_options({target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-lto>)`, and likewise for its libraries"
            )
        };
        outcome.report(
            Finding::new(Level::Error, product, message)
                .at(objects.iter().map(|object| {
                    link.location_of(object.input).label("CUDA code compiled with -flto")
                }))
                .symptom(symptom)
                .help(advice(
                    link.command,
                    "compile the CUDA sources again with `-Xcompiler=-fno-lto`",
                    cmake,
                ))
                .proved_by(Experiment::replay(link.command, ["fatbinData", REGISTRATION])),
        );
    }
}
