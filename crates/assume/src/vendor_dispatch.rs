use nvscan_model::{Assumption, Scan, tables};
use nvscan_simulate::{Batch, Product};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "vendor-dispatch",
    assumes: "a library of NVIDIA's that serves a GPU at all launches there only what it has for it",
    evidence: "\
Its soname is one of NVIDIA's, and it is installed in an environment or an image, or several of its
fatbins have the same list of GPUs. cuDNN and cuBLASLt pick kernels from tables for each GPU.",
    declaration: "\
A `[[suppress]]` with the `path` of the library and the `gpu`.",
};

/// For a batch that lacks a GPU which the rest of `product` serves.
pub fn for_batch(scan: &Scan, product: &Product, batch: &Batch) -> Guess {
    tables::library_of_file(product.file.host.as_ref()?.soname.as_deref()?)?;
    (scan.environment_of(&product.file.origin).is_some() || batch.parts.len() > 1)
        .then_some(&ASSUMPTION)
}
