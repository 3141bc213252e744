//! The facts of PTX.

use memchr::memmem;
use nvscan_ptx::{Declaration, Kind, Lexer, Module, Token};
use nvscan_sass::{Class, Instruction};

use super::{Behaviour, Callees, KernelFacts, Wait};
use crate::device::ptx::listed;

pub const GLOBAL_STORE: &str = "st.global";

/// For each symbol that the image lists, the facts if it is a kernel.
pub fn facts(module: &Module) -> Vec<Option<KernelFacts>> {
    listed(module).map(of_kernel).collect()
}

/// Most kernels plainly store, so only the others have their instructions read.
fn of_kernel(kernel: &Declaration) -> Option<KernelFacts> {
    let body = kernel.body.filter(|_| kernel.kind == Kind::Entry)?;
    let has = |text: &str| memmem::find(body.as_bytes(), text.as_bytes()).is_some();
    Some(KernelFacts {
        behaviour: if has(GLOBAL_STORE) { Behaviour::Acts } else { behaviour(kernel) },
        spills: None,
        local_instructions: None,
        fp64_instructions: None,
        serialises_wgmma: None,
        reads_global_memory: has("ld.global"),
        triggers: has("griddepcontrol.launch_dependents"),
        wait: match has("griddepcontrol.wait") {
            true => Wait::Somewhere,
            false if has("call.uni") && callees(&kernel.instructions()) == Callees::Other => {
                Wait::Unknown
            }
            false => Wait::Never,
        },
    })
}

fn behaviour(kernel: &Declaration) -> Behaviour {
    let instructions = kernel.instructions();
    let without_effect = |instruction| {
        Some(as_machine_code(instruction))
            .filter(|it| !matches!(it.class, Class::Effect | Class::Unknown))
    };
    match instructions.iter().map(without_effect).collect::<Option<Vec<_>>>() {
        Some(program) => Behaviour::without_effect(&program[..], callees(&instructions)),
        None => Behaviour::Acts,
    }
}

pub(super) fn callees(instructions: &[nvscan_ptx::Instruction]) -> Callees {
    let calls = instructions.iter().filter(|it| it.mnemonic() == "call");
    Callees::named(calls.map(|call| {
        // The place for its result comes first, in parentheses.
        let rest = call.operands.strip_prefix('(').and_then(|it| it.split_once(')'));
        let mut tokens = Lexer::new(rest.map_or(call.operands, |it| it.1));
        let name =
            tokens.find_map(|token| if let Token::Word(name) = token { Some(name) } else { None });
        name.unwrap_or_default()
    }))
}

pub fn as_machine_code(instruction: &nvscan_ptx::Instruction) -> Instruction {
    let has =
        |modifier: &str| instruction.modifiers().any(|it| it.split(':').next() == Some(modifier));
    let is_own = || {
        ["param", "const", "shared"].into_iter().any(has) && !instruction.opcode.contains("cluster")
    };
    let class = match instruction.mnemonic() {
        "ld" | "st" if is_own() => Class::Other,
        "ld" if has("local") => Class::LocalLoad,
        "st" if has("local") => Class::LocalStore,
        // ptxas may find that a generic address is global.
        "ld" | "ldu" => Class::GlobalLoad,
        "st" => Class::Effect,
        "bra" => Class::Branch,
        "brx" => Class::IndirectBranch,
        "call" => Class::Call,
        "ret" | "exit" => Class::Exit,
        "trap" => Class::Trap,
        "griddepcontrol" if has("wait") => Class::Wait,
        // These work only on registers, or within the block.
        "abs" | "activemask" | "add" | "and" | "bar" | "barrier" | "bfe" | "bfi" | "bfind"
        | "brev" | "clz" | "cnot" | "cos" | "cvt" | "cvta" | "div" | "elect" | "ex2" | "fence"
        | "fma" | "isspacep" | "lg2" | "lop3" | "mad" | "mapa" | "max" | "membar" | "min"
        | "mov" | "mul" | "neg" | "not" | "or" | "popc" | "prmt" | "rcp" | "rem" | "rsqrt"
        | "selp" | "set" | "setp" | "shf" | "shfl" | "shl" | "shr" | "sin" | "slct" | "sqrt"
        | "sub" | "vote" | "xor" => Class::Other,
        _ => Class::Unknown,
    };
    let factor = |modifier: &str| match (modifier.get(..1)?, modifier[1..].parse::<u8>().ok()?) {
        ("v", width) => Some(width),
        ("b" | "f" | "s" | "u", bits) => Some(bits / 8),
        _ => None,
    };
    Instruction {
        class,
        predicate: None,
        is_conditional: instruction.is_predicated,
        target: instruction.target,
        bytes: match class {
            Class::GlobalLoad | Class::LocalLoad | Class::LocalStore => {
                instruction.modifiers().filter_map(factor).fold(1, u8::saturating_mul)
            }
            _ => 0,
        },
        is_read_only: class == Class::GlobalLoad && has("nc"),
    }
}
