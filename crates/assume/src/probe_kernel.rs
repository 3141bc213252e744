use nvscan_model::{Arch, Assumption};
use nvscan_simulate::{Batch, Part, Product};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "probe-kernel",
    assumes: "a kernel that only returns is there to ask about the GPU, and may fail",
    evidence: "\
The driver would compile PTX whose kernels only return, and other kernels of the
library have machine code for the GPU.",
    declaration: "\
A `[[suppress]]` with the `path` of the library and the `gpu`.",
};

/// For a batch that reaches `gpu` through PTX.
pub fn for_batch(product: &Product, batch: &Batch, gpu: Arch) -> Guess {
    let does_nothing = |part: &Part| part.choose(gpu.sm).is_some_and(|it| it.image.only_returns());
    let has_machine_code =
        || product.batches_where(|other| other.native().contains(&gpu.sm)).next().is_some();
    (has_machine_code() && batch.parts.iter().all(does_nothing)).then_some(&ASSUMPTION)
}
