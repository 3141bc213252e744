//! Every kernel on every architecture, before and after.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use nvscan_model::Arch;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Regression;
use super::duplicates::{self, Duplicate};
use super::files::Paired;
use super::matching::{self, Matches, Placed};
use crate::snapshot::{Build, Snapshot, Target};

#[derive(Debug)]
pub struct KernelChanges<'a> {
    /// Distinct names, before and after.
    pub counts: [usize; 2],
    pub added: Vec<Arc<str>>,
    pub removed: Vec<Arc<str>>,
    /// The builds whose code or needs differ, by template, the worst first.
    pub changed: Vec<Pair<'a>>,
    /// The builds that are unchanged, or that only one side has.
    pub others: Vec<Pair<'a>>,
    /// The templates with builds that are there more than once, those that grew most first.
    pub duplicates: Vec<Duplicate>,
}

/// One build of a kernel. At least one side has it.
#[derive(Debug)]
pub struct Pair<'a> {
    /// These are of the new side, if that has them.
    pub package: Arc<str>,
    pub file: Arc<str>,
    pub template: Arc<str>,
    pub name: Arc<str>,
    pub old: Option<Build<'a>>,
    pub new: Option<Build<'a>>,
    pub regressions: Vec<Regression>,
}

impl<'a> KernelChanges<'a> {
    /// With the builds that run on `gpus`, or all if there are none.
    pub(super) fn of(sides: [&Snapshot<'a>; 2], files: &Paired<'_, 'a>, gpus: &[Arch]) -> Self {
        let Matches { pairs, rest } = Matches::of(files);
        let paired = |side: usize| pairs.iter().map(|pair| pair[side].name()).collect();
        let (old, new): (FxHashSet<_>, _) = rayon::join(|| paired(0), || paired(1));
        let mut counts = [old.len(), new.len()];
        // A kernel that has only gained or lost a copy is neither added nor removed.
        let [removed, added] = [0, 1].map(|side| {
            let is_matched = |it: &Placed| old.contains(&it.name()) || new.contains(&it.name());
            let alone = rest[side].iter().filter(|it| !is_matched(it));
            let names: BTreeSet<_> = alone.map(|it| it.kernel.shown(&it.template.name)).collect();
            counts[side] += names.len();
            names.into_iter().collect()
        });

        let matched = pairs.par_iter().flat_map_iter(|&pair| Pair::all_of(pair));
        let successors = &files.successors();
        let of_side = |side: usize| {
            rest[side].par_iter().flat_map_iter(move |&placed| {
                let successor = successors.get(&placed.file.place()).filter(|_| side == 0);
                let placed = Placed { file: successor.unwrap_or(&placed.file), ..placed };
                placed.kernel.builds.iter().map(move |build| Pair::alone(&placed, side, build))
            })
        };
        let all =
            matched.chain(of_side(0)).chain(of_side(1)).filter(|it| it.target().serves_any(gpus));
        let (changed, others) = all.partition(Pair::is_changed);
        Self {
            counts,
            added,
            removed,
            changed: worst_first(changed),
            others,
            duplicates: duplicates::of(sides),
        }
    }
}

impl<'a> Pair<'a> {
    fn new(placed: &Placed<'_, 'a>, old: Option<&Build<'a>>, new: Option<&Build<'a>>) -> Self {
        Self {
            package: placed.file.package.clone(),
            file: placed.file.path.clone(),
            template: placed.template.name.clone(),
            name: placed.kernel.shown(&placed.template.name),
            old: old.copied(),
            new: new.copied(),
            regressions: old.zip(new).map(|both| Regression::all(both.into())).unwrap_or_default(),
        }
    }

    fn alone(placed: &Placed<'_, 'a>, side: usize, build: &Build<'a>) -> Self {
        Self::new(placed, Some(build).filter(|_| side == 0), Some(build).filter(|_| side == 1))
    }

    fn all_of([old, new]: [Placed<'_, 'a>; 2]) -> Vec<Self> {
        let (pairs, [dropped, added]) = matching::builds([old.kernel, new.kernel]);
        let paired =
            pairs.into_iter().map(|[before, after]| Self::new(&new, Some(before), Some(after)));
        // A GPU that has lost its own build gets that of an older architecture, which may have no body.
        let of_dropped = |before: &Build<'a>| {
            let older =
                new.kernel.builds.iter().filter(|it| it.target.arch.sm <= before.target.arch.sm);
            let substitute = older.max_by_key(|it| it.target.arch);
            let is_stub = |it: &&Build| {
                it.costs.is_stub && !before.costs.is_stub && it.target != before.target
            };
            let is_served = |it: &&Build| {
                it.site.is_some_and(|site| site.part.choose(before.target.arch.sm).is_some())
            };
            Self::new(&new, Some(before), substitute.filter(is_stub).filter(is_served))
        };
        let added = added.into_iter().map(|build| Self::alone(&new, 1, build));
        paired.chain(dropped.into_iter().map(of_dropped)).chain(added).collect()
    }

    pub fn both(&self) -> Option<[&Build<'a>; 2]> {
        Some([self.old.as_ref()?, self.new.as_ref()?])
    }

    /// The new build, or else the old.
    pub fn latest(&self) -> &Build<'a> {
        self.new.as_ref().or(self.old.as_ref()).expect("one side has it")
    }

    /// That of the new build, unless that only stands in for a newer architecture.
    pub fn target(&self) -> Target {
        let latest = self.latest().target;
        self.old.map(|old| old.target).filter(|old| old.arch.sm > latest.arch.sm).unwrap_or(latest)
    }

    pub fn is_changed(&self) -> bool {
        self.both().is_some_and(|[old, new]| !old.is_same_as(new))
    }

    /// Lower is worse.
    fn rank(&self) -> impl Ord + use<> {
        let growth = |measure: fn(&Build) -> u64| {
            self.both().map_or(0, |[old, new]| i128::from(measure(new)) - i128::from(measure(old)))
        };
        let local = growth(|it| {
            u64::from(it.costs.spilled_bytes().unwrap_or(0))
                + u64::from(it.costs.stack_bytes().unwrap_or(0))
        });
        let registers = growth(|it| it.costs.resources.registers.unwrap_or(0).into());
        let worst = self.regressions.first().copied();
        (worst.is_none(), worst, Reverse((local, registers, growth(|it| it.bytes))))
    }
}

fn worst_first(mut pairs: Vec<Pair>) -> Vec<Pair> {
    pairs.par_sort_by_cached_key(|it| (it.rank(), it.name.clone(), it.target(), it.file.clone()));
    let mut order = FxHashMap::default();
    for (index, pair) in pairs.iter().enumerate() {
        order.entry(pair.template.clone()).or_insert(index);
    }
    pairs.sort_by_cached_key(|pair| order[&pair.template]);
    pairs
}
