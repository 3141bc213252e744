use nvscan_model::{Arch, Assumption};
use nvscan_simulate::{Batch, Product};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "newer-gpus-only",
    assumes: "kernels that start at a newer architecture are not launched on older GPUs",
    evidence: "\
All the targets of a fatbin are newer than the GPU, and its library also has fatbins for a third
list of GPUs. One odd list alone looks like a mistake.",
    declaration: "\
A `[[suppress]]` with the `path` of the library and the `gpu`.",
};

pub fn for_batch(product: &Product, batch: &Batch, gpu: Arch) -> Guess {
    if batch.targets().any(|target| target.sm <= gpu.sm) {
        return None;
    }
    let serving = product.batches_where(|other| other.choose(gpu.sm).is_some()).next()?;
    let is_third =
        |other: &Batch| ![batch, serving].iter().any(|known| known.native() == other.native());
    product.batches_where(is_third).next().map(|_| &ASSUMPTION)
}
