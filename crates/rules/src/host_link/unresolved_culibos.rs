use itertools::Itertools;
use nvscan_model::{Level, Supplied, tables};
use nvscan_simulate::Undefined;

use super::undefined::Left;
use super::{missing_library, undefined};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::names;

pub static RULE: Rule = Rule {
    id: "unresolved-culibos",
    summary: "A static CUDA library needs libculibos.a, which is missing or comes too early",
    symptoms: &["undefined reference to `culibos…'", "undefined symbol: culibos…"],
    cause: "\
The static cuBLAS, cuBLASLt, cuFFT and cuRAND call into `libculibos.a`, NVIDIA's portability layer.
GNU ld and gold search an archive once, where it stands, so `libculibos.a` must come after them.
lld and mold accept any order. A shared library links with the symbols undefined, and then fails to
load. Linking the shared `libcurand.so` as well only hides the fault.",
    fix: "\
Put `libculibos.a` last on the link line. In CMake, link `CUDA::culibos` after
`CUDA::curand_static` and its like.",
    reports: "\
An error if an archive member that the linker takes leaves a `culibos*` symbol undefined, or if a
finished library has one. It is a warning if only objects that are not built yet could pull that
member in. An archive that merely has such references is healthy. GNU ld searches archives again
after link-time optimisation, so a wrong order is quiet there if the callers are `-flto` objects.",
    confirm: "The link runs again. A finished library is handed to the linker to resolve.",
    check,
};

fn is_culibos(symbol: &str) -> bool {
    symbol.starts_with("culibos")
}

fn check(context: &Context, outcome: &mut Outcome) {
    let Some(library) = tables::library("culibos") else { return };
    for link in &context.groups.host_links {
        if link.options.supplied == Supplied::Anything || link.may_have(library) {
            continue;
        }
        let mut tiers =
            [(&link.undefined, Level::Error), (&link.likely_undefined, Level::Warning)].into_iter();
        outcome.findings.extend(tiers.find_map(|(undefined, level)| {
            let is_reported =
                |symbol: &&Undefined| is_culibos(symbol.name) && !symbol.from.artifact.is_shared();
            let symbols = undefined.iter().filter(is_reported).collect_vec();
            let is_certain = level == Level::Error;
            (!symbols.is_empty())
                .then(|| missing_library::finding(link, library, &symbols, level, is_certain))
        }));
    }
    for Left { process, symbols, assumption } in undefined::left_in_binaries(context, is_culibos) {
        let cause = format!(
            "it was linked without libculibos.a after its static CUDA libraries, and lacks {}",
            names(symbols.iter().copied())
        );
        outcome.report(
            undefined::in_binary(process, &library.name, &symbols, &cause).assuming(assumption)
                .help("link it again with libculibos.a last; in CMake, link `CUDA::culibos` after the static CUDA libraries"),
        );
    }
}
