//! Prints what a file of IR says about itself: `cargo run --example summary -- module.bc`.

use nvscan_nvvm::{Module, OpaqueHeader};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: summary FILE")?;
    let bytes = std::fs::read(path)?;
    if let Some(header) = OpaqueHeader::parse(&bytes) {
        println!("{header:?}");
        return Ok(());
    }
    let module = Module::parse(&bytes)?;
    println!("triple    {:?}", module.triple);
    println!("layout    {:?}", module.layout);
    println!("producer  {:?} {:?}", module.producer, module.idents);
    println!("version   {:?}", module.nvvmir_version);
    for definition in &module.definitions {
        let kind = if definition.is_kernel { "kernel" } else { "defines" };
        println!("{kind:9} {} ({:?})", definition.name, definition.linkage);
    }
    Ok(())
}
