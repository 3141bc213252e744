//! Will an environment run on this machine?

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use nvscan_inventory::LoadedLibrary;
use nvscan_model::{Arch, Origin, Scan, Skipped};
use nvscan_report::{Diagnosis, Report};

use crate::{Config, check, read};

const DRIVER_TIME_LIMIT: Duration = Duration::from_secs(30);

/// The active venv, or else the active conda environment.
pub fn active_environment() -> Option<PathBuf> {
    ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .iter()
        .filter_map(std::env::var_os)
        .find(|path| !path.is_empty())
        .map(Into::into)
}

/// Checks `environment` against this machine's GPUs, driver and libraries. The first two become
/// the targets of `config`, unless it has its own. Nothing of the environment is run or loaded.
///
/// Fails as [`check`] does, and if no worker is set.
pub fn doctor(environment: Option<&Path>, config: &mut Config) -> Result<Diagnosis> {
    let roots = Vec::from_iter(environment.map(Path::to_owned));
    let worker = config.worker.as_deref().context("no worker program is set to ask the driver")?;
    let options = nvscan_confirm::Options {
        targets: &config.targets,
        scanned: &roots,
        worker,
        time_limit: DRIVER_TIME_LIMIT,
    };
    let (driver, scan) = std::thread::scope(|scope| {
        let driver = scope.spawn(|| nvscan_confirm::driver(&options));
        let scan = if roots.is_empty() { Scan::default() } else { read::libraries(&roots, config) };
        (driver.join().unwrap_or_else(|_| Err("it could not be asked".to_owned())), scan)
    });
    if let Ok(driver) = &driver {
        let targets = &mut config.targets;
        targets.driver = targets.driver.or(driver.branch);
        if targets.gpus.is_empty() {
            targets.gpus =
                driver.gpus.iter().map(|gpu| Arch::new(gpu.sm)).sorted().dedup().collect();
        }
    }
    let (report, libraries) = rayon::join(
        || if roots.is_empty() { Ok(Report::default()) } else { check(&scan, config) },
        || LoadedLibrary::all(&scan),
    );
    let mut report = report?;
    // The user has promised nothing, so nothing is owed.
    report.skipped.retain(|gap| !["--gpu", "--driver"].contains(&gap.origin.file_name()));
    if let Some(root) = environment.filter(|it| it.is_dir() && scan.environments.is_empty()) {
        let reason =
            "it is not a Python or conda environment, so only its shared libraries are checked";
        report.skipped.push(Skipped::new(&Origin::file(root), reason));
    }
    Ok(Diagnosis { environment: roots.into_iter().next(), driver, libraries, report })
}
