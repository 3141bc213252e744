use nvscan_model::{Finding, Version};
use nvscan_simulate::libnvvm::Fault;

use super::subject::{Subject, subjects};
use crate::Rule;
use crate::engine::{Context, Outcome};

pub static RULE: Rule = Rule {
    id: "nvvm-ir-version",
    summary: "`!nvvmir.version` is missing, or names a version that libnvvm does not read",
    symptoms: &[
        "IR version … incompatible with current version",
        "DBG version … incompatible with current version",
    ],
    cause: "\
libnvvm reads one major version of NVVM IR, up to its own minor version: 1.9 in CUDA 11.8, and 2.0
from 12.0 on. A module without `!nvvmir.version` counts as 1.0. If the node has four numbers, the
last two are the version of the debug metadata, which is checked in the same way: 3.1 up to CUDA
12.6, and 3.2 from 12.8 on.",
    fix: "\
Write the numbers that `nvvmIRVersion` returns. For CUDA 12.0 and later:

```llvm
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
```

If another project's compiler wrote the module, use a release of it that supports your toolkit.",
    reports: "\
An error if a [release that must work](../nvvm-ir.md#which-release) rejects the version. With no
release known, a warning if the newest one does. An archive member or object without a version is a
note under an [assumption](../assumptions.md). IR for LLVM's own back end and libdevice are not
reported: see [NVVM IR](../nvvm-ir.md).",
    confirm: "libnvvm verifies and compiles the module.",
    check,
};

const EVIDENCE: &str = "incompatible with current version";

fn check(context: &Context, outcome: &mut Outcome) {
    for subject in &subjects(context, outcome) {
        if let Some(finding) = ir_version(subject).or_else(|| debug_version(subject)) {
            outcome.report(finding.at([subject.location(subject.module.lines.nvvmir_version, "")]));
        }
    }
}

fn ir_version(subject: &Subject) -> Option<Finding> {
    let rejection = subject.rejection(Fault::IrVersion)?;
    let (what, version) = match subject.module.nvvmir_version {
        Some(version) => (format!("NVVM IR version {version}"), version),
        None => ("a module without `!nvvmir.version`".to_owned(), Version(1, 0)),
    };
    let current @ Version(major, minor) = rejection.compiler.ir_version;
    let finding = (rejection.finding(&what, &what, &[EVIDENCE]))
        .symptom(format!("IR version {version} {EVIDENCE} {current}"))
        .help(format!("emit NVVM IR {current}, and say so with `!nvvmir.version = !{{!0}}` and `!0 = !{{i32 {major}, i32 {minor}}}`"));
    Some(finding.assuming(subject.as_fragment.filter(|_| subject.module.nvvmir_version.is_none())))
}

fn debug_version(subject: &Subject) -> Option<Finding> {
    let rejection = subject.rejection(Fault::DebugVersion)?;
    let version = subject.module.debug_version?;
    let what = format!("debug metadata version {version}");
    let current @ Version(major, minor) = rejection.compiler.debug_version;
    let finding = (rejection.finding(&what, &what, &[EVIDENCE]))
        .symptom(format!("DBG version {version} {EVIDENCE} {current}"))
        .help(format!("end the node of `!nvvmir.version` with `i32 {major}, i32 {minor}`, as `nvvmIRVersion` reports"));
    Some(finding)
}
