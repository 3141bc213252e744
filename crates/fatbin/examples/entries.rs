//! Lists the images of a fatbin file: `cargo run --example entries -- FILE`.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(std::env::args_os().nth(1).ok_or("usage: entries FILE")?)?;
    let mut buffer = Vec::new();
    for found in nvscan_fatbin::containers(&bytes) {
        let (offset, container) = found?;
        println!("container at {offset:#x}");
        for entry in container.entries {
            let content = match entry.payload {
                Some(payload) => format!("{} bytes", payload.read(&mut buffer)?.len()),
                None => "opaque".to_owned(),
            };
            println!("  {:?} for sm_{}: {content}", entry.kind, entry.sm);
        }
    }
    Ok(())
}
