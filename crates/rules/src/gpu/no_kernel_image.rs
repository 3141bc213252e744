use itertools::Itertools;
use nvscan_model::{Arch, Experiment, Finding, Format, Level, Location, Placement, Trial};
use nvscan_simulate::{Part, Product, Support};

use super::{built_for, has_variant};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{list, names};

pub static RULE: Rule = Rule {
    id: "no-kernel-image",
    summary: "A GPU that must work has nothing to run",
    symptoms: &[
        "no kernel image is available for execution on the device",
        "CUDA_ERROR_NO_BINARY_FOR_GPU",
        "cudaErrorNoKernelImageForDevice",
        "is not compatible with the current PyTorch installation",
    ],
    cause: "\
Machine code runs only on GPUs of its own major version, from its minor version up; `a` targets run
on one GPU alone. PTX covers later GPUs, but not earlier ones. Each source file has its own fatbin,
so one file can lack what the rest have. The usual causes are CMake's default architecture,
`native` in a release build, and a per-file filter. A launch that is not checked fails silently.",
    fix: "Add the architecture, or PTX for an older one, to every file.",
    reports: "\
With `--gpu`, an error if a program or library has nothing for one of those GPUs, and a warning if
only some of its files do. Kernels that are narrow on purpose are healthy: those with only `a` or
`f` targets beside general ones, those named after their architecture, those of a library whose
files cover three or more different sets of GPUs, and a build that has a sibling for another CUDA
version or architecture. A library with only `a` or `f` targets,
in a package whose other libraries serve the GPU, is a note.

Without `--gpu`, a note where one file of a library covers fewer GPUs than most.

Fatbins without kernels do not count, nor does device code that a program keeps as data and picks
from itself. Tegra GPUs count only their own machine code.",
    confirm: "The driver is given the fatbin, if this machine's GPU is one of those named.",
    check,
};

const SYMPTOM: &str = "no kernel image is available for execution on the device (209)";

fn check(context: &Context, outcome: &mut Outcome) {
    for product in &context.groups.products {
        match context.targets.gpus.as_slice() {
            [] => outcome.findings.extend(uneven(product)),
            gpus => outcome.findings.extend(
                [Support::Unsupported, Support::Partial]
                    .into_iter()
                    .filter_map(|support| lacking(context, product, gpus, support)),
            ),
        }
    }
    named_images(context, outcome);
}

fn help(context: &Context, file: &nvscan_model::Artifact, gpus: &[Arch]) -> String {
    match context.scan.tree_of(&file.origin) {
        Some(_) => format!(
            "add {} to `CMAKE_CUDA_ARCHITECTURES`",
            gpus.iter().map(|gpu| gpu.number()).join(";")
        ),
        None => format!(
            "build with `{}`, or with PTX for an older architecture",
            gpus.iter().map(|gpu| gpu.gencode()).join(" ")
        ),
    }
}

/// The finding for those of `gpus` on which `product` has that `support`.
fn lacking(
    context: &Context,
    product: &Product,
    gpus: &[Arch],
    support: Support,
) -> Option<Finding> {
    let is_lacking = |gpu: &Arch| {
        product.support(gpu.sm).0 == support
            && !has_variant(context, product, |other| other.support(gpu.sm).0 > support)
    };
    let gpus = gpus.iter().copied().filter(is_lacking).collect_vec();
    let parts = product
        .parts
        .iter()
        .filter(|part| gpus.iter().any(|gpu| part.choose(gpu.sm).is_none()))
        .collect_vec();
    let (first, name) = (*parts.first()?, product.file.origin.file_name());

    let neighbours = || context.groups.products.iter().filter(|other| other.unit == product.unit);
    let is_served_beside = gpus
        .iter()
        .all(|gpu| neighbours().any(|other| other.support(gpu.sm).0 > Support::Unsupported));
    let (level, message) = match support {
        Support::Unsupported => (
            if product.is_specialised() && is_served_beside { Level::Note } else { Level::Error },
            format!(
                "`{name}` cannot run on {}: it has only {}",
                list(&gpus),
                built_for(parts.iter().copied())
            ),
        ),
        _ => (
            Level::Warning,
            format!(
                "some kernels of `{name}` cannot run on {}: {} of its {} fatbins have only {}",
                list(&gpus),
                parts.len(),
                product.parts.len(),
                built_for(parts.iter().copied())
            ),
        ),
    };
    let failing = gpus.iter().copied().filter(|gpu| first.choose(gpu.sm).is_none()).collect();
    let trial =
        Trial::Load { image: first.container.stored.clone(), gpus: failing, driver_below: None };
    Some(
        // Losing a further GPU is a new finding, so the GPUs that the user asked for are part of it.
        described(
            Finding::new(
                level,
                format!("{} {}", product.file.stable_name(), gpus.iter().join(" ")),
                message,
            ),
            product,
            &parts,
        )
        .help(help(context, product.file, &gpus))
        .proved_by(
            (first.container.placement == Placement::WholeProgram)
                .then(|| Experiment::new(trial, ["NO_BINARY_FOR_GPU"])),
        ),
    )
}

/// Adds where `parts` are, and which kernels they hold if the rest of `product` differs.
fn described(finding: Finding, product: &Product, parts: &[&Part]) -> Finding {
    if parts.len() == product.parts.len() {
        return finding.at([Location::new(&product.file.origin)]).symptom(SYMPTOM);
    }
    let code = parts[0].container.smallest(|_| true).and_then(|image| image.code());
    let kernels =
        code.into_iter().flat_map(|code| code.kernels()).map(|kernel| &*kernel.name).collect_vec();
    let mut locations = parts.iter().map(|part| Location::new(&part.origin())).collect_vec();
    locations[0].symbol = kernels.first().map(|kernel| (*kernel).to_owned());
    finding
        .at(locations)
        .symptom(SYMPTOM)
        .note(
            (!kernels.is_empty())
                .then(|| format!("the first holds {}", names(kernels.iter().copied()))),
        )
        .about(kernels)
}

fn uneven(product: &Product) -> Option<Finding> {
    let kinds = product.parts.iter().into_group_map_by(|part| part.built_for());
    let counts =
        kinds.values().map(|parts| (parts[0].coverage(), parts.len())).into_grouping_map().sum();
    let (usual, _) =
        counts.iter().max_by_key(|(coverage, count)| (**count, coverage.len(), *coverage))?;
    let gpus = usual
        .iter()
        .filter(|&&sm| product.support(sm).0 == Support::Partial)
        .map(|&sm| Arch::new(sm))
        .collect_vec();
    let parts = product
        .parts
        .iter()
        .filter(|part| gpus.iter().any(|gpu| part.choose(gpu.sm).is_none()))
        .collect_vec();
    parts.first()?;
    let message = format!(
        "{} of the {} fatbins in `{}` cannot run on {}, as the rest can: they have only {}",
        parts.len(),
        product.parts.len(),
        product.file.origin.file_name(),
        list(&gpus),
        built_for(parts.iter().copied()),
    );
    Some(
        described(Finding::new(Level::Note, product.file.stable_name(), message), product, &parts)
            .help("build every file for the same architectures, unless the host avoids these kernels on those GPUs"),
    )
}

/// In a tree, loose cubins and PTX are a program's to pick from. One that the user names is meant.
fn named_images(context: &Context, outcome: &mut Outcome) {
    let files =
        context.scan.files.iter().filter(|file| {
            file.format == Format::Image && context.scan.named.contains(&file.origin)
        });
    for (file, image) in files
        .flat_map(|file| file.images.iter().map(move |image| (file, image)))
        .filter(|(_, image)| image.is_readable())
    {
        let gpus =
            context.targets.gpus.iter().copied().filter(|gpu| !image.serves(gpu.sm)).collect_vec();
        let Some(stored) = image.stored.clone().filter(|_| !gpus.is_empty()) else { continue };
        let message = format!(
            "`{}` cannot run on {}: it is {} for {}",
            file.origin.file_name(),
            list(&gpus),
            image.kind,
            image.arch
        );
        outcome.report(
            Finding::new(
                Level::Error,
                format!("{} {}", file.stable_name(), gpus.iter().join(" ")),
                message,
            )
            .at([Location::new(&file.origin)])
            .symptom(SYMPTOM)
            .help(help(context, file, &gpus))
            .proved_by(Experiment::new(
                Trial::Load { image: stored, gpus, driver_below: None },
                ["NO_BINARY_FOR_GPU", "higher than default SM"],
            )),
        );
    }
}
