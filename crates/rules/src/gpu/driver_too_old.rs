use itertools::Itertools;
use nvscan_model::{
    Arch, Artifact, Experiment, Finding, Format, Level, Location, Placement, Stored, Trial, tables,
};
use nvscan_simulate::{Choice, Floor, Reason, Selector};
use nvscan_simulate::{Part, Process, Product};

use super::has_variant;
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{list, names};

pub static RULE: Rule = Rule {
    id: "driver-too-old",
    summary: "Device code or a driver call needs a newer driver than the oldest that must work",
    symptoms: &[
        "the provided PTX was compiled with an unsupported toolchain",
        "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        "CUDA driver version is insufficient for CUDA runtime version",
        "device kernel image is invalid",
    ],
    cause: "\
Machine code runs on any driver of its major CUDA version, but PTX needs a driver as new as the
toolkit that wrote it. So a GPU that is served only through PTX needs a newer driver than the rest.
zstd compression (`--compress-mode=size` or `balance`) needs driver 550, and a call into `libcuda`
needs the driver that introduced it.",
    fix: "\
Ship machine code for that GPU, build with an older toolkit, compress with `--compress-mode=speed`,
look new driver calls up with `cuGetProcAddress`, or raise the stated floor.",
    reports: "\
With `--driver`, an error if what the driver would load on a `--gpu` needs a newer one. Without
`--gpu`, only if that holds on every GPU that the driver supports. PTX is irrelevant where a cubin
matches or the host chooses kernels by architecture. A build with a sibling for an older CUDA is
healthy. So is an empty kernel beside machine code, which libraries keep to ask about the GPU.
Forward-compatibility packages are not considered.

The floors of drivers older than 580 cannot be measured here. They come from the
[PTX release notes](https://docs.nvidia.com/cuda/parallel-thread-execution/),
[minor version compatibility](https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html)
and `--compress-mode` in the [nvcc manual](https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/).",
    confirm: "The driver is given the fatbin, if this machine has such a GPU and a driver below the floor.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let Some(driver) = context.targets.driver else { return };
    outcome.findings.extend(
        context.groups.products.iter().filter_map(|product| in_product(context, product, driver)),
    );
    outcome
        .findings
        .extend(context.groups.processes.iter().filter_map(|process| in_calls(process, driver)));

    for file in
        context.scan.files.iter().filter(|file| {
            file.format == Format::Image && context.scan.named.contains(&file.origin)
        })
    {
        let too_new = file
            .images
            .iter()
            .filter_map(|image| Some((image.stored.clone()?, Selector::of(file).floor(image))))
            .find(|(_, floor)| floor.driver > driver);
        outcome
            .findings
            .extend(too_new.map(|(stored, floor)| finding(file, floor, driver, &[], Some(stored))));
    }
}

/// The part that asks most of the driver on architecture `sm`.
fn most_demanding<'a>(product: &Product<'a>, sm: u32) -> Option<(Part<'a>, Choice<'a>)> {
    product
        .choices(sm)
        .map(|(part, choice)| (*part, choice))
        .min_by_key(|(_, choice)| std::cmp::Reverse(choice.floor))
}

fn in_product(context: &Context, product: &Product, driver: u32) -> Option<Finding> {
    let named = &context.targets.gpus;
    let of_that_driver = tables::gpus()
        .iter()
        .filter(|gpu| !gpu.embedded && gpu.driver <= driver)
        .map(|gpu| Arch::new(gpu.sm));
    // A GPU newer than the driver is only ever used with the driver that introduced it.
    let works = |product: &Product, sm| {
        most_demanding(product, sm).map(|(_, choice)| {
            choice.floor.driver <= driver.max(tables::gpu(sm).map_or(0, |gpu| gpu.driver))
        })
    };
    let candidates = if named.is_empty() { of_that_driver.collect() } else { named.clone() };
    let (mut gpus, working): (Vec<_>, Vec<_>) =
        (candidates.into_iter().filter(|gpu| works(product, gpu.sm).is_some())).partition(|gpu| {
            works(product, gpu.sm) == Some(false)
                && !has_variant(context, product, |other| works(other, gpu.sm) == Some(true))
        });
    if named.is_empty() && !working.is_empty() {
        return None;
    }
    // Named GPUs must all work; with none named, one would be enough.
    let demands = gpus.iter().filter_map(|gpu| most_demanding(product, gpu.sm));
    let (lowest, highest) = demands.minmax_by_key(|(_, choice)| choice.floor).into_option()?;
    let (part, choice) = if named.is_empty() { lowest } else { highest };
    gpus.retain(|gpu| {
        most_demanding(product, gpu.sm).is_some_and(|(_, other)| other.floor == choice.floor)
    });
    let image = Some(part.container.stored.clone())
        .filter(|_| part.container.placement == Placement::WholeProgram);
    Some(
        finding(product.file, choice.floor, driver, &gpus, image).at([Location::new(
            &part.origin(),
        )]
        .into_iter()
        .filter(|_| product.parts.len() > 1)),
    )
}

fn finding(
    file: &Artifact,
    floor: Floor,
    driver: u32,
    gpus: &[Arch],
    image: Option<Stored>,
) -> Finding {
    let newest = tables::releases()
        .iter()
        .rfind(|release| release.driver.is_some_and(|needs| needs <= driver));
    let older = newest
        .map_or("an older CUDA".to_owned(), |release| format!("CUDA {} or older", release.cuda));
    let (what, symptom, help) = match floor.reason {
        Reason::Ptx(version) => (
            format!("it runs there only through PTX {version}"),
            "the provided PTX was compiled with an unsupported toolchain (222)",
            match gpus {
                [] => format!("build it with {older}"),
                _ => format!(
                    "add `{}`, or build with {older}",
                    gpus.iter().take(4).map(|gpu| gpu.gencode()).join(" ")
                ),
            },
        ),
        Reason::Relink(cuda) => (
            format!(
                "it was device-linked for other GPUs, so the driver must link its CUDA {cuda} code again"
            ),
            "no kernel image is available for execution on the device (209)",
            "repeat the `-gencode` options at the link step".to_owned(),
        ),
        Reason::Zstd => (
            "its device code is compressed with zstd".to_owned(),
            "device kernel image is invalid (200)",
            "build with `--compress-mode=speed`".to_owned(),
        ),
        Reason::MachineCode(major) => (
            format!("it was built with CUDA {major}"),
            "CUDA driver version is insufficient for CUDA runtime version (35)",
            format!("build with CUDA {}", major - 1),
        ),
    };
    let on = if gpus.is_empty() { String::new() } else { format!(" on {}", list(gpus)) };
    let message = format!(
        "`{}` needs driver {}{on}, not {driver}: {what}",
        file.origin.file_name(),
        floor.driver
    );
    let trial = image.map(|image| Trial::Load {
        image,
        gpus: gpus.to_vec(),
        driver_below: Some(floor.driver),
    });
    Finding::new(Level::Error, format!("{} {}", file.stable_name(), floor.driver), message)
        .at([Location::new(&file.origin)])
        .symptom(symptom)
        .help(format!("{help}; or state driver {} as the floor", floor.driver))
        .proved_by(
            trial.map(|trial| Experiment::new(trial, ["UNSUPPORTED_PTX_VERSION", "INVALID_IMAGE"])),
        )
}

fn in_calls(process: &Process, driver: u32) -> Option<Finding> {
    let needs = |symbol| {
        tables::release(tables::first_release_of_driver_symbol(symbol)?)?
            .driver
            .filter(|&needs| needs > driver)
    };
    let calls = process
        .host
        .requirements()
        .filter_map(|symbol| Some((needs(symbol)?, symbol)))
        .sorted()
        .rev()
        .collect_vec();
    let (&(floor, first), file) = (calls.first()?, process.root);
    let symbols = calls.iter().map(|(_, symbol)| *symbol);
    let message = format!(
        "`{}` needs driver {floor}, not {driver}: it links against {}",
        file.origin.file_name(),
        names(symbols.clone())
    );
    Some(
        Finding::new(Level::Error, format!("{} calls {floor}", file.stable_name()), message)
            .at([Location::new(&file.origin)])
            .symptom(format!("undefined symbol: {first}"))
            .help(format!("look such calls up at run time with `cuGetProcAddress` or `cudaGetDriverEntryPoint`; or state driver {floor} as the floor"))
            .about(symbols),
    )
}
