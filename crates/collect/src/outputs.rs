//! Adds to a scan what the commands of a named log or build file have built.

use std::path::Path;

use itertools::Itertools;
use nvscan_model::{Excerpt, Origin, Scan};
use rustc_hash::FxHashSet;

use crate::recognise::Depth;
use crate::store::Store;

pub fn add(store: &mut Store, scan: &mut Scan) {
    let named: FxHashSet<_> = scan.named.iter().collect();
    let is_named = |excerpt: &Excerpt| {
        named.contains(&Origin::file(store.paths.shown_loosely(&excerpt.origin.path)))
    };
    let links = scan.commands.iter().filter(|command| is_named(&command.excerpts[0]));
    let compiles = scan.compiles.iter().filter(|compile| is_named(&compile.excerpt));
    let outputs =
        links.map(|link| &*link.output.path).chain(compiles.map(|compile| &*compile.object));
    let built = outputs.filter_map(|path| path.canonicalize().ok());
    let built = built.filter(|real| !store.paths.is_scanned(real)).unique().collect_vec();
    store.load_missing(built.iter().map(|real| (Path::new(real), Depth::Everything)));
    scan.files.extend(built.iter().filter_map(|real| store.get(real).cloned()));
}
