//! LLVM IR, as bitcode or text.

use bytes::Bytes;
use nvscan_model::ir::{IrDefinition, IrModule};
use nvscan_model::{Artifact, Stored};
use nvscan_nvvm::Module;

/// Adds the module in `bytes` to `artifact`, if it is for NVPTX.
pub fn read(bytes: Bytes, artifact: &mut Artifact) -> Result<(), String> {
    let module = Module::parse(&bytes).map_err(|error| error.to_string())?;
    if module.is_nvptx() {
        let definitions = module.definitions.into_iter().map(|definition| IrDefinition {
            name: definition.name.into(),
            is_function: definition.is_function,
            is_kernel: definition.is_kernel,
            line: definition.line,
        });
        artifact.ir.push(IrModule {
            is_bitcode: nvscan_nvvm::is_bitcode(&bytes),
            triple: module.triple.map(Into::into),
            layout: module.layout.map(Into::into),
            producer: module.producer.map(Into::into),
            idents: module.idents,
            nvvmir_version: module.nvvmir_version.map(Into::into),
            debug_version: module.debug_version.map(Into::into),
            syntax: module.syntax,
            definitions: definitions.collect(),
            lines: module.lines,
            stored: Stored::plain(bytes.clone()),
            examined: Default::default(),
        });
    }
    Ok(())
}
