use itertools::Itertools;
use nvscan_model::Finding;
use nvscan_model::ir::Syntax;
use nvscan_model::tables::libnvvm::Generation;
use nvscan_simulate::libnvvm::Fault;

use super::subject::{Subject, subjects};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::list;

pub static RULE: Rule = Rule {
    id: "nvvm-ir-dialect",
    summary: "A module uses LLVM syntax that libnvvm cannot read for the target",
    symptoms: &[
        "parse expected type",
        "parse expected instruction opcode",
        "parse expected ')' at end of argument list",
        "parse expected '{' in function body",
        "parse Invalid value (Producer: 'LLVM…' Reader: 'LLVM",
        "parse Invalid record (Producer: 'LLVM…' Reader: 'LLVM",
        "parse Unknown attribute kind",
    ],
    cause: "\
libnvvm holds two compilers. Targets before compute_100 go to one built on LLVM 7, in every release.
It reads no opaque pointers (`ptr`), and no later attribute or instruction, such as `noundef` or
`freeze`. From CUDA 12.8 on, compute_100 and later go to a recent LLVM, which in turn lacks whatever
came after it, and the untyped `byval` and `sret` of LLVM 7.

Bitcode from LLVM 8 to 14 is read until it uses one newer record. LLVM adds some by itself: calling
`llvm.sqrt` gives the module `nofree`, and every atomic operation gets an alignment.",
    fix: "\
For targets before compute_100, emit LLVM 7 IR with typed pointers. Text is the easier form to write
from a newer LLVM. Or build only for compute_100 and later, with CUDA 12.8 or later.",
    reports: "\
An error if the compiler for a `--gpu` cannot read the module, or if `--cuda` or the toolkit has no
compiler that can. A warning if that depends on a release that is not known. With neither a GPU nor
a release, modern IR is [assumed](../assumptions.md) to be for Blackwell. IR for LLVM's own back end is not reported: see
[NVVM IR](../nvvm-ir.md).

nvscan knows about 30 pieces of syntax, so it can miss a rare one. In bitcode it misses `samesign`
and `ptrtoaddr`, which some releases reject for Blackwell.",
    confirm: "libnvvm verifies and compiles the module for that target.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for subject in &subjects(context, outcome) {
        outcome.findings.extend(finding(subject));
    }
}

fn finding(subject: &Subject) -> Option<Finding> {
    let module = subject.module;
    // Opaque pointers lead, because they take the most work to remove.
    let syntax = module.syntax.iter().sorted_by_key(|syntax| syntax.name != "ptr");
    let rejected = syntax
        .filter_map(|syntax| Some((syntax, subject.rejection(Fault::Syntax(syntax))?)))
        .min_set_by_key(|(_, rejection)| rejection.assumption.is_some());
    let ((first, rejection), others) = rejected.split_first()?;

    let help = match rejection.compiler.generation {
        Generation::BeforeBlackwell => format!(
            "{}; or build only for compute_100 and later, with CUDA 12.8 or later",
            remedy(first, module.is_bitcode)
        ),
        Generation::Blackwell => remedy(first, module.is_bitcode),
    };
    let others =
        (!others.is_empty()).then(|| list(others.iter().map(|(syntax, _)| describe(syntax))));
    let finding = (rejection.finding(first.name, &describe(first), &["parse "]))
        .at([subject.location(first.line, first.name)])
        .symptom(symptom(first, module.producer.as_deref()))
        .note(others.map(|others| format!("it also cannot read {others}")))
        .help(help);
    Some(finding)
}

fn describe(syntax: &Syntax) -> String {
    match syntax.name {
        "ptr" => "opaque pointers".to_owned(),
        "byval" | "sret" => format!("`{}` without a type", syntax.name),
        "aligned atomic" => "atomic operations that state an alignment".to_owned(),
        "floating-point atomicrmw" => "`atomicrmw` on floating point".to_owned(),
        "numbered parameter" => "parameters written as `%0`".to_owned(),
        "numbered label" => "labels written as `1:`".to_owned(),
        keyword => format!("`{keyword}`"),
    }
}

fn remedy(syntax: &Syntax, is_bitcode: bool) -> String {
    match syntax.name {
        "ptr" => "emit LLVM 7 IR, with typed pointers such as `float*`".to_owned(),
        "byval" | "sret" => format!("write `{}(<type>)`", syntax.name),
        "fneg" => "emit `fsub -0.0, x`".to_owned(),
        "freeze" => "use the operand in place of the `freeze`".to_owned(),
        "ptrtoaddr" => "emit `ptrtoint`".to_owned(),
        "poison" => "emit `undef`".to_owned(),
        "bfloat" => "keep such values in `i16`".to_owned(),
        "floating-point atomicrmw" => "call `llvm.nvvm.atomic.load.add`, or loop on `cmpxchg`".to_owned(),
        _ if is_bitcode => "hand libnvvm text without it, or write the bitcode with the LLVM version that libnvvm reads".to_owned(),
        "byval(type)" | "sret(type)" => "leave out the type".to_owned(),
        "aligned atomic" => "leave out `, align N`".to_owned(),
        "numbered parameter" | "numbered label" => "give them names".to_owned(),
        "spFlags" => "write `isLocal`, `isDefinition` and `isOptimized` in its place".to_owned(),
        keyword => format!("leave out `{keyword}`"),
    }
}

fn symptom(syntax: &Syntax, producer: Option<&str>) -> String {
    match (producer, syntax.name) {
        (Some(producer), "ptr") => {
            format!("parse Invalid value (Producer: '{producer}' Reader: 'LLVM 7.0.1')")
        }
        (Some(producer), _) => format!("parse … (Producer: '{producer}' Reader: 'LLVM …')"),
        (None, "ptr" | "bfloat") => "parse expected type".to_owned(),
        (None, "fneg" | "freeze" | "ptrtoaddr") => "parse expected instruction opcode".to_owned(),
        (None, _) => "parse …".to_owned(),
    }
}
