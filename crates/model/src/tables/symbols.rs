//! The first CUDA release that has each function of the driver and the runtime.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::Version;

type Index = FxHashMap<String, Version>;

static TABLES: LazyLock<BTreeMap<String, Index>> = LazyLock::new(|| {
    let tables: BTreeMap<String, BTreeMap<Version, String>> =
        super::parse(include_str!("../../data/symbols.toml"));
    let index = |lists: BTreeMap<Version, String>| {
        // The oldest list also holds all that came before it.
        let oldest = lists.keys().next().copied();
        let since = |release| if Some(release) == oldest { Version(0, 0) } else { release };
        lists
            .iter()
            .flat_map(|(&release, names)| {
                names.split_whitespace().map(move |name| (name.to_owned(), since(release)))
            })
            .collect()
    };
    tables.into_iter().map(|(api, lists)| (api, index(lists))).collect()
});

fn first_release(api: &str, symbol: &str) -> Option<Version> {
    let plain =
        symbol.strip_suffix("_ptsz").or_else(|| symbol.strip_suffix("_ptds")).unwrap_or(symbol);
    TABLES.get(api)?.get(plain).copied()
}

/// `None` unless `symbol` is a function of the driver; 0.0 if it is older than the table.
pub fn first_release_of_driver_symbol(symbol: &str) -> Option<Version> {
    symbol.strip_prefix("cu").filter(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))?;
    first_release("driver", symbol)
}

/// Likewise for cudart, and for nvJitLink, whose names end in their release.
pub fn first_release_of_runtime_symbol(symbol: &str) -> Option<Version> {
    match symbol.strip_prefix("__nvJitLink") {
        Some(versioned) => versioned.split_once('_')?.1.replace('_', ".").parse().ok(),
        None => first_release("runtime", symbol),
    }
}
