use nvscan_model::{Arch, Assumption, Scan};
use nvscan_simulate::{Batch, Product, Role};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "specific-targets",
    assumes: "code for `a` and `f` targets is used only on those GPUs",
    evidence: "\
A fatbin has nothing but such targets, beside others that serve the GPU. Or a whole library has, and
another file of its package or build tree serves the GPU.",
    declaration: "\
A `[[promise]]` with the `gpu` of the library. For a part of one, a `[[suppress]]` with `gpu`.",
};

fn is_specific(batch: &Batch) -> bool {
    batch.targets().all(|target| target.suffix.is_some())
}

pub fn for_batch(batch: &Batch) -> Guess {
    is_specific(batch).then_some(&ASSUMPTION)
}

pub fn for_product(scan: &Scan, all: &[Product], product: &Product, gpu: Arch) -> Guess {
    if product.batches_where(|batch| !is_specific(batch)).next().is_some() {
        return None;
    }
    let family = scan.family_of(&product.file.origin)?;
    let mut relatives = all.iter().filter(|other| family.contains(&other.file.origin));
    relatives
        .any(|other| other.role != Role::Embedded && other.serves(gpu.sm))
        .then_some(&ASSUMPTION)
}
