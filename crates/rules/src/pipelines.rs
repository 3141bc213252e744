//! What the rules about OptiX pipelines share.

use nvscan_model::DeviceSymbol;
use nvscan_simulate::{Pipeline, PtxModule};
use rustc_hash::FxHashSet;

/// The definitions of one name.
pub type Places<'a> = Vec<(PtxModule<'a>, &'a DeviceSymbol)>;

/// The repeated names of `pipeline` that `clash`. A far-fetched pipeline adds only names that no
/// likely one has shown, which `likely` collects.
pub fn not_yet_explained<'a>(
    pipeline: &Pipeline<'a>,
    clash: impl Fn(&[(PtxModule<'a>, &'a DeviceSymbol)]) -> bool,
    likely: &mut FxHashSet<&'a str>,
) -> Vec<Places<'a>> {
    let mut repeated: Vec<_> = pipeline.repeated().filter(|places| clash(places)).collect();
    if pipeline.is_far_fetched {
        repeated.retain(|places| !likely.contains(&*places[0].1.name));
    } else {
        likely.extend(repeated.iter().map(|places| &*places[0].1.name));
    }
    repeated
}

/// What to do about `kernel`, if it is CUB's, which its users cannot edit.
pub fn advice_for_cub(kernel: &str) -> Option<&'static str> {
    kernel.starts_with("_ZN3cub").then_some(
        "this is CUB's kernel, which Thrust's algorithm headers bring in: give each module its own \
         `-DCUB_WRAPPED_NAMESPACE=<name>`, or keep those headers out of the OptiX programs",
    )
}
