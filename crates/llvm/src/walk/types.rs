//! The types that NVVM lacks.

use llvm_ir::Type;
use llvm_ir::types::{FPType, NamedStructDef, Types};

/// The first such type that `ty` is or holds. What a pointer points to does not count.
pub(super) fn excluded(ty: &Type, types: &Types) -> Option<&'static str> {
    match ty {
        Type::FPType(FPType::Half) => Some("type-half"),
        Type::FPType(FPType::FP128) => Some("type-fp128"),
        Type::FPType(FPType::X86_FP80) => Some("type-x86-fp80"),
        Type::FPType(FPType::PPC_FP128) => Some("type-ppc-fp128"),
        Type::X86_MMXType => Some("type-x86-mmx"),
        Type::VectorType { element_type, .. } | Type::ArrayType { element_type, .. } => {
            excluded(element_type, types)
        }
        Type::StructType { element_types, .. } => {
            element_types.iter().find_map(|field| excluded(field, types))
        }
        Type::NamedStructType { name } => match types.named_struct_def(name)? {
            NamedStructDef::Defined(body) => excluded(body, types),
            NamedStructDef::Opaque => None,
        },
        _ => None,
    }
}
