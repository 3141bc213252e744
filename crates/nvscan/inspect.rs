//! What a scan holds, and where it runs.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use nvscan_collect::source;
use nvscan_inventory::{Inventory, KernelOrder, Template, listed_images};
use nvscan_model::ir::IrModule;
use nvscan_model::{Examined, Finding, Image, Scan, Skipped, Targets};
use nvscan_report::{Inspection, Report};

use crate::extract::extract;
use crate::{Config, promise, read};

/// What [`inspect`] does beyond its tables of images and GPUs.
#[derive(Debug, Default)]
pub struct InspectOptions {
    /// List the kernels, in this order.
    pub kernels: Option<KernelOrder>,
    /// Only those whose demangled name contains this.
    pub filter: String,
    /// Only this many templates.
    pub top: Option<usize>,
    /// Write every cubin and PTX module into this folder.
    pub extract: Option<PathBuf>,
}

/// Lists the device code of `scan`, and the GPUs and drivers that it runs on.
///
/// Fails if the images cannot be extracted.
pub fn inspect<'a>(
    scan: &'a Scan,
    options: &InspectOptions,
    config: &Config,
) -> Result<Inspection<'a>> {
    let (targets, unused) =
        promise::targets(config, &config.targets, scan, &source::repository(scan));
    let gpus = &targets.gpus;
    nvscan_collect::examine_ir(scan, config.worker.as_deref(), IrModule::has_cuda_triple);
    // This opens each image once, for all that is asked of it.
    let templates = options.kernels.map(|order| Template::all(scan, gpus, &options.filter, order));
    let listed = options.kernels.iter().flat_map(|_| listed_images(scan, gpus));
    let examined = Examined::open(scan, &targets, listed);
    let (extracted, unwritten) =
        options.extract.as_deref().map(|folder| extract(scan, folder)).transpose()?.unzip();
    let (findings, damaged) = match targets.is_deep {
        true => (damage_as_findings(scan, &targets), Vec::new()),
        false => (Vec::new(), damage(scan, &examined)),
    };
    let skipped = [unused, scan.skipped.clone(), damaged, unwritten.unwrap_or_default()];
    let mut named = scan.files.iter().filter(|file| scan.named.contains(&file.origin));
    let has_damage = !findings.is_empty() || named.any(|file| !file.damage.is_empty());
    let report = Report {
        findings,
        totals: scan.totals(),
        skipped: skipped.into_iter().flatten().sorted().dedup().collect(),
        errors: read::errors(scan, examined.problems(scan, Image::refusal)),
        configuration: config.in_force(scan, &targets),
        ..Report::default()
    };
    Ok(Inspection {
        inventory: Inventory::of(scan, &targets),
        templates,
        order: options.kernels.unwrap_or(KernelOrder::Size),
        top: options.top.unwrap_or(usize::MAX),
        extracted,
        report,
        has_damage,
    })
}

fn damage_as_findings(scan: &Scan, targets: &Targets) -> Vec<Finding> {
    let rule = Vec::from_iter(nvscan_rules::find("corrupt-artifact"));
    nvscan_rules::merge(
        nvscan_rules::check(scan, targets, &Default::default(), &rule).findings,
        scan,
    )
}

fn damage(scan: &Scan, examined: &Examined) -> Vec<Skipped> {
    let of_files = scan
        .artifacts()
        .flat_map(|artifact| artifact.damage.iter().map(|why| Skipped::new(&artifact.origin, why)));
    let all = of_files.chain(examined.problems(scan, Image::damage));
    all.map(|gap| Skipped { reason: format!("it is damaged: {}", gap.reason), ..gap }).collect()
}
