//! Decides which modules will meet libnvvm, and which libnvvm they will meet.

use std::sync::Arc;

use itertools::Itertools;
use nvscan_model::ir::{Consumer, IrModule};
use nvscan_model::tables::libnvvm::{Compiler, Generation, Refusal, describe_releases};
use nvscan_model::{Arch, Experiment, Finding, Level, Location, Origin, Toolkit, Trial, Version};
use nvscan_simulate::libnvvm::{self, Fault};

use crate::engine::{Context, Outcome};

/// A module that is meant for libnvvm.
pub struct Subject<'a> {
    pub origin: &'a Origin,
    pub module: &'a IrModule,
    /// It is merged with other modules before libnvvm sees it.
    pub is_fragment: bool,
    /// Without a known release, the newest stands in.
    release: Option<Version>,
    gpus: &'a [Arch],
    toolkit: Option<&'a Arc<Toolkit>>,
    compilers: Vec<Compiler>,
}

/// A compiler that the module will meet, and how it rejects it.
pub struct Rejection<'a> {
    subject: &'a Subject<'a>,
    fault: Fault<'a>,
    pub compiler: Compiler,
    pub refusal: Refusal,
}

/// The modules of a scan that are meant for a libnvvm which the table knows.
pub fn subjects<'a>(context: &'a Context, outcome: &mut Outcome) -> Vec<Subject<'a>> {
    let Context { scan, targets, .. } = context;
    let is_named = targets.cuda.is_some() || targets.toolkit.is_some();
    let mut subjects = Vec::new();
    for (file, artifact) in
        scan.files.iter().flat_map(|file| file.with_members().map(move |artifact| (file, artifact)))
    {
        for module in &artifact.ir {
            if module.consumer() == Consumer::Other
                || module.consumer() == Consumer::Unknown && !is_named
            {
                continue;
            }
            let origin = &artifact.origin;
            let toolkit = scan.toolkit_for(origin, targets);
            let release = targets.cuda.or_else(|| toolkit?.version);
            let compilers = compilers(module, release, &targets.gpus);
            if let (Some(release), []) = (release, &compilers[..]) {
                outcome.skip(
                    &file.origin,
                    format!("its NVVM IR is not checked: the libnvvm of CUDA {release} is unknown"),
                );
            } else {
                let is_fragment = artifact.has_ir_fragment(file);
                subjects.push(Subject {
                    origin,
                    module,
                    is_fragment,
                    release,
                    gpus: &targets.gpus,
                    toolkit,
                    compilers,
                });
            }
        }
    }
    subjects
}

/// With no GPU stated, the target is libnvvm's default, unless only Blackwell's compiler can read
/// the module.
fn compilers(module: &IrModule, release: Option<Version>, gpus: &[Arch]) -> Vec<Compiler> {
    let needs_blackwell = |syntax| {
        !libnvvm::rejecting_releases(module, Fault::Syntax(syntax), Generation::BeforeBlackwell)
            .is_empty()
    };
    let generations = match gpus {
        [] if module.syntax.iter().any(needs_blackwell) => vec![Generation::Blackwell],
        [] => vec![Generation::BeforeBlackwell],
        _ => gpus.iter().copied().map(Generation::of).sorted().dedup().collect(),
    };
    let compiler = |generation| match release {
        Some(release) => Compiler::find(release, generation),
        None => Compiler::all(generation).next_back(),
    };
    generations.into_iter().filter_map(compiler).collect()
}

impl<'a> Subject<'a> {
    /// The first compiler to reject the module for `fault`.
    pub fn rejection(&'a self, fault: Fault<'a>) -> Option<Rejection<'a>> {
        let rejection = |&compiler| {
            Some(Rejection {
                subject: self,
                fault,
                compiler,
                refusal: libnvvm::refusal(self.module, fault, compiler)?,
            })
        };
        self.compilers.iter().find_map(rejection)
    }

    /// The module, and in text the place on `line` where `part` is.
    pub fn location(&self, line: Option<u32>, part: &str) -> Location {
        Location { span: self.module.span_of(line, part), ..Location::new(self.origin) }
    }
}

impl Rejection<'_> {
    /// A finding that libnvvm rejects `what`, with a log that contains one of `evidence`.
    pub fn finding(&self, identity: &str, what: &str, evidence: &[&str]) -> Finding {
        let Subject { module, release, gpus, toolkit, .. } = *self.subject;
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
        let gpu = gpus.iter().copied().find(|&gpu| Generation::of(gpu) == generation);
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
