//! Lists the kernels of a cubin: `cargo run --example kernels -- FILE`.

use std::error::Error;

use nvscan_elf::{Cubin, CubinSymbolKind};

fn main() -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(std::env::args_os().nth(1).ok_or("usage: kernels FILE")?)?;
    let cubin = Cubin::parse(&bytes)?;
    println!("sm_{}, ABI {}", cubin.sm(), cubin.abi());
    for symbol in cubin.symbols()? {
        if symbol.kind == CubinSymbolKind::Kernel {
            println!("  {}: {} bytes, {:?}", symbol.name, symbol.size, symbol.resources);
        }
    }
    Ok(())
}
