use nvscan_model::Version;
use nvscan_model::tables::libnvvm::Refusal;
use nvscan_simulate::libnvvm::{self, Fault};

use super::subject::{Rejection, subjects};
use crate::Rule;
use crate::engine::{Context, Outcome};

pub static RULE: Rule = Rule {
    id: "stale-datalayout",
    summary: "libnvvm rejects the data layout of an IR module",
    symptoms: &[INVALID, UNSUPPORTED_ALIGNMENT, MISSING, EMPTY, "Data Layout string is empty", INCOMPATIBLE],
    cause: "\
libnvvm checks `target datalayout`, and what it accepts has changed several times. Rust-CUDA wrote
NVIDIA's long layout from before `i128:128:128` was added to it. CUDA 11.8 and 12.5 to 12.8 accept
that layout, and the verifier of every other release rejects it. LLVM's short layouts compile from
12.8 on.",
    fix: "\
Make the compiler that wrote the module emit this layout, which every release accepts, and rebuild
all of its output:

```llvm
target datalayout = \"e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64\"
```",
    reports: "\
An error if a [release that must work](../nvvm-ir.md#which-release) rejects the layout. With no
release known, a warning if the newest one does. Text and bitcode are checked, loose or in `.a`,
`.o` and `.rlib` files. A layout that was never measured is listed as not checked. IR for LLVM's own
back end and libdevice are not reported: see [NVVM IR](../nvvm-ir.md).",
    confirm: "libnvvm verifies and compiles the module.",
    check,
};

const INVALID: &str = "Invalid data layout";
const UNSUPPORTED_ALIGNMENT: &str = "DataLayoutError: Unsupported integer alignment";
const MISSING: &str = "Invalid or missing data layout";
const EMPTY: &str = "Empty target data layout, must exist";
const INCOMPATIBLE: &str = "Module with a Target-incompatible DataLayout attached";

const ACCEPTED_EVERYWHERE: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128\
    -f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64";

fn check(context: &Context, outcome: &mut Outcome) {
    for subject in &subjects(context, outcome) {
        let layout = subject.module.layout.as_deref();
        if !libnvvm::has_measured_layout(subject.module) {
            outcome.skip(
                subject.origin,
                "its data layout is not checked: what libnvvm makes of it is unknown",
            );
        }
        let Some(rejection) = subject.rejection(Fault::Layout) else { continue };
        let what = match layout {
            None => "a module without a data layout",
            Some(layout) if !layout.contains("-i128:") => "a data layout that lacks `i128:128:128`",
            Some(_) => "this data layout",
        };
        let finding = (rejection.finding(layout.unwrap_or_default(), what, &["data layout", "Data Layout", "DataLayout"]))
            .at([subject.location(subject.module.lines.layout, layout.unwrap_or_default())])
            .symptom(symptom(&rejection, layout))
            .note(layout.filter(|_| subject.module.is_bitcode).map(|layout| format!("the layout is {layout}")))
            .help(format!("make the compiler that wrote it emit `target datalayout = \"{ACCEPTED_EVERYWHERE}\"`, and rebuild"));
        outcome.report(finding);
    }
}

fn symptom(rejection: &Rejection, layout: Option<&str>) -> &'static str {
    // CUDA 12.8 stopped comparing whole strings.
    let checks_fields = rejection.compiler.release >= Version(12, 8);
    match (rejection.refusal, layout, checks_fields) {
        (Refusal::Compile, _, false) => MISSING,
        (Refusal::Compile, None, true) => "DataLayoutError: Data Layout string is empty",
        (Refusal::Compile, Some(_), true) => INCOMPATIBLE,
        (_, None, _) => EMPTY,
        (_, Some(_), true) => UNSUPPORTED_ALIGNMENT,
        (_, Some(_), false) => INVALID,
    }
}
