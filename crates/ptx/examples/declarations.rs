//! Lists what a PTX file declares: `cargo run --example declarations -- FILE`.

use std::error::Error;

use nvscan_ptx::Module;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: declarations FILE")?;
    let text = std::fs::read_to_string(path)?;
    let module = Module::parse(&text)?;
    println!("{:?}", module.header);
    for declaration in &module.declarations {
        let verb = if declaration.is_definition() { "defines" } else { "declares" };
        println!("  {verb} {:?} {:?} {}", declaration.linkage, declaration.kind, declaration.name);
    }
    Ok(())
}
