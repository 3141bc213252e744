//! What the packages of an environment ask of one another.

use itertools::Itertools;
use nvscan_model::{Distribution, Origin, Requirement, Scan};
use rustc_hash::FxHashMap;

/// How many times extras may ask for further extras.
const MAX_EXTRA_DEPTH: usize = 4;

#[derive(Clone, Copy)]
pub struct Pin<'a> {
    pub by: &'a Distribution,
    pub requirement: &'a Requirement,
    /// A plain install brings it, or an extra that another package asks for.
    pub is_active: bool,
}

pub struct Pins<'a> {
    pub installed: Vec<&'a Distribution>,
    /// The active ones first.
    all: Vec<Pin<'a>>,
}

impl<'a> Pins<'a> {
    /// Those of the environment that holds `place`.
    pub fn around(scan: &'a Scan, place: &Origin) -> Self {
        let installed = scan.installed_with(place).collect_vec();
        let of = |by: &&'a Distribution| {
            by.requires
                .iter()
                .map(|requirement| Pin { by, requirement, is_active: !requirement.is_optional })
                .collect_vec()
        };
        let mut all = installed.iter().flat_map(of).collect_vec();
        for _ in 0..MAX_EXTRA_DEPTH {
            let mut extras = FxHashMap::<&str, Vec<&str>>::default();
            for Pin { requirement, .. } in
                all.iter().filter(|pin| pin.is_active && !pin.requirement.extras.is_empty())
            {
                extras
                    .entry(&requirement.name)
                    .or_default()
                    .extend(requirement.extras.iter().map(String::as_str));
            }
            for pin in all.iter_mut().filter(|pin| !pin.is_active) {
                pin.is_active = extras
                    .get(&*pin.by.name)
                    .is_some_and(|extras| pin.requirement.applies_with(extras));
            }
        }
        all.sort_by_key(|pin| !pin.is_active);
        Self { installed, all }
    }

    pub fn iter(&self) -> impl Iterator<Item = Pin<'a>> {
        self.all.iter().copied()
    }

    pub fn installed_for(&self, requirement: &Requirement) -> Option<&'a Distribution> {
        self.installed.iter().copied().find(|installed| installed.answers(requirement))
    }

    /// The pins that rule out `installed`. A package may have one for each platform or Python, and
    /// then all must. An extra that the user may not have asked for counts only as a floor.
    pub fn broken_by(&self, installed: &Distribution) -> Vec<Pin<'a>> {
        let own = self
            .iter()
            .filter(|pin| installed.answers(pin.requirement) && !std::ptr::eq(pin.by, installed))
            .collect_vec();
        let is_broken = |pin: &Pin| match pin.is_active {
            true => pin.requirement.excludes(&installed.version),
            false => pin.requirement.is_above(&installed.version),
        };
        let of_same = |pin: &Pin, other: &Pin| {
            std::ptr::eq(pin.by, other.by) && pin.is_active == other.is_active
        };
        let broken =
            own.iter().filter(|pin| own.iter().filter(|other| of_same(pin, other)).all(is_broken));
        broken.copied().unique_by(|pin| &pin.by.name).collect()
    }
}

impl Pin<'_> {
    /// "torch 2.8.0 needs nvidia-nccl-cu12 2.27.3".
    pub fn demand(&self) -> String {
        let versions = self.requirement.versions.iter().join(",");
        format!("{} needs {} {}", self.by, self.requirement.name, versions.trim_start_matches("=="))
            .trim_end()
            .to_owned()
    }

    /// As an installer takes it.
    pub fn specification(&self) -> String {
        format!("{}{}", self.requirement.name, self.requirement.versions.iter().join(","))
    }
}
