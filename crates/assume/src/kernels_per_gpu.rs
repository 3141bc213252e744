use nvscan_model::{Arch, Assumption};
use nvscan_simulate::{Batch, Product};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "kernels-per-gpu",
    assumes: "the library has separate kernels for separate GPUs, and picks the right ones",
    evidence: "\
Other fatbins of the library serve the GPU, and in turn lack machine code that this one has.
It does not hold for a fatbin that is a more common kind less one generation: that is how a lost
architecture looks. A fatbin's PTX is passed over only if it has machine code for older and newer
GPUs, and the others have machine code for this one.",
    declaration: "\
A `[[suppress]]` with the `path` of the library and the `gpu`.",
};

/// For a batch that has no machine code for `gpu`.
pub fn for_batch(product: &Product, batch: &Batch, gpu: Arch) -> Guess {
    let takes_over = |other: &Batch| match batch.choose(gpu.sm) {
        None => other.choose(gpu.sm).is_some(),
        Some(_) => batch.surrounds(gpu.sm) && other.native().contains(&gpu.sm),
    };
    let is_counterpart =
        |other: &Batch| takes_over(other) && !batch.native().is_subset(other.native());
    if has_lost_a_generation(product, batch, gpu) {
        return None;
    }
    product.batches_where(is_counterpart).next().map(|_| &ASSUMPTION)
}

/// Whether more fatbins have the same machine code, and also serve the generation of `gpu`.
fn has_lost_a_generation(product: &Product, batch: &Batch, gpu: Arch) -> bool {
    let is_usual_form = |other: &Batch| {
        other.parts.len() > batch.parts.len()
            && other.choose(gpu.sm).is_some()
            && batch.native().is_subset(other.native())
            && other.native().difference(batch.native()).all(|sm| sm / 10 == gpu.sm / 10)
    };
    product.batches_where(is_usual_form).next().is_some()
}
