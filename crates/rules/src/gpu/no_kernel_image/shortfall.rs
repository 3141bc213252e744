//! Gathers what a file lacks on several GPUs into as few findings as it has causes.

use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_assume::{Excuse, Guess, Lack};
use nvscan_model::{Arch, Finding, Location};
use nvscan_simulate::{Part, Product};

use crate::engine::Context;
use crate::phrases::names;

const SYMPTOM: &str = "no kernel image is available for execution on the device (209)";

/// The parts of a product that fail on some GPUs, with one excuse or with none.
pub struct Shortfall<'a> {
    /// Nothing of the product runs there.
    pub is_total: bool,
    pub assumption: Guess,
    pub gpus: Vec<Arch>,
    pub parts: Vec<&'a Part<'a>>,
}

pub fn shortfalls<'a>(
    context: &Context<'a>,
    product: &'a Product<'a>,
    gpus: &[Arch],
) -> Vec<Shortfall<'a>> {
    let mut found = BTreeMap::<(bool, Guess), (Vec<Arch>, Vec<&Part>)>::new();
    let mut add = |key, gpu, parts: Vec<&'a Part<'a>>| {
        let entry = found.entry(key).or_default();
        entry.0.push(gpu);
        entry.1.extend(parts);
    };
    for &gpu in gpus {
        match context.guesses.lack(product, gpu) {
            Lack::Everything(Excuse::Declared) => {}
            Lack::Everything(excuse) => {
                let parts = product
                    .batches_where(|batch| batch.choose(gpu.sm).is_none())
                    .flat_map(|batch| &batch.parts);
                add((true, excuse.assumption()), gpu, parts.collect());
            }
            Lack::Parts(gaps) => {
                gaps.into_iter().for_each(|gap| add((false, gap.assumption), gpu, gap.parts))
            }
        }
    }
    let shortfall =
        |((is_total, assumption), (gpus, parts)): (_, (Vec<Arch>, Vec<&'a Part<'a>>))| Shortfall {
            is_total,
            assumption,
            gpus: gpus.into_iter().dedup().collect(),
            parts: parts.into_iter().unique_by(|part| std::ptr::from_ref(*part)).collect(),
        };
    found.into_iter().map(shortfall).collect()
}

/// Adds where the parts are, and which kernels they hold if the rest of `product` differs.
pub fn described(mut finding: Finding, product: &Product, shortfall: &Shortfall) -> Finding {
    let Shortfall { is_total, assumption, gpus, parts } = shortfall;
    // Findings that differ only in their excuse must not share a fingerprint.
    finding.identity.extend(assumption.iter().flat_map(|assumption| [" ", assumption.id]));
    let finding = finding.symptom(SYMPTOM).on(gpus).assuming(*assumption);
    if *is_total {
        return finding.at([Location::new(&product.file.origin)]);
    }
    let with_kernels = parts.iter().position(|part| part.has_kernels()).unwrap_or(0);
    let kernels = parts[with_kernels].kernels().map(|kernel| &*kernel.name).collect_vec();
    let mut locations =
        parts[with_kernels..].iter().map(|part| Location::new(&part.origin())).collect_vec();
    locations[0].symbol = kernels.first().map(|kernel| (*kernel).to_owned());
    finding
        .at(locations)
        .note(
            (!kernels.is_empty())
                .then(|| format!("the first holds {}", names(kernels.iter().copied()))),
        )
        .about(kernels)
}
