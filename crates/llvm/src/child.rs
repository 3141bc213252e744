//! The child's side.

use std::io::{self, Read};
use std::time::Duration;
use std::{panic, process, thread};

use inkwell::context::Context;
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::read::{self, Failure};
use crate::{Reply, walk};

/// For each megabyte of the module, or part of one.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MEMORY_LIMIT: u64 = 4 << 30;

/// Limits this process, reads a module from stdin, and writes the reply to stdout.
pub fn serve() -> io::Result<()> {
    for (resource, limit) in [(Resource::As, MEMORY_LIMIT), (Resource::Core, 0)] {
        // This fails only where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }

    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let time_limit = TIME_LIMIT * (1 + (bytes.len() >> 20) as u32);
    thread::spawn(move || {
        thread::sleep(time_limit);
        process::abort();
    });
    let reply = panic::catch_unwind(|| examine(&bytes))
        .unwrap_or_else(|_| Err("it has a construct that `llvm-ir` cannot represent".into()));
    Ok(serde_json::to_writer(io::BufWriter::new(io::stdout()), &reply)?)
}

fn examine(bytes: &[u8]) -> Reply {
    let outline = nvscan_nvvm::Module::parse(bytes).map_err(|error| error.to_string())?;
    let context = Context::create();
    match read::parse_and_verify(&context, bytes, &outline) {
        Ok(module) => walk::constructs(&module, &outline),
        Err(Failure::Invalid(occurrence)) => Ok(vec![*occurrence]),
        Err(Failure::Unreadable(why)) => Err(format!("LLVM 19 cannot read it: {why}")),
    }
}
