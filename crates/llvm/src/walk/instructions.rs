//! The instructions of every function.
//!
//! `llvm-ir` gives a global operand the type of its contents, not of its address, so only the types
//! that an instruction spells out, and those of local values, are trusted here.

use llvm_ir::instruction::{Atomicity, Call, MemoryOrdering, RMWBinOp, SynchronizationScope};
use llvm_ir::{Constant, HasDebugLoc, Instruction, Module, Operand, Terminator, Type, TypeRef};

use super::{Found, plain, space, types};

const MAX_ALLOCA_ALIGNMENT: u32 = 1 << 23;
const FOREIGN_INTRINSICS: &[&str] = &["llvm.aarch64.", "llvm.amdgcn.", "llvm.arm.", "llvm.x86."];

pub(super) fn walk(module: &Module, found: &mut Found) {
    for function in &module.functions {
        for block in &function.basic_blocks {
            for instruction in &block.instrs {
                let constructs = [
                    operation(instruction, module),
                    address(instruction),
                    result_type(instruction, module)
                        .and_then(|ty| types::excluded(&ty, &module.types)),
                ];
                for construct in constructs.into_iter().flatten() {
                    found.add(construct, &function.name, instruction.get_debug_loc().as_ref());
                }
            }
            if let Terminator::IndirectBr(branch) = &block.term {
                found.add("indirectbr", &function.name, branch.debugloc.as_ref());
            }
        }
    }
}

fn operation<'m>(instruction: &'m Instruction, module: &Module) -> Option<&'m str> {
    let is_relaxed = |atomicity: &Atomicity| {
        matches!(atomicity.mem_ordering, MemoryOrdering::Unordered | MemoryOrdering::Monotonic)
    };
    Some(match instruction {
        Instruction::Fence(fence) => match fence.atomicity.synch_scope {
            SynchronizationScope::SingleThread => "fence-single-thread",
            SynchronizationScope::System => "fence",
        },
        Instruction::Load(load) if is_relaxed(load.atomicity.as_ref()?) => "atomic-load-relaxed",
        Instruction::Load(_) => "atomic-load",
        Instruction::Store(store) if is_block_address(&store.value) => "blockaddress",
        Instruction::Store(store) if is_relaxed(store.atomicity.as_ref()?) => {
            "atomic-store-relaxed"
        }
        Instruction::Store(_) => "atomic-store",
        Instruction::AtomicRMW(rmw) => match (rmw.operation, &*operand_type(&rmw.value, module)?) {
            (_, Type::IntegerType { bits: ..32 }) => "atomic-narrow",
            (RMWBinOp::Xchg, Type::IntegerType { bits: 128 }) => "exchange-i128",
            (_, Type::IntegerType { bits: 128 }) => "atomicrmw-i128",
            (RMWBinOp::Nand, _) => "atomicrmw-nand",
            // LLVM also turns `llvm.nvvm.atomic.load.add` into this.
            (RMWBinOp::FAdd, _) => "atomicrmw-fadd",
            _ => return None,
        },
        Instruction::CmpXchg(exchange) => match *operand_type(&exchange.expected, module)? {
            Type::IntegerType { bits: ..32 } => "atomic-narrow",
            Type::IntegerType { bits: 128 } => "exchange-i128",
            Type::PointerType { .. } => "cmpxchg-pointer",
            _ => return None,
        },
        Instruction::Alloca(alloca) if alloca.alignment > MAX_ALLOCA_ALIGNMENT => {
            "alloca-alignment"
        }
        Instruction::Call(call) => intrinsic(call)?,
        _ => return None,
    })
}

fn is_block_address(operand: &Operand) -> bool {
    operand.as_constant() == Some(&Constant::BlockAddress)
}

/// The intrinsic that `call` calls.
fn intrinsic(call: &Call) -> Option<&str> {
    let Constant::GlobalReference { name, .. } = call.function.as_ref().right()?.as_constant()?
    else {
        return None;
    };
    let name = Some(plain(name)).filter(|name| name.starts_with("llvm."))?;
    if FOREIGN_INTRINSICS.iter().any(|prefix| name.starts_with(prefix)) {
        return Some("foreign-intrinsic");
    }
    Some(without_type_suffixes(name))
}

/// `llvm.sin` for `llvm.sin.v2f32`.
pub(super) fn without_type_suffixes(mut name: &str) -> &str {
    while let Some((stem, suffix)) = name.rsplit_once('.')
        && let [b'f' | b'i' | b'p' | b'v', b'0'..=b'9', ..] = suffix.as_bytes()
    {
        name = stem;
    }
    name
}

fn address(instruction: &Instruction) -> Option<&'static str> {
    let atomic = |pointer| {
        matches!(space_of(pointer)?, space::CONSTANT | space::LOCAL).then_some("atomic-space")
    };
    match instruction {
        Instruction::Load(load) => {
            (space_of(&load.address)? == space::RESERVED).then_some("access-space-2")
        }

        Instruction::AtomicRMW(rmw) => atomic(&rmw.address),
        Instruction::CmpXchg(exchange) => atomic(&exchange.address),
        Instruction::AddrSpaceCast(cast) => {
            match (space_of(&cast.operand)?, pointee_space(&cast.to_type)?) {
                (space::GENERIC, other) | (other, space::GENERIC) => match other {
                    space::GLOBAL | space::SHARED | space::CONSTANT | space::LOCAL => None,
                    space::SHARED_CLUSTER => Some("cast-space-7"),
                    space::PARAMETER => Some("cast-space-101"),
                    _ => Some("cast-space"),
                },
                // Shared memory is part of the cluster's.
                (space::SHARED_CLUSTER, _) | (_, space::SHARED_CLUSTER) => Some("cast-space-7"),
                _ => Some("cast-between-spaces"),
            }
        }
        _ => None,
    }
}

fn space_of(pointer: &Operand) -> Option<u32> {
    match pointer {
        Operand::LocalOperand { ty, .. } => pointee_space(ty),
        _ => None,
    }
}

fn pointee_space(ty: &Type) -> Option<u32> {
    match ty {
        Type::PointerType { addr_space } => Some(*addr_space),
        _ => None,
    }
}

fn operand_type(operand: &Operand, module: &Module) -> Option<TypeRef> {
    use Constant::{Float, Int, Null};
    let is_trusted = matches!(operand.as_constant(), None | Some(Int { .. } | Float(_) | Null(_)));
    is_trusted.then(|| module.type_of(operand))
}

/// The type that `instruction` keeps, moves or computes with.
fn result_type(instruction: &Instruction, module: &Module) -> Option<TypeRef> {
    match instruction {
        Instruction::Alloca(alloca) => Some(alloca.allocated_type.clone()),
        Instruction::Store(store) => operand_type(&store.value, module),
        Instruction::Load(_)
        | Instruction::Call(_)
        | Instruction::Phi(_)
        | Instruction::BitCast(_)
        | Instruction::FPExt(_)
        | Instruction::FPTrunc(_)
        | Instruction::SIToFP(_)
        | Instruction::UIToFP(_)
        | Instruction::FAdd(_)
        | Instruction::FSub(_)
        | Instruction::FMul(_)
        | Instruction::FDiv(_)
        | Instruction::FRem(_)
        | Instruction::FNeg(_) => Some(module.type_of(instruction)),
        _ => None,
    }
}
