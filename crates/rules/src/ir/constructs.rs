//! Words for each construct that a libnvvm rejects.

use nvscan_model::ir::Occurrence;

pub struct Explanation {
    pub what: String,
    /// A part of libnvvm's log.
    pub symptom: String,
    pub help: String,
}

/// The intrinsics that libdevice has a function for, by the name of C's `double` form.
const IN_LIBDEVICE: &[&str] = &[
    "ceil",
    "copysign",
    "cos",
    "exp",
    "exp10",
    "exp2",
    "fabs",
    "floor",
    "log",
    "log10",
    "log2",
    "nearbyint",
    "pow",
    "powi",
    "rint",
    "round",
    "sin",
    "tan",
    "trunc",
];

impl Explanation {
    pub fn of(occurrence: &Occurrence) -> Self {
        let construct = &occurrence.construct;
        let (what, symptom, help) = if let Some(complaint) = &occurrence.complaint {
            let help =
                "correct the compiler that wrote it; `llvm-as` shows the instructions involved";
            // LLVM versions word the rest differently.
            let start = complaint.split(' ').take(2).collect::<Vec<_>>().join(" ");
            (format!("invalid IR ({complaint})"), start, help.to_owned())
        } else if let Some(attribute) = construct.strip_prefix("attribute-") {
            (
                format!("the attribute `{attribute}`"),
                format!("{attribute} function attribute is not supported"),
                "leave it out".to_owned(),
            )
        } else if let Some(intrinsic) = construct.strip_prefix("llvm.") {
            let help = if IN_LIBDEVICE.contains(&intrinsic) {
                format!("call libdevice's `__nv_{intrinsic}f` or `__nv_{intrinsic}`")
            } else {
                "remove the call, or lower it before libnvvm sees it".to_owned()
            };
            (format!("`{construct}`"), format!("Unsupported intrinsic: {construct}"), help)
        } else {
            let (what, symptom, help) =
                fixed(construct).unwrap_or((construct, construct, "leave it out"));
            (what.to_owned(), symptom.to_owned(), help.to_owned())
        };
        Self { what, symptom, help }
    }
}

#[rustfmt::skip]
fn fixed(construct: &str) -> Option<(&str, &str, &str)> {
    const SPACES: &str = "use address space 0 (generic), 1 (global), 3 (shared) or 4 (constant)";
    const ATOMIC_TYPE: &str = "Atomic operations on";
    const LEAVE_OUT: &str = "leave it out";
    Some(match construct {
        "name" | "name-character" =>
            ("a name that PTX cannot spell", "Invalid identifier name", "use only letters, digits, `_` and `$`, with no digit first; or make the symbol `internal`"),
        "linkage-appending" =>
            ("`appending` linkage", "appending linkage is not supported", "join the arrays yourself"),
        "linkage-extern-weak" =>
            ("`extern_weak` linkage", "extern_weak linkage is not supported", "declare it `external`, or give it a `weak` definition"),
        "thread-local" =>
            ("`thread_local`", "unsupported operation", "use an `alloca`, or an array indexed by thread"),
        "variable-section" | "function-section" =>
            ("an explicit section", "Explicit section marker", LEAVE_OUT),
        "function-alignment" =>
            ("a function's alignment", "Explicit alignment is not allowed", LEAVE_OUT),
        "function-gc" =>
            ("a garbage collector's name", "GC names are not supported", LEAVE_OUT),
        "function-prefix" =>
            ("prefix data", "Prefix data is not allowed", LEAVE_OUT),
        "function-prologue" =>
            ("prologue data", "Prologue data is not allowed", LEAVE_OUT),
        "function-personality" =>
            ("exception handling", "Personality function is not allowed", "compile without unwinding: no `personality`, and `call` in place of `invoke`"),
        "kernel-result" =>
            ("a kernel that returns a value", "non-void entry function", "return `void`, and store the result through a pointer"),
        "alias" =>
            ("an alias of a kernel or variable", "aliasee must be a non-kernel function", "refer to the target by its own name"),
        "global-ctors" | "global-dtors" =>
            ("global constructors and destructors", "llvm.global_", "use constant initialisers, or run them from a kernel"),
        "variable-space" | "variable-local" =>
            ("a variable's address space", "address space", SPACES),
        "access-space-2" =>
            ("a load from address space 2", "address space", SPACES),
        "cast-space" | "cast-space-7" | "cast-space-101" =>
            ("a cast of this address space", "address space", "cast only between address space 0 and 1, 3, 4 or 5"),
        "cast-between-spaces" =>
            ("a cast between two specific address spaces", "Cannot cast non-generic pointer", "cast to or from the generic address space, 0"),
        "shared-initialiser" | "shared-zero-initialiser" =>
            ("an initial value for shared memory", "Shared variables can't be initialized", "make the initialiser `undef`, and fill it in the kernel"),
        "initialiser-shared-address" =>
            ("a shared address as an initial value", "Invalid address space for global constant initializer", "store the address at run time"),
        "type-half" =>
            ("the type `half`", "half type is not supported", "keep such values in `i16`, and convert with `llvm.convert.from.fp16`"),
        "type-fp128" | "variable-fp128" | "type-ppc-fp128" =>
            ("a 128-bit floating-point type", "fp128 type is not supported", "use `double`"),
        "type-x86-fp80" =>
            ("the type `x86_fp80`", "x86_fp80 type is not supported", "use `double`"),
        "type-x86-mmx" =>
            ("the type `x86_mmx`", "x86mmx type is not supported", "use `i64` or a vector"),
        "fence" | "fence-single-thread" =>
            ("`fence`", "Illegal instruction: fence", "call `llvm.nvvm.membar.cta`, `llvm.nvvm.membar.gl` or `llvm.nvvm.membar.sys`"),
        "atomic-load" | "atomic-load-relaxed" =>
            ("`load atomic`", "Atomic loads/stores are not supported", "use `load volatile` with a `llvm.nvvm.membar` call, or `ld.acquire` in inline PTX"),
        "atomic-store" | "atomic-store-relaxed" =>
            ("`store atomic`", "Atomic loads/stores are not supported", "use `store volatile` with a `llvm.nvvm.membar` call, or `st.release` in inline PTX"),
        "atomicrmw-nand" =>
            ("`atomicrmw nand`", "atomicrmw does not support", "loop on `cmpxchg`"),
        "atomicrmw-fadd" =>
            ("atomic floating-point addition", "atomicrmw does not support", "use `atom.add.f32` in inline PTX, or another CUDA release"),
        "atomic-narrow" =>
            ("an atomic operation on fewer than 32 bits", ATOMIC_TYPE, "loop on `cmpxchg` of the aligned `i32` that holds the value"),
        "atomicrmw-i128" | "exchange-i128" =>
            ("this atomic operation on `i128`", ATOMIC_TYPE, "use `i64`; from CUDA 12.3 and compute_90, `cmpxchg` takes `i128`"),
        "cmpxchg-pointer" =>
            ("`cmpxchg` of a pointer", ATOMIC_TYPE, "convert it to `i64` with `ptrtoint`"),
        "atomic-space" =>
            ("an atomic operation on constant or local memory", "must point to generic, global, or shared address space", "use global or shared memory, or a plain load and store"),
        "alloca-alignment" =>
            ("an `alloca` aligned to over 8 MiB", "alloca align must be", "lower the alignment"),
        "indirectbr" =>
            ("`indirectbr`", "Illegal instruction: indirectbr", "use `switch`"),
        "blockaddress" =>
            ("`blockaddress`", "blockaddress is not supported", "number the blocks, and use `switch`"),
        "foreign-intrinsic" =>
            ("another processor's intrinsic", "unsupported operation", "keep host-only code out of the device build"),
        _ => return None,
    })
}
