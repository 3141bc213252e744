//! Global variables and aliases.

use std::collections::HashSet;

use llvm_ir::module::GlobalVariable;
use llvm_ir::{Constant, Module, Name};

use super::{Found, plain, space, types};

pub(super) fn walk(module: &Module, kernels: &HashSet<&str>, found: &mut Found) {
    let shared = module.global_vars.iter().filter(|variable| variable.addr_space == space::SHARED);
    let shared: HashSet<_> = shared.map(|variable| &variable.name).collect();

    for variable in &module.global_vars {
        let initialiser = variable.initializer.as_deref();
        let holds_shared_address =
            initialiser.and_then(base).is_some_and(|name| shared.contains(name));
        let constructs = [
            special(variable),
            placement(variable),
            initialiser.and_then(|value| contents(value, module)),
            holds_shared_address.then_some("initialiser-shared-address"),
        ];
        for construct in constructs.into_iter().flatten() {
            found.add(construct, plain(&variable.name), variable.debugloc.as_ref());
        }
    }

    for alias in &module.global_aliases {
        if let Constant::GlobalReference { name, .. } = &*alias.aliasee
            && (kernels.contains(plain(name)) || module.get_global_var_by_name(name).is_some())
        {
            found.add("alias", plain(&alias.name), None);
        }
    }
}

/// The global into which a constant address points.
fn base(address: &Constant) -> Option<&Name> {
    match address {
        Constant::GlobalReference { name, .. } => Some(name),
        Constant::AddrSpaceCast(cast) => base(&cast.operand),
        Constant::GetElementPtr(element) => base(&element.address),
        _ => None,
    }
}

fn special(variable: &GlobalVariable) -> Option<&'static str> {
    let has_entries = matches!(variable.initializer.as_deref(), Some(Constant::Array { .. }));
    match (plain(&variable.name), variable.section.as_deref()) {
        ("llvm.global_ctors", _) if has_entries => Some("global-ctors"),
        ("llvm.global_dtors", _) if has_entries => Some("global-dtors"),
        (_, None | Some("" | "llvm.metadata")) => None,
        (_, Some(_)) => Some("variable-section"),
    }
}

fn placement(variable: &GlobalVariable) -> Option<&'static str> {
    match variable.addr_space {
        space::GENERIC | space::GLOBAL | space::CONSTANT => None,
        space::SHARED => match variable.initializer.as_deref()? {
            Constant::Undef(_) | Constant::Poison(_) => None,
            value if is_zero(value) => Some("shared-zero-initialiser"),
            _ => Some("shared-initialiser"),
        },
        space::LOCAL => Some("variable-local"),
        _ => Some("variable-space"),
    }
}

fn is_zero(value: &Constant) -> bool {
    use llvm_ir::constant::Float::{Double, Single};
    matches!(
        value,
        Constant::Int { value: 0, .. }
            | Constant::Float(Single(0.0) | Double(0.0))
            | Constant::Null(_)
            | Constant::AggregateZero(_)
    )
}

fn contents(value: &Constant, module: &Module) -> Option<&'static str> {
    match value {
        Constant::Float(llvm_ir::constant::Float::Quadruple) => Some("variable-fp128"),
        Constant::Float(_) => types::excluded(&module.type_of(value), &module.types),
        Constant::AggregateZero(ty)
        | Constant::Undef(ty)
        | Constant::Array { element_type: ty, .. } => types::excluded(ty, &module.types),
        _ => None,
    }
}
