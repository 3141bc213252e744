//! Which files of one side are which of the other.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::take_alike;
use crate::snapshot::{File, Snapshot};

/// The builds of one file on each side.
pub type Files<'s, 'a> = [Vec<&'s File<'a>>; 2];

pub struct Paired<'s, 'a> {
    pub pairs: Vec<Files<'s, 'a>>,
    /// What only one side has. These may have been renamed, split or merged.
    pub rest: Files<'s, 'a>,
}

impl<'s, 'a> Paired<'s, 'a> {
    /// What each old file has become, by its [place](File::place).
    pub fn successors(&self) -> FxHashMap<(&'s str, &'s str), &'s File<'a>> {
        let each = self.pairs.iter().filter_map(|[old, new]| Some((old, *new.last()?)));
        each.flat_map(|(old, new)| old.iter().map(move |file| (file.place(), new))).collect()
    }
}

pub fn pair<'s, 'a>(sides: [&'s Snapshot<'a>; 2]) -> Paired<'s, 'a> {
    let mut rest = sides.map(|side| side.files.iter().collect_vec());
    let mut pairs = take_alike(&mut rest, |&file| Some(file.place()));
    pairs.extend(take_alike(&mut rest, |&file| Some(&file.path)));
    pairs.extend(take_alike(&mut rest, |&file| Some(without_versions(file))));
    // Two files that are compared as such are one file, whatever their names.
    if sides.iter().all(|side| side.files.len() == 1) {
        pairs.extend(take_alike(&mut rest, |_| Some(())));
    }
    Paired { pairs, rest }
}

/// Its folders without the release of a wheel; and the name of a binary without versions and tags, and
/// without the hash that auditwheel adds.
fn without_versions<'s>(file: &'s File) -> Vec<&'s str> {
    let mut steps = file.path.split('/').collect_vec();
    for step in steps.iter_mut().filter(|it| it.ends_with(".dist-info") || it.ends_with(".data")) {
        *step = step.split('-').next().unwrap_or_default();
    }
    let is_binary = !file.sections.is_empty() || !file.images.is_empty();
    if let Some(name) = steps.last_mut().filter(|_| is_binary) {
        let stem = name.split('.').next().unwrap_or_default();
        let is_hash = |text: &str| text.len() == 8 && text.chars().all(|c| c.is_ascii_hexdigit());
        *name = stem.rsplit_once('-').filter(|it| is_hash(it.1)).map_or(stem, |it| it.0);
    }
    steps
}

/// The paths of the new side, or else of the old.
pub fn name(files: &Files) -> String {
    let side = if files[1].is_empty() { &files[0] } else { &files[1] };
    side.iter().map(|file| &file.path).unique().join(", ")
}
