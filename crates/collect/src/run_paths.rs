//! Reads the libraries to which the run paths of scanned binaries lead, as the loader would.

use std::sync::Arc;

use itertools::Itertools;
use nvscan_model::{Artifact, Origin, Scan, tables};
use rustc_hash::FxHashSet;

use crate::recognise::Depth;
use crate::store::Store;

const DRIVER: &str = "libcuda.so.1";

pub fn follow(store: &mut Store, scan: &mut Scan) {
    let mut tried = FxHashSet::default();
    let mut pending =
        scan.files.iter().filter(|file| file.origin.members.is_empty()).cloned().collect_vec();
    let mut known: FxHashSet<_> = pending.iter().map(|file| file.origin.clone()).collect();
    while !pending.is_empty() {
        let candidates = pending
            .iter()
            .flat_map(|file| candidates(file))
            .filter(|candidate| tried.insert(candidate.clone()));
        let found = candidates
            .filter_map(|name| Some((name.path.canonicalize().ok()?, name)))
            .collect_vec();
        let reals = found.iter().map(|(real, _)| real.as_path());
        store.load_missing(reals.clone().map(|real| (real, Depth::ForLinking)));
        let files = reals.filter_map(|real| store.get(real));
        pending = files.filter(|file| known.insert(file.origin.clone())).cloned().collect();
        scan.outside.extend(pending.iter().map(Arc::clone));
        scan.aliases.extend(
            found
                .iter()
                .filter_map(|(real, name)| Some((name.clone(), store.get(real)?.origin.clone()))),
        );
    }
}

/// The CUDA runtime opens the driver by name, so that is looked for even where it is not linked.
fn candidates(file: &Artifact) -> impl Iterator<Item = Origin> {
    let needed = file
        .linked()
        .into_iter()
        .flat_map(|host| host.needed.iter().map(String::as_str).chain([DRIVER]));
    needed
        .filter(|name| !tables::is_system_library(name))
        .flat_map(|name| file.run_path_candidates(name))
}
