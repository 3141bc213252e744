use itertools::Itertools;
use nvscan_assume::separate_pipelines;
use nvscan_model::{Binding, Experiment, Finding, Level, Trial, Version};
use nvscan_simulate::PtxModule;
use rustc_hash::FxHashSet;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{list, names, shorten};
use crate::pipelines::{advice_for_cub, not_yet_explained};

pub static RULE: Rule = Rule {
    id: "duplicate-weak-entry",
    summary: "Two OptiX modules define the same template kernel",
    symptoms: &["Symbol '…' was defined multiple times", "OPTIX_ERROR_PIPELINE_LINK_ERROR"],
    cause: "\
With `-rdc=true`, each file that instantiates a template kernel gets a `.weak .entry` for it. CUB
instantiates `EmptyKernel<void>` in a header, so including `thrust/sort.h` is enough. CUDA's linkers merge
weak copies. The OptiX of driver 550 does not, and `optixPipelineCreate` fails with error 7251.",
    fix: "\
For CUB's kernel, give each module its own `-DCUB_WRAPPED_NAMESPACE=<name>`, or keep Thrust's algorithm
headers out of OptiX programs. `THRUST_CUB_WRAPPED_NAMESPACE` and `--optix-ir` do not compile with a
program that uses Thrust. Make a kernel of your own `static`, or put it in an anonymous namespace.",
    reports: "\
A warning among OptiX modules that have one `.target` and seem to share a pipeline; among others, a
note under an [assumption](../assumptions.md). It is an error with `--driver 550` or lower. It is a note where the driver must be 580
or later (`--driver`, or PTX 9), because that OptiX accepts the copies, and among PTX files with
no sign of OptiX. Weak kernels inside fatbins are normal, and never reported.",
    confirm: "\
OptiX builds a pipeline from the modules. On driver 580 that succeeds, and the status is
`not-reproduced`.",
    check,
};

const LAST_DRIVER_KNOWN_TO_FAIL: u32 = 550;
const FIRST_DRIVER_KNOWN_TO_PASS: u32 = 580;
/// No older driver compiles this PTX.
const PTX_OF_THAT_DRIVER: Version = Version(9, 0);

fn check(context: &Context, outcome: &mut Outcome) {
    let mut likely = FxHashSet::default();
    for pipeline in &context.groups.pipelines {
        let is_weak_entry = |places: &[(PtxModule, &nvscan_model::DeviceSymbol)]| {
            places.iter().all(|(_, symbol)| symbol.is_kernel())
                && places.iter().filter(|(_, symbol)| symbol.binding == Binding::Global).count() < 2
        };
        let repeated = not_yet_explained(pipeline, is_weak_entry, &mut likely);
        let Some(first) = repeated.first() else { continue };
        let kernel = &*first[0].1.name;
        let modules = first.iter().map(|(module, _)| module);

        let level = match context.targets.driver {
            _ if !pipeline.is_optix => Level::Note,
            Some(..=LAST_DRIVER_KNOWN_TO_FAIL) => Level::Error,
            Some(FIRST_DRIVER_KNOWN_TO_PASS..) => Level::Note,
            _ if modules.clone().any(|module| module.image.version >= PTX_OF_THAT_DRIVER) => {
                Level::Note
            }
            _ => Level::Warning,
        };
        let kernels = repeated.iter().map(|places| &*places[0].1.name);
        let labels = modules.clone().map(PtxModule::label);
        let files = match labels.clone().all_equal_value() {
            Ok(label) => format!("{} files named {label}", labels.count()),
            Err(_) => list(labels),
        };
        let message = format!(
            "{files} each define the kernel {}; in one OptiX pipeline they fail to link on driver {LAST_DRIVER_KNOWN_TO_FAIL}",
            names(kernels.clone()),
        );
        let help = advice_for_cub(kernel)
            .unwrap_or("make the kernel `static`, or put it in an anonymous namespace");
        let experiment = Experiment {
            known_to_fail: Some(format!("driver {LAST_DRIVER_KNOWN_TO_FAIL}")),
            ..Experiment::new(
                Trial::Optix(modules.take(2).filter_map(PtxModule::for_optix).collect()),
                ["defined multiple times"],
            )
        };
        outcome.report(
            Finding::new(level, nvscan_model::portable_name(kernel), message)
                .at(first
                    .iter()
                    .map(|(module, symbol)| module.location_of(symbol).label("defined here")))
                .symptom(format!(
                    "optixPipelineCreate: Symbol '{}' was defined multiple times (error 7251)",
                    shorten(kernel)
                ))
                .note(format!(
                    "the OptiX of driver {FIRST_DRIVER_KNOWN_TO_PASS} accepts weak copies"
                ))
                .help(help)
                .about(kernels)
                .assuming(separate_pipelines::for_pipeline(pipeline))
                .proved_by(experiment),
        );
    }
}
