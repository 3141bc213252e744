use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_inventory::snapshot::{Costs, Site, Target};
use nvscan_model::units::bytes;
use nvscan_model::{Arch, Costly, Finding, Level, Location, Stack, bare_name, kernel_name};
use nvscan_simulate::{Part, Product};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{KernelBudget, SizeBudget, advice, location};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{list, name};

pub static RULE: Rule = Rule {
    id: "budget-exceeded",
    summary: "A size or a kernel's resource is past its `[budget]`",
    symptoms: &[],
    cause: "\
A package index refuses a wheel past its limit, and some kernels are fast only while they keep to their
registers. [`[budget]`](../regressions.md#budgets) states such limits.",
    fix: "Get below the limit, or raise it. `nvscan diff` and `nvscan inspect` show where the bytes are.",
    reports: "\
An error for each package or file that is too large, and for each template and resource with a kernel past its
limit. `diff` reports it too, whatever the old side had. A limit that matches nothing, or that cannot be
checked, is listed as skipped.",
    confirm: "Nothing: the figures are read from the files.",
    check,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resource {
    Spills,
    Stack,
    Registers,
    Fp64,
}

/// A build that is past a limit.
struct Excess<'a> {
    site: Site<'a>,
    has: u32,
    most: u32,
}

fn check(context: &Context, outcome: &mut Outcome) {
    outcome
        .findings
        .extend(context.review.sizes.iter().filter(|it| it.bytes > it.most).map(of_size));
    let budgets = &context.review.kernels;
    if budgets.is_empty() {
        return;
    }
    let mut is_used = vec![false; budgets.len()];
    for product in &context.groups.products {
        let mut excesses = BTreeMap::<_, Vec<_>>::new();
        let mut unknown = BTreeMap::<_, Vec<_>>::new();
        for (site, costs, matching) in budgeted(product, budgets) {
            matching.iter().for_each(|&index| is_used[index] = true);
            for resource in Resource::ALL {
                let most = matching.iter().rev().find_map(|&index| resource.limit(&budgets[index]));
                match (most, resource.of(&costs)) {
                    (Some(_), None) => {
                        unknown.entry(resource).or_default().push(Target::of(site.image))
                    }
                    (Some(most), Some(has)) if has > most => {
                        let template = bare_name(&kernel_name(&site.symbol.name));
                        excesses.entry((template, resource)).or_default().push(Excess {
                            site,
                            has,
                            most,
                        })
                    }
                    _ => {}
                }
            }
        }
        for (resource, targets) in unknown {
            let (noun, targets) = (resource.noun(), list(targets.into_iter().sorted()));
            let reason = format!(
                "a budget for {noun} is not checked where they are unknown, as for {targets}"
            );
            outcome.skip(&product.file.origin, reason);
        }
        let findings = excesses
            .into_par_iter()
            .map(|((template, resource), all)| of_kernels(&template, resource, all));
        outcome.findings.par_extend(findings);
    }
    for (budget, _) in budgets.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
        outcome.skip(&budget.place, "unused budget: it matches no kernel");
    }
}

fn of_size(
    &SizeBudget { ref origin, ref name, is_unpacked, bytes: size, most }: &SizeBudget,
) -> Finding {
    let state = if is_unpacked { " unpacked" } else { "" };
    let message = format!(
        "{} takes {}{state}: {} over its budget of {}",
        if is_unpacked { name } else { origin.file_name() },
        bytes(size),
        bytes(size - most),
        bytes(most)
    );
    Finding::new(Level::Error, format!("{name}{state}"), message)
        .at([Location::new(origin)])
        .help("make it smaller, or raise the budget")
        .note("`nvscan diff` against an earlier build names what has grown".to_owned())
}

/// The builds of `product` that budgets are for, each with the indices of those.
fn budgeted<'a>(
    product: &'a Product<'a>,
    budgets: &[KernelBudget],
) -> Vec<(Site<'a>, Costs, Vec<usize>)> {
    let of_part = |part: &'a Part<'a>| {
        let (mut found, mut by_symbol) = (Vec::new(), FxHashMap::default());
        for image in part.builds() {
            let serves = |budget: &KernelBudget| Target::of(image).serves_any(&budget.gpus);
            let kernels = budgets.iter().any(serves).then(|| image.kernels());
            for (symbol, facts) in kernels.into_iter().flatten() {
                let named =
                    by_symbol.entry(&*symbol.name).or_insert_with(|| naming(&symbol.name, budgets));
                let matching =
                    named.iter().copied().filter(|&index| serves(&budgets[index])).collect_vec();
                if !matching.is_empty() {
                    found.push((Site { part, image, symbol }, Costs::of(symbol, facts), matching));
                }
            }
        }
        found
    };
    product.parts().collect_vec().into_par_iter().flat_map_iter(of_part).collect()
}

/// The budgets that match the mangled or the whole name of a kernel, or its template's with or without namespaces.
fn naming(symbol: &str, budgets: &[KernelBudget]) -> Vec<usize> {
    let whole = kernel_name(symbol);
    let template = bare_name(&whole);
    let forms = [symbol, &whole, &template, template.rsplit(':').next().unwrap_or_default()];
    budgets.iter().positions(|budget| forms.iter().any(|form| (budget.matches)(form))).collect()
}

fn of_kernels(template: &str, resource: Resource, mut all: Vec<Excess>) -> Finding {
    all.sort_by_key(|it| Reverse(it.has));
    let Excess { site, has, most } = all[0];
    let amount = if has == u32::MAX { "unbounded".to_owned() } else { has.to_string() };
    let (kernel, noun, target) = (name(&site.symbol.name), resource.noun(), site.image.label());
    let counted = if has == 1 { noun.trim_end_matches('s') } else { noun };
    let message = format!("{kernel} has {amount} {counted} on {target}, over its budget of {most}");
    let gpus = all.iter().map(|it| Arch::new(it.site.image.arch.sm)).sorted().dedup().collect_vec();
    let help = resource
        .costly()
        .map_or_else(|| format!("cap them with `__maxnreg__({most})`"), |it| advice(it).to_owned());
    Finding::new(
        Level::Error,
        format!("{} {template} {noun}", site.part.artifact.stable_name()),
        message,
    )
    .at([location(site, resource.costly())])
    .about(all.iter().map(|it| &*it.site.symbol.name).unique())
    .on(&gpus)
    .note((all.len() > 1).then(|| format!("{} builds of `{template}` are over it", all.len())))
    .help(help)
    .shared()
}

impl Resource {
    const ALL: [Self; 4] = [Self::Spills, Self::Stack, Self::Registers, Self::Fp64];

    fn limit(self, budget: &KernelBudget) -> Option<u32> {
        match self {
            Self::Spills => budget.spills,
            Self::Stack => budget.stack,
            Self::Registers => budget.registers,
            Self::Fp64 => budget.fp64,
        }
    }

    /// A stack with no bound is past any limit.
    fn of(self, costs: &Costs) -> Option<u32> {
        match self {
            Self::Spills => costs.spilled_bytes(),
            Self::Stack if costs.resources.stack == Some(Stack::Unknown) => Some(u32::MAX),
            Self::Stack => costs.stack_bytes(),
            Self::Registers => costs.resources.registers,
            Self::Fp64 => costs.fp64_instructions,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Spills => "bytes of spills",
            Self::Stack => "bytes of stack",
            Self::Registers => "registers",
            Self::Fp64 => "FP64 instructions",
        }
    }

    fn costly(self) -> Option<Costly> {
        match self {
            Self::Spills => Some(Costly::Spill),
            Self::Stack => Some(Costly::Local),
            Self::Registers => None,
            Self::Fp64 => Some(Costly::Fp64),
        }
    }
}
