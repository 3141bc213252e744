//! Decides which modules will meet libnvvm, and which libnvvm they will meet.

use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;
use nvscan_assume::{Guess, blackwell_target, llvm_back_end, merged_later};
use nvscan_model::ir::{Consumer, IrModule};
use nvscan_model::tables::libnvvm::{Compiler, Generation, Refusal, describe_releases};
use nvscan_model::{Arch, Experiment, Finding, Level, Location, Origin, Toolkit, Trial, Version};
use nvscan_simulate::libnvvm::{self, Fault};

use crate::engine::{Context, Outcome};

/// A module that is meant for libnvvm.
pub struct Subject<'a> {
    pub origin: &'a Origin,
    pub module: &'a IrModule,
    /// Suggests that it is merged with other modules before libnvvm sees it.
    pub as_fragment: Guess,
    /// Suggests that libnvvm never sees it.
    as_foreign: Guess,
    /// Whether the releases are known. If not, the newest stands in.
    knows_release: bool,
    gpus: &'a [Arch],
    toolkit: Option<&'a Arc<Toolkit>>,
    /// Each with what suggests that the module never meets it.
    compilers: Vec<(Compiler, Guess)>,
}

/// A compiler that the module will meet, and how it rejects it.
pub struct Rejection<'a> {
    subject: &'a Subject<'a>,
    fault: Fault<'a>,
    pub compiler: Compiler,
    pub refusal: Refusal,
    /// Suggests that the module never meets this compiler.
    pub assumption: Guess,
}

/// The modules of a scan that may be meant for a libnvvm which the table knows.
pub fn subjects<'a>(context: &Context<'a>, outcome: &mut Outcome) -> Vec<Subject<'a>> {
    let &Context { scan, targets, .. } = context;
    let mut subjects = Vec::new();
    for file in scan.own_files() {
        let modules = file
            .with_members()
            .flat_map(|artifact| artifact.ir.iter().map(move |module| (artifact, module)));
        for (artifact, module) in modules.filter(|(_, module)| module.consumer() != Consumer::Other)
        {
            let toolkit = scan.toolkit_for(&file.origin, targets);
            let releases = match (targets.cuda, toolkit.and_then(|toolkit| toolkit.version)) {
                (Some(oldest), _) => Some(oldest..=Version(oldest.0, u32::MAX)),
                (None, exact) => exact.map(|release| release..=release),
            };
            let gpus = targets.gpus_of(&file.origin);
            let compilers = compilers(module, releases.clone(), gpus);
            if let Some(oldest) = releases.as_ref().map(|releases| *releases.start())
                && Compiler::find(oldest, Generation::BeforeBlackwell).is_none()
            {
                let reason = format!(
                    "its NVVM IR is not checked for CUDA {oldest}, whose libnvvm is unknown"
                );
                outcome.skip(&file.origin, reason);
            }
            subjects.extend((!compilers.is_empty()).then(|| Subject {
                origin: &artifact.origin,
                module,
                as_fragment: merged_later::for_ir(file, artifact),
                as_foreign: llvm_back_end::for_module(module, targets),
                knows_release: releases.is_some(),
                gpus,
                toolkit,
                compilers,
            }));
        }
    }
    subjects
}

/// The likeliest first. With no GPU stated, the target is libnvvm's default.
fn compilers(
    module: &IrModule,
    releases: Option<RangeInclusive<Version>>,
    gpus: &[Arch],
) -> Vec<(Compiler, Guess)> {
    let generations = match (gpus, blackwell_target::for_module(module, gpus)) {
        ([], None) => vec![(Generation::BeforeBlackwell, None)],
        ([], guess) => vec![(Generation::Blackwell, None), (Generation::BeforeBlackwell, guess)],
        _ => gpus.iter().map(|&gpu| (Generation::of(gpu), None)).sorted().dedup().collect(),
    };
    let measured = Compiler::all(Generation::BeforeBlackwell).map(|compiler| compiler.release);
    let releases = match releases {
        Some(wanted) => measured.filter(|release| wanted.contains(release)).collect_vec(),
        None => measured.tail(1).collect(),
    };
    let pairs = generations.into_iter().cartesian_product(releases);
    pairs
        .filter_map(|((generation, guess), release)| {
            Some((Compiler::find(release, generation)?, guess))
        })
        .collect()
}

impl<'a> Subject<'a> {
    /// The first compiler to reject the module for `fault`.
    pub fn rejection(&'a self, fault: Fault<'a>) -> Option<Rejection<'a>> {
        self.compilers.iter().find_map(|&(compiler, assumption)| {
            let refusal = libnvvm::refusal(self.module, fault, compiler)?;
            Some(Rejection { subject: self, fault, compiler, refusal, assumption })
        })
    }

    /// The module, and in text the place on `line` where `part` is.
    pub fn location(&self, line: Option<u32>, part: &str) -> Location {
        Location { span: self.module.span_of(line, part), ..Location::new(self.origin) }
    }
}

impl Rejection<'_> {
    /// A finding that libnvvm rejects `what`, with a log that contains one of `evidence`.
    pub fn finding(&self, identity: &str, what: &str, evidence: &[&str]) -> Finding {
        let Subject { module, knows_release, gpus, toolkit, as_foreign, .. } = *self.subject;
        let release = knows_release.then_some(self.compiler.release);
        let generation = self.compiler.generation;
        let rejecting = libnvvm::rejecting_releases(module, self.fault, generation);
        let accepting = Compiler::all(generation)
            .map(|compiler| compiler.release)
            .filter(|release| !rejecting.contains(release))
            .collect_vec();

        let (level, who) = match release {
            Some(release) => (Level::Error, format!("libnvvm {release}")),
            None if accepting.is_empty() => (
                if gpus.is_empty() { Level::Warning } else { Level::Error },
                "every libnvvm".to_owned(),
            ),
            None => (Level::Warning, format!("libnvvm {}", describe_releases(&rejecting))),
        };
        let gpu = gpus
            .iter()
            .copied()
            .find(|&gpu| gpu != Arch::FUTURE && Generation::of(gpu) == generation);
        let arch =
            gpu.or((generation == Generation::Blackwell).then_some(Generation::FIRST_BLACKWELL));
        let supply_version =
            module.nvvmir_version.is_none() && !matches!(self.fault, Fault::IrVersion);
        let experiment = Experiment {
            known_to_fail: Some(format!("CUDA {}", describe_releases(&rejecting))),
            toolkit: toolkit.cloned(),
            ..Experiment::new(
                Trial::Nvvm { module: module.stored.clone(), arch, supply_version },
                evidence.iter().copied(),
            )
        };
        let verb = if release.is_none() && !accepting.is_empty() && rejecting.len() > 1 {
            "reject"
        } else {
            "rejects"
        };
        Finding::new(level, identity, format!("{who} {verb} {what}{}", self.target()))
            .note((self.refusal == Refusal::Verify).then(|| {
                "`nvvmVerifyProgram` rejects it; a compiler that skips that call gets further"
                    .to_owned()
            }))
            .note(
                (!accepting.is_empty())
                    .then(|| format!("CUDA {} let it pass", describe_releases(&accepting))),
            )
            .proved_by(experiment)
            .assuming(as_foreign.into_iter().chain(self.assumption))
            .shared()
    }

    /// The targets that are affected, where the release's other targets are not.
    fn target(&self) -> &'static str {
        let Compiler { release, generation, .. } = self.compiler;
        let (other, words) = match generation {
            Generation::BeforeBlackwell => {
                (Generation::Blackwell, " for targets before compute_100")
            }
            Generation::Blackwell => (Generation::BeforeBlackwell, " for compute_100 and later"),
        };
        let other_accepts = Compiler::find(release, other).is_some_and(|other| {
            libnvvm::refusal(self.subject.module, self.fault, other).is_none()
        });
        if other_accepts { words } else { "" }
    }
}
