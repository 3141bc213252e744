//! Which kernels of which file lost a GPU, or need a newer driver there. No assumption is made.

use std::collections::BTreeSet;

use itertools::Itertools;
use nvscan_model::{Arch, Scan, portable_name, tables};
use nvscan_simulate::Role;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Support;
use crate::support::{Matrix, Row};

/// What got worse for one file on one GPU. Each pair is the old value and the new.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct FileChange {
    /// Its path within the new package or folder.
    pub file: String,
    pub support: [Support; 2],
    pub driver: [Option<u32>; 2],
    /// The kernels that ran there, and no longer do.
    pub kernels_lost: Vec<String>,
    /// The kernels that need a newer driver there than they did.
    pub kernels_raised: Vec<String>,
    pub lost: bool,
    pub floor_raised: bool,
}

/// The builds of one file on one side; or all the files that only that side has.
struct Side<'m, 'a> {
    rows: Vec<&'m Row<'a>>,
    /// For each kernel, the row and the batch of every copy.
    kernels: FxHashMap<String, Vec<(usize, usize)>>,
}

/// How the copies of one kernel fare on a GPU.
struct Fate {
    running: usize,
    failing: usize,
    /// The oldest and the newest driver that a running copy needs.
    drivers: Option<(u32, u32)>,
}

/// The changes for the worse on each GPU of the matrices.
pub fn between(scans: [&Scan; 2], matrices: [&Matrix; 2]) -> Vec<Vec<FileChange>> {
    let of_pair = |(file, rows): (String, [Vec<&Row>; 2])| {
        let [old, new] = rows.map(Side::of);
        let gpus = matrices[1].gpus.iter().enumerate();
        gpus.map(|(column, &gpu)| FileChange::of(&file, [&old, &new], column, gpu)).collect_vec()
    };
    let by_file: Vec<_> = pairs(scans, matrices).into_par_iter().map(of_pair).collect();
    let mut by_gpu = matrices[1].gpus.iter().map(|_| Vec::new()).collect_vec();
    for changes in by_file {
        by_gpu.iter_mut().zip(changes).for_each(|(list, change)| list.extend(change));
    }
    by_gpu
}

/// Files are matched by their paths, without the versions and tags in their names. Those that are
/// left on each side may have been renamed, split or merged, and are compared as one.
fn pairs<'m, 'a>(
    scans: [&Scan; 2],
    matrices: [&'m Matrix<'a>; 2],
) -> Vec<(String, [Vec<&'m Row<'a>>; 2])> {
    let key = |scan: &Scan, row: &Row| {
        let file = row.product.file;
        let path = scan.portable_path(&file.origin);
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        (folder.to_owned(), file.stable_name().to_owned(), row.product.role == Role::Embedded)
    };
    let [mut old, new] = [0, 1]
        .map(|side| matrices[side].rows.iter().into_group_map_by(|row| key(scans[side], row)));
    let name = |rows: &[&Row]| {
        rows.iter().map(|row| scans[1].portable_path(&row.product.file.origin)).unique().join(", ")
    };
    let (mut pairs, mut added) = (Vec::new(), Vec::new());
    for (key, rows) in new.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        match old.remove(&key) {
            Some(before) => pairs.push((name(&rows), [before, rows])),
            None => added.extend(rows),
        }
    }
    if !old.is_empty() && !added.is_empty() {
        pairs.push((name(&added), [old.into_values().concat(), added]));
    }
    pairs
}

impl<'m, 'a> Side<'m, 'a> {
    fn of(rows: Vec<&'m Row<'a>>) -> Self {
        let batches = rows.iter().enumerate().flat_map(|(row, found)| {
            found
                .product
                .batches
                .iter()
                .enumerate()
                .map(move |(index, batch)| ((row, index), batch))
        });
        let parts = batches
            .flat_map(|(place, batch)| batch.parts.iter().map(move |part| (place, part)))
            .collect_vec();
        let copies = parts.into_par_iter().with_max_len(8).flat_map_iter(|(place, part)| {
            part.kernels().map(move |kernel| (portable_name(&kernel.name), place))
        });
        let kernels = copies.collect::<Vec<_>>().into_iter().into_group_map().into_iter().collect();
        Self { rows, kernels }
    }

    /// For each batch of each row, the driver that it needs on `gpu`, if it runs there.
    fn floors(&self, gpu: Arch) -> Vec<Vec<Option<u32>>> {
        // An unknown GPU comes with a driver that is newer than any code.
        let first = tables::gpu(gpu.sm).map_or(u32::MAX, |gpu| gpu.driver);
        let of_row = |row: &&Row| {
            let batches = row.product.batches.iter();
            batches.map(|batch| Some(batch.choose(gpu.sm)?.floor.driver.max(first))).collect()
        };
        self.rows.iter().map(of_row).collect()
    }

    /// The worst support among its files, unless some run and others do not; and the newest driver.
    fn cell(&self, column: usize) -> (Support, Option<u32>) {
        let cells = self.rows.iter().map(|row| &row.cells[column]);
        let support = Support::of_all(cells.clone().map(|cell| cell.support));
        (support, cells.filter_map(|cell| cell.driver).max())
    }
}

impl Fate {
    fn of(copies: &[(usize, usize)], floors: &[Vec<Option<u32>>]) -> Self {
        let drivers = copies.iter().filter_map(|&(row, batch)| floors[row][batch]);
        let running = drivers.clone().count();
        Self { running, failing: copies.len() - running, drivers: drivers.minmax().into_option() }
    }

    /// A header's kernel is in many files, so one copy more or less says nothing.
    fn is_lost_since(&self, old: &Self) -> bool {
        self.running < old.running && self.failing > old.failing
    }

    fn is_raised_since(&self, old: &Self) -> bool {
        self.drivers.zip(old.drivers).is_some_and(|(new, old)| new.0 > old.0 || new.1 > old.1)
    }
}

impl FileChange {
    fn of(file: &str, [old, new]: [&Side; 2], column: usize, gpu: Arch) -> Option<Self> {
        let floors = [old.floors(gpu), new.floors(gpu)];
        let (mut lost, mut raised) = (BTreeSet::new(), BTreeSet::new());
        for (name, copies) in &new.kernels {
            let Some(before) = old.kernels.get(name) else { continue };
            let (before, after) = (Fate::of(before, &floors[0]), Fate::of(copies, &floors[1]));
            lost.extend(after.is_lost_since(&before).then(|| name.clone()));
            raised.extend(after.is_raised_since(&before).then(|| name.clone()));
        }
        let [before, after] = [old, new].map(|side| side.cell(column));
        let change = Self {
            file: file.to_owned(),
            support: [before.0, after.0],
            driver: [before.1, after.1],
            lost: !lost.is_empty() || after.0.is_loss_since(before.0),
            floor_raised: !raised.is_empty() || is_raised(before, after),
            kernels_lost: lost.into_iter().collect(),
            kernels_raised: raised.into_iter().collect(),
        };
        (change.lost || change.floor_raised).then_some(change)
    }
}

/// Whether a newer driver is needed, and not just because more runs than did.
pub fn is_raised(before: (Support, Option<u32>), after: (Support, Option<u32>)) -> bool {
    let runs_more = before.0.is_loss_since(after.0);
    !runs_more && before.1.zip(after.1).is_some_and(|(old, new)| new > old)
}
