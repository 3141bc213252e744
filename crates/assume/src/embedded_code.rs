use nvscan_model::Assumption;
use nvscan_simulate::{Product, Role};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "embedded-code",
    assumes: "a program picks among the device code that it keeps as data, and does without",
    evidence: "\
The code lies outside the sections that the CUDA runtime registers.",
    declaration: "\
A `[[suppress]]` with the `path` of the library and the `gpu`.",
};

pub fn for_product(product: &Product) -> Guess {
    (product.role == Role::Embedded).then_some(&ASSUMPTION)
}
