//! The floor that cubins and PTX set.

use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_assume::{Demand, Excuse, Guess};
use nvscan_model::{Arch, Experiment, Finding, Location, Trial, tables};
use nvscan_simulate::{Product, Reason};

use super::{Need, above_floor, release_for};
use crate::engine::Context;
use crate::gpu::{advice, joining_its_like, level_for, subject};
use crate::phrases::list;

/// One finding for what nothing excuses, and one for each assumption.
pub fn findings<'a>(context: &Context<'a>, product: &'a Product<'a>) -> Vec<Need<'a>> {
    let Some(driver) = context.targets.driver_of(&product.file.origin) else { return Vec::new() };
    let promised = context.targets.gpus_of(&product.file.origin);
    let gpus = if promised.is_empty() { served_with(product, driver) } else { promised.to_vec() };
    let mut by_excuse = BTreeMap::<Guess, Vec<(Arch, Demand)>>::new();
    for &gpu in &gpus {
        let demands = too_new(context, product, gpu, driver);
        if demands.is_empty() {
            continue;
        }
        let works = |other: &'a Product<'a>| {
            other.serves(gpu.sm) && too_new(context, other, gpu, driver).is_empty()
        };
        let excuse = context.guesses.excuse(product, gpu, works);
        for demand in demands.into_iter().filter(|_| excuse != Excuse::Declared) {
            by_excuse
                .entry(demand.assumption.or(excuse.assumption()))
                .or_default()
                .push((gpu, demand));
        }
    }

    let finding = |(assumption, mut demands): (Guess, Vec<(Arch, Demand<'a>)>)| {
        let batches = demands
            .iter()
            .map(|(_, demand)| demand.batch)
            .unique_by(|batch| std::ptr::from_ref(*batch));
        let (too_new, all) =
            (batches.map(|batch| batch.parts.len()).sum::<usize>(), product.parts().count());
        // On each GPU, the most demanding counts.
        demands.sort_by_key(|(gpu, demand)| (*gpu, std::cmp::Reverse(demand.choice.floor)));
        demands.dedup_by_key(|(gpu, _)| *gpu);
        let floors = demands.iter().map(|(_, demand)| demand.choice.floor);
        // Promised GPUs must all work; with none promised, one would be enough.
        let floor = match promised {
            [] if demands.len() < gpus.len() => return None,
            [] => floors.min()?,
            _ => floors.max()?,
        };
        demands.retain(|(_, demand)| demand.choice.floor == floor);
        let mut finding = describe(context, product, &demands, driver).assuming(assumption);
        finding
            .message
            .extend((too_new < all).then(|| format!(" ({too_new} of its {all} fatbins)")));
        finding.identity.extend(assumption.iter().flat_map(|assumption| [" ", assumption.id]));
        Some(Need { file: product.file, floor: floor.driver, promised: driver, finding })
    };
    by_excuse.into_iter().filter_map(finding).collect()
}

/// The GPUs of `driver` on which `product` has something to run; failing those, later ones.
fn served_with(product: &Product, driver: u32) -> Vec<Arch> {
    let served = tables::desktop_gpus().filter(|gpu| product.serves(gpu.sm));
    let (own, later): (Vec<_>, Vec<_>) = served.partition(|gpu| gpu.driver <= driver);
    (if own.is_empty() { later } else { own }).into_iter().map(|gpu| Arch::new(gpu.sm)).collect()
}

/// A GPU that is newer than `driver` is only ever used with the driver that introduced it.
fn too_new<'a>(
    context: &Context<'a>,
    product: &'a Product<'a>,
    gpu: Arch,
    driver: u32,
) -> Vec<Demand<'a>> {
    let Some(known) = tables::gpu(gpu.sm) else { return Vec::new() };
    context.guesses.demands(product, gpu, |choice| choice.floor.driver > driver.max(known.driver))
}

/// `demands` have one floor.
fn describe<'a>(
    context: &Context<'a>,
    product: &Product<'a>,
    demands: &[(Arch, Demand)],
    driver: u32,
) -> Finding {
    let Demand { batch, choice, .. } = demands[0].1;
    let (file, floor) = (product.file, choice.floor);
    let gpus = demands.iter().map(|(gpu, _)| *gpu).collect_vec();
    let (what, rebuild) = match floor.reason {
        Reason::Ptx(version) => {
            let older = format!("build with {}", release_for(driver));
            let rebuild = match batch.parts[0].container {
                container @ Some(_) => {
                    let maker = advice::maker(context, file, container);
                    let (adding, _) =
                        advice::adding(context.scan, file, maker, &gpus, batch.targets());
                    format!("{adding}, or {older}")
                }
                None => older,
            };
            (format!("it runs there only through PTX {version}"), rebuild)
        }
        Reason::Relink(cuda) => (
            format!(
                "it was device-linked for other GPUs, so the driver must link its CUDA {cuda} code again"
            ),
            "repeat the `-gencode` options at the link step".to_owned(),
        ),
        Reason::Parameters => (
            "a kernel has over 4 KiB of parameters".to_owned(),
            "pass the large ones through device memory".to_owned(),
        ),
        Reason::Zstd => (
            "its device code is compressed with zstd".to_owned(),
            "build with `--compress-mode=speed`".to_owned(),
        ),
        Reason::MachineCode(major) | Reason::Runtime(major) => {
            (format!("it was built with CUDA {major}"), format!("build with CUDA {}", major - 1))
        }
    };
    let message = format!(
        "{} needs driver {} on {}, not {driver}: {what}",
        subject(product),
        floor.driver,
        list(&gpus)
    );
    let help = advice::for_builder(context.scan, file, &rebuild, &format!("for driver {driver}"));

    let part = batch.parts.iter().find(|part| part.has_kernels()).unwrap_or(&batch.parts[0]);
    let trial = part.loadable().map(|image| Trial::Load {
        image,
        gpus: gpus.clone(),
        driver_below: Some(floor.driver),
    });
    let finding = above_floor(level_for(context, product), file, floor, message)
        .at((product.parts().count() > 1).then(|| Location::new(&part.origin())))
        .on(&gpus)
        .help(format!("{help}; or state driver {} as the floor", floor.driver))
        .proved_by(
            trial.map(|trial| Experiment::new(trial, ["UNSUPPORTED_PTX_VERSION", "INVALID_IMAGE"])),
        );
    joining_its_like(context, product, finding, (floor, gpus))
}
