//! Lists the links of a Ninja build: `cargo run --example links -- BUILD_DIR`.

use std::error::Error;
use std::fs::read_to_string;
use std::path::PathBuf;

use nvscan_command::{Input, Invocation, Tool, ninja, shell};

fn main() -> Result<(), Box<dyn Error>> {
    let build = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: links BUILD_DIR")?);
    let manifest = read_to_string(build.join("build.ninja"))?;
    let edges = ninja::edges(&manifest, |name| read_to_string(build.join(name)).ok())?;
    for step in edges.iter().flat_map(|edge| shell::steps(&edge.command)) {
        let Some((start, tool)) = Tool::find(&step.words) else { continue };
        let invocation = Invocation::parse_as(tool, &step.words[start..]);
        let output = invocation.output.as_deref().unwrap_or("a.out");
        if let Some(link) = &invocation.device_link {
            println!("{output}: nvlink reads {}", names(&link.inputs));
        }
        if let Some(link) = &invocation.host_link {
            println!("{output}: {} reads {}", link.linker, names(&link.inputs));
        }
    }
    Ok(())
}

fn names(inputs: &[Input]) -> String {
    inputs.iter().map(|input| input.name.to_string()).collect::<Vec<_>>().join(" ")
}
