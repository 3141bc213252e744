//! Rules about what a driver does with device code on a GPU.

mod device_debug_build;
mod driver_too_old;
mod no_kernel_image;
mod unbounded_device_stack;

use itertools::Itertools;
use nvscan_simulate::{Part, Product};

use crate::Rule;
use crate::engine::Context;

pub const RULES: &[&Rule] = &[
    &device_debug_build::RULE,
    &driver_too_old::RULE,
    &no_kernel_image::RULE,
    &unbounded_device_stack::RULE,
];

/// Whether another build of the same library, which its package may load instead, `works`.
fn has_variant(context: &Context, product: &Product, works: impl Fn(&Product) -> bool) -> bool {
    let others = context.groups.products.iter().filter(|other| !std::ptr::eq(*other, product));
    let key = product.variant_key();
    let is_grouped = |other: &Product| {
        [product, other].iter().all(|one| {
            !context.scan.named.contains(&one.file.origin) || !one.file.origin.members.is_empty()
        })
    };
    others.filter(|other| other.variant_key() == key && is_grouped(other)).any(works)
}

/// What `parts` were built for, as nvcc's `code=` names it.
fn built_for<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> String {
    let images = parts.into_iter().flat_map(|part| &part.container.images);
    images
        .unique_by(|image| (image.kind, image.arch))
        .sorted_by_key(|image| (image.kind, image.arch))
        .map(|image| image.label())
        .join(", ")
}
