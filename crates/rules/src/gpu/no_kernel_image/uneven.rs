//! With no GPU promised: what covers fewer GPUs than its neighbours.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use nvscan_model::{Arch, Finding, Level, Origin, tables};
use nvscan_simulate::{Batch, Part, Product, Role};

use super::shortfall::{Shortfall, described, shortfalls};
use crate::engine::Context;
use crate::gpu::{advice, built_for};
use crate::phrases::list;

/// For each package or build tree, the GPUs that most of its programs and libraries serve.
pub type Usual = BTreeMap<Origin, Vec<Arch>>;

pub fn usual_in_families(context: &Context) -> Usual {
    let Context { scan, targets, .. } = context;
    let is_compared = |product: &&Product| {
        let file = &product.file.origin;
        product.role == Role::Registered
            && targets.gpus_of(file).is_empty()
            && scan.environment_of(file).is_none()
    };
    let products = context.groups.products.iter().filter(is_compared);
    let families =
        products.filter_map(|product| Some((scan.family_of(&product.file.origin)?, product)));
    let usual = |(family, mut members): (_, Vec<&Product>)| {
        members.retain(|product| product.has_kernels());
        let is_usual =
            |gpu: &Arch| 2 * members.iter().filter(|it| it.serves(gpu.sm)).count() > members.len();
        (family, tables::desktop_gpus().map(|gpu| Arch::new(gpu.sm)).filter(is_usual).collect())
    };
    families
        .into_group_map()
        .into_iter()
        .filter(|(_, members)| members.len() > 2)
        .map(usual)
        .collect()
}

/// The GPUs that most fatbins of `product` serve; none if all serve the same.
fn usual_in_product(product: &Product) -> Vec<Arch> {
    let by_coverage = product.batches.iter().into_group_map_by(|batch| batch.coverage());
    if by_coverage.len() == 1 {
        return Vec::new();
    }
    let host = product.file.linked();
    // NVIDIA's static libraries cover every GPU, which says nothing of what a program means to.
    // They are built with `--keep`, so their symbols do not name nvcc's temporary files.
    let is_compiled_here = |part: &Part| {
        let file = host.zip(part.container).and_then(|(host, it)| host.file_of(it));
        file.is_some_and(|it| it.starts_with("tmpxft_") || it == "link.stub")
    };
    let tells_apart = product.parts().any(is_compiled_here);
    let count = |batches: &[&Batch]| {
        batches
            .iter()
            .flat_map(|batch| &batch.parts)
            .filter(|it| !tells_apart || is_compiled_here(it))
            .count()
    };
    let commonest = by_coverage
        .into_iter()
        .sorted_by_key(|(coverage, batches)| (count(batches), coverage.len(), coverage.clone()))
        .rev()
        .find(|(_, batches)| count(batches) > 0 && batches.iter().any(|batch| batch.has_kernels()));
    let coverage = commonest.map_or_else(BTreeSet::new, |(coverage, _)| coverage);
    coverage.into_iter().map(Arch::new).collect()
}

pub fn findings<'a>(
    context: &Context<'a>,
    product: &'a Product<'a>,
    usual_in_family: &Usual,
) -> Vec<Finding> {
    if product.role == Role::Embedded {
        return Vec::new();
    }
    let family =
        context.scan.family_of(&product.file.origin).filter(|_| product.role == Role::Registered);
    let of_family = family.and_then(|family| usual_in_family.get(&family)).into_iter().flatten();
    let unserved = of_family.copied().filter(|gpu| !product.serves(gpu.sm));
    let gpus = unserved.chain(usual_in_product(product)).sorted().collect_vec();

    let finding = |shortfall: &Shortfall| {
        let Shortfall { is_total, gpus, parts, .. } = shortfall;
        let (file, built) = (product.file, built_for(parts.iter().copied()));
        let (name, gpus) = (file.origin.file_name(), list(gpus));
        let (identity, message) = if *is_total {
            let message = format!(
                "`{name}` cannot run on {gpus}, as most libraries beside it can: it has only {built}"
            );
            (format!("{} whole", file.stable_name()), message)
        } else {
            let (count, all) = (parts.len(), product.parts().count());
            let they_have = if count == 1 { "it has" } else { "they have" };
            let message = format!(
                "{count} of the {all} fatbins in `{name}` cannot run on {gpus}, though the rest can: {they_have} only {built}"
            );
            (file.stable_name().to_owned(), message)
        };
        let rebuild = "build every file for the same architectures, unless the host avoids these kernels on those GPUs";
        let finding = Finding {
            former_identities: vec![identity.clone()],
            ..Finding::new(Level::Note, identity, message)
        };
        described(finding, product, shortfall).help(advice::for_builder(
            context.scan,
            file,
            rebuild,
            &format!("for {gpus}"),
        ))
    };
    shortfalls(context, product, &gpus).iter().map(finding).collect()
}
