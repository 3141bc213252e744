//! What `diff` needs of its old side: taken from a build, or read from a file.

use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use nvscan_collect::source;
use nvscan_inventory::snapshot::{JudgedFor, Recorded, Snapshot, is_snapshot};
use nvscan_model::{Examined, Image, Scan, Skipped, Targets};
use nvscan_rules::Review;
use nvscan_simulate::Product;

use crate::check::predict;
use crate::{Config, baseline, promise, read};

/// The device code of a scan, as the driver is handed it. A snapshot borrows from this.
pub struct Build<'a> {
    pub(crate) scan: &'a Scan,
    products: Vec<Product<'a>>,
}

/// A snapshot, and what it does not cover.
pub struct Taken<'a> {
    /// `None` if the build could not be read in full, so that part of it would seem lost or gained.
    pub snapshot: Option<Snapshot<'a>>,
    pub skipped: Vec<Skipped>,
    pub errors: Vec<Skipped>,
}

impl<'a> Build<'a> {
    pub fn of(scan: &'a Scan) -> Self {
        Self { scan, products: Product::all(scan) }
    }

    /// Its files and kernels, without its findings.
    pub(crate) fn contents(&'a self, config: &Config) -> Snapshot<'a> {
        Snapshot::of(self.scan, &self.products, &config.targets)
    }

    /// What keeps it from being compared.
    pub(crate) fn unreadable(&self) -> Vec<Skipped> {
        let named = self.scan.named.iter().filter_map(|origin| self.scan.file_of(origin));
        let damaged = named.filter_map(|file| {
            Some(Skipped::new(&file.origin, format!("it is damaged: {}", file.damage.first()?)))
        });
        self.scan.errors.iter().cloned().chain(damaged).collect()
    }

    /// The images whose kernels are not compared.
    pub(crate) fn unopened(&self, config: &Config) -> Vec<Skipped> {
        let builds = self.products.iter().flat_map(Product::parts).flat_map(|part| part.builds());
        let examined = Examined::open(self.scan, &config.targets, builds);
        let problems =
            [Image::damage, Image::refusal].map(|problem| examined.problems(self.scan, problem));
        let reason = |gap: Skipped| Skipped {
            reason: format!("its kernels are not compared: {}", gap.reason),
            ..gap
        };
        problems.into_iter().flatten().map(reason).collect()
    }

    /// With the findings of every rule, whatever the configuration hides.
    pub fn snapshot(&'a self, config: &Config) -> Taken<'a> {
        let (scan, errors) = (self.scan, self.unreadable());
        if !errors.is_empty() {
            return Taken { snapshot: None, skipped: Vec::new(), errors };
        }
        let contents = self.contents(config);
        let judged_for = JudgedFor::of(&config.targets);
        let whole = strict(&judged_for, config);
        let (targets, _) = promise::targets(config, &whole, scan, &source::repository(scan));
        let outcome = predict(scan, config, &targets, &Review::default(), &nvscan_rules::all());
        let findings = outcome.findings.iter().map(|finding| Recorded {
            rule: finding.rule.to_owned(),
            path: baseline::path_of(finding, scan),
            fingerprint: finding.fingerprint.clone(),
            level: finding.level,
        });
        let errors = read::errors(scan, outcome.errors);
        let snapshot = Snapshot { judged_for, findings: findings.sorted().collect(), ..contents };
        let skipped = scan.skipped.iter().cloned().chain(self.unopened(config)).collect();
        Taken { snapshot: errors.is_empty().then_some(snapshot), skipped, errors }
    }
}

/// The targets for which both sides of a `diff` are judged. No assumption hides a change, and what only
/// a deeper look finds is not new.
pub(crate) fn strict(judged_for: &JudgedFor, config: &Config) -> Targets {
    let JudgedFor { gpus, driver, cuda, deep } = judged_for.clone();
    Targets { gpus, driver, cuda, is_deep: deep, is_strict: true, ..config.targets.clone() }
}

impl Taken<'static> {
    /// The snapshot in the file at `path`. `None` if that is anything else.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let read = || {
            let Some(text) = nvscan_collect::read_text_if(path, is_snapshot)? else {
                return Ok(None);
            };
            anyhow::Ok(Some(Self {
                snapshot: Some(text.parse()?),
                skipped: Vec::new(),
                errors: Vec::new(),
            }))
        };
        read().with_context(|| format!("{}: cannot be read as a snapshot", path.display()))
    }
}
