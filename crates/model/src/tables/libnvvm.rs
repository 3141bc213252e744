//! What each libnvvm release accepts, from `data/libnvvm.tsv`.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::{Arch, Version};

/// libnvvm holds two compilers, and the target picks one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    /// Built on LLVM 7. It serves the default target.
    BeforeBlackwell,
    /// Built on a recent LLVM, for compute_100 and later, since CUDA 12.8.
    Blackwell,
}

impl Generation {
    pub const FIRST_BLACKWELL: Arch = Arch::new(100);

    pub fn of(target: Arch) -> Self {
        if target < Self::FIRST_BLACKWELL { Self::BeforeBlackwell } else { Self::Blackwell }
    }
}

/// Which of `nvvmVerifyProgram` and `nvvmCompileProgram` reject a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Verify,
    Compile,
    Both,
}

/// One of the compilers of one libnvvm release.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Compiler {
    /// The CUDA release.
    pub release: Version,
    pub generation: Generation,
    /// It reads this major version of the IR, up to this minor one.
    pub ir_version: Version,
    /// The same for debug metadata.
    pub debug_version: Version,
    column: usize,
}

impl Compiler {
    /// Those of one generation, oldest first.
    pub fn all(generation: Generation) -> impl DoubleEndedIterator<Item = Self> {
        let compilers = TABLE.releases.iter().map(move |&release| Self { generation, ..release });
        // A release that lacks a target has the same mark in every row.
        compilers.filter(|compiler| compiler.mark("layout", "none") != Some(b'-'))
    }

    /// The one that `release` has for `generation`, or else its only one. `None` if the release
    /// was not measured.
    pub fn find(release: Version, generation: Generation) -> Option<Self> {
        Self::all(generation)
            .chain(Self::all(Generation::BeforeBlackwell))
            .find(|compiler| compiler.release == release)
    }

    /// How it rejects what the row `name` of `group` stands for, if it does.
    pub fn refusal(self, group: &str, name: &str) -> Option<Refusal> {
        match self.mark(group, name)? {
            b'V' => Some(Refusal::Verify),
            b'C' => Some(Refusal::Compile),
            b'B' => Some(Refusal::Both),
            _ => None,
        }
    }

    fn mark(self, group: &str, name: &str) -> Option<u8> {
        Some(row(group, name)?[self.generation as usize].as_bytes()[self.column])
    }
}

/// Whether that was measured.
pub fn has_row(group: &str, name: &str) -> bool {
    row(group, name).is_some()
}

fn row(group: &str, name: &str) -> Option<Marks> {
    TABLE.rows.get(group)?.get(name).copied()
}

/// Sorted releases as runs, such as `12.0 to 12.4 and 12.9 to 13.5`.
pub fn describe_releases(releases: &[Version]) -> String {
    let known = TABLE.releases.iter().map(|compiler| compiler.release).collect_vec();
    let runs = known.split(|release| !releases.contains(release)).filter_map(|run| match run {
        [] => None,
        [only] => Some(only.to_string()),
        [first, .., last] => Some(format!("{first} to {last}")),
    });
    runs.collect_vec().join(" and ")
}

/// For each generation, one mark per release.
type Marks = [&'static str; 2];

#[derive(Default)]
struct Table {
    releases: Vec<Compiler>,
    rows: FxHashMap<&'static str, FxHashMap<&'static str, Marks>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let version = |text: &str| text.parse().expect("a built-in table is well formed");
    let mut table = Table::default();
    for line in include_str!("../../data/libnvvm.tsv").lines() {
        match line.split('\t').collect_vec()[..] {
            ["release", release, ir, debug, _wheel] => table.releases.push(Compiler {
                release: version(release),
                generation: Generation::BeforeBlackwell,
                ir_version: version(ir),
                debug_version: version(debug),
                column: table.releases.len(),
            }),
            [group, name, before, blackwell] => {
                _ = table.rows.entry(group).or_default().insert(name, [before, blackwell])
            }
            _ => {}
        }
    }
    table
});
