//! The meaning of named metadata, which is the same in bitcode and text.

use std::collections::HashSet;

use crate::Module;

/// One element of a metadata node.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Operand<'m> {
    Text(&'m str),
    Integer(u32),
    Symbol(&'m str),
    Other,
}

/// Fills in the fields that come from metadata. `nodes` gives the nodes listed under a name.
pub(crate) fn apply<'m>(module: &mut Module, nodes: impl Fn(&str) -> Vec<Vec<Operand<'m>>>) {
    use Operand::{Integer, Symbol, Text};

    // In bitcode, many nodes can share one long string. Its address tells so without reading it.
    let mut addresses = HashSet::new();
    let mut is_new = |text: &str| addresses.insert((text.as_ptr(), text.len()));

    let mut seen = HashSet::new();
    for node in nodes("llvm.ident") {
        if let [Text(ident)] = node[..]
            && is_new(ident)
            && seen.insert(ident)
        {
            module.idents.push(ident.to_owned());
        }
    }

    if let Some(node) = nodes("nvvmir.version").first()
        && let [Integer(major), Integer(minor), ref rest @ ..] = node[..]
    {
        module.nvvmir_version = Some((major, minor));
        if let [Integer(major), Integer(minor)] = *rest {
            module.debug_version = Some((major, minor));
        }
    }

    let mut kernels = HashSet::new();
    for node in nodes("nvvm.annotations") {
        if let [Symbol(name), ref properties @ ..] = node[..]
            && properties.chunks(2).any(|pair| matches!(pair, [Text("kernel"), Integer(1)]))
            && is_new(name)
        {
            kernels.insert(name);
        }
    }
    for definition in &mut module.definitions {
        definition.is_kernel |= definition.is_function && kernels.contains(&*definition.name);
    }
}

/// Drops repeats, which linking modules together leaves in a list of nodes.
pub(crate) fn distinct(ids: &[u64]) -> impl Iterator<Item = u64> {
    let mut seen = HashSet::new();
    ids.iter().copied().filter(move |id| seen.insert(*id))
}
