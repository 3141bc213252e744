//! The table of `nvscan inspect --kernels`.

use itertools::Itertools;
use nvscan_inventory::{Kernel, KernelOrder, Template};
use nvscan_model::Stack;
use rayon::prelude::*;

use crate::document::{Document, bar, bytes, or_dash};
use crate::inspect::{MAX_NAME_CHARS, part_of, shortened, stack_bytes};
use crate::summary::count;

const KERNELS_PER_TEMPLATE: usize = 3;
const TITLES: [&str; 12] = [
    ">Size", "", ">Regs", ">Shared", ">Stack", ">Spills", ">Block", ">Occup.", ">FP64", ">Copies",
    "Target", "Kernel",
];

type Row = [String; TITLES.len()];

/// The first `top` of `templates`.
pub fn table(document: &mut Document, templates: &[Template], order: KernelOrder, top: usize) {
    let most = templates.iter().map(|template| template.measure(order)).max().unwrap_or(0);
    let shown = if templates.len() == 1 { top } else { KERNELS_PER_TEMPLATE };
    let of_group = |template: &Template| {
        let is_group = template.kernels.len() > 1;
        let mut rows = Vec::from_iter(
            is_group.then(|| of_template(template, bar(template.measure(order), most))),
        );
        // The builds of a kernel share its name.
        let names = template.kernels.iter().map(|(name, ..)| &**name);
        let common = Common::of(names.unique_by(|name| name.as_ptr()));
        for (name, kernel, copies) in template.kernels.iter().take(shown) {
            let name = if is_group {
                format!("· {}", common.telling_part(name))
            } else {
                name.to_string()
            };
            rows.push(of_kernel(&name, kernel, *copies, bar(order.measure(kernel, *copies), most)));
        }
        rows
    };
    let rows: Vec<_> = templates.par_iter().take(top).flat_map_iter(of_group).collect();
    document.table(&part_of("Kernels by template", top, templates.len()), TITLES, rows);
}

fn percent(share: Option<f64>) -> String {
    or_dash(share.map(nvscan_model::units::percent))
}

fn stack(stack: Option<Stack>) -> String {
    or_dash(stack.map(|it| stack_bytes(it).map_or("unknown".to_owned(), |size| size.to_string())))
}

fn of_kernel(name: &str, kernel: &Kernel, copies: usize, share: String) -> Row {
    let mark = if kernel.is_stub == Some(true) { " (stub)" } else { "" };
    [
        bytes(KernelOrder::Size.measure(kernel, copies)),
        share,
        or_dash(kernel.registers),
        kernel.shared_bytes.to_string(),
        stack(kernel.stack),
        or_dash(kernel.spills.map(|_| KernelOrder::Spills.measure(kernel, 1))),
        or_dash(kernel.max_threads),
        percent(kernel.occupancy),
        or_dash(kernel.fp64_instructions),
        copies.to_string(),
        kernel.kind.label(kernel.arch) + mark,
        shortened(name),
    ]
}

/// Sizes and copies add up; of the rest, the worst is shown.
fn of_template(template: &Template, share: String) -> Row {
    let kernels = || template.kernels.iter().map(|(_, kernel, _)| kernel);
    let most = |order| template.measure(order).to_string();
    let stubs = Some(template.measure(KernelOrder::Stubs) as usize).filter(|&stubs| stubs > 0);
    [
        bytes(template.measure(KernelOrder::Size)),
        share,
        or_dash(kernels().filter_map(|kernel| kernel.registers).max()),
        most(KernelOrder::Shared),
        stack(kernels().filter_map(|kernel| kernel.stack).max()),
        or_dash(kernels().find_map(|kernel| kernel.spills).map(|_| most(KernelOrder::Spills))),
        or_dash(kernels().filter_map(|kernel| kernel.max_threads).min()),
        percent(kernels().filter_map(|kernel| kernel.occupancy).reduce(f64::min)),
        or_dash(kernels().filter_map(|kernel| kernel.fp64_instructions).max()),
        most(KernelOrder::Copies),
        stubs.map(|stubs| count(stubs, "stub")).unwrap_or_default(),
        format!("{} ({})", shortened(&template.name), count(template.kernels.len(), "build")),
    ]
}

/// Each ends with the mark that follows it.
fn words(name: &str) -> Vec<&str> {
    let is_mark = |byte: &u8| matches!(byte, b',' | b'<' | b'>' | b'(');
    let mut rest = name;
    let word = |bytes: &[u8]| {
        let word;
        (word, rest) = rest.split_at(bytes.len());
        word
    };
    name.as_bytes().split_inclusive(is_mark).map(word).collect()
}

/// The words that all the names of a template have in the same place, from their starts and their ends.
pub(crate) struct Common<'a> {
    from_start: Vec<Option<&'a str>>,
    at_end: usize,
}

impl<'a> Common<'a> {
    pub fn of(mut names: impl Iterator<Item = &'a str>) -> Self {
        let first = words(names.next().unwrap_or_default());
        let mut common =
            Self { from_start: first.iter().copied().map(Some).collect(), at_end: first.len() };
        for other in names.map(words) {
            for (index, word) in common.from_start.iter_mut().enumerate() {
                *word = word.filter(|word| other.get(index) == Some(word));
            }
            let alike =
                first.iter().rev().zip(other.iter().rev()).take_while(|(one, other)| one == other);
            common.at_end = common.at_end.min(alike.count());
        }
        common
    }

    /// A name that is too long to show, with `…` for what the others have too.
    pub fn telling_part(&self, name: &str) -> String {
        let words = words(name);
        let is_common = |index: usize| {
            index + self.at_end >= words.len()
                || self.from_start.get(index).is_some_and(Option::is_some)
        };
        if name.len() <= MAX_NAME_CHARS || (0..words.len()).all(is_common) {
            return name.to_owned();
        }
        let kept =
            words.iter().enumerate().map(|(index, word)| if is_common(index) { "…" } else { word });
        kept.dedup_by(|one, other| *one == "…" && one == other).collect()
    }
}
