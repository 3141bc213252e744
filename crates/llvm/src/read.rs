//! Parses and verifies a module with LLVM 19.
//!
//! libnvvm is built on other LLVM versions, so a complaint proves a module invalid only if every
//! version would make it.

use inkwell::context::Context;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;

use crate::Occurrence;

const COMPLAINTS_OF_EVERY_PARSER: &[&str] = &[
    "defined with type",
    "expected instruction opcode",
    "expected type",
    "invalid cast opcode",
    "multiple definition of local value",
    "use of undefined",
    "value doesn't match function result type",
];

const COMPLAINTS_OF_EVERY_VERIFIER: &[&str] = &[
    "Entry block to function must not have predecessors",
    "Instruction does not dominate all uses",
    "Only PHI nodes may reference their own value",
    "PHI node",
    "PHINode should have one entry for each predecessor",
];

pub(crate) enum Failure {
    Invalid(Box<Occurrence>),
    Unreadable(String),
}

pub(crate) fn parse_and_verify<'c>(
    context: &'c Context,
    bytes: &[u8],
    outline: &nvscan_nvvm::Module,
) -> Result<Module<'c>, Failure> {
    keep_parser_from_verifying();
    let buffer = MemoryBuffer::create_from_memory_range_copy(bytes, "module");
    let module = context
        .create_module_from_ir(buffer)
        .map_err(|error| parse_failure(&error.to_string_lossy(), bytes, outline))?;
    let Err(log) = module.verify() else { return Ok(module) };
    let log = log.to_string_lossy();
    let is_universal =
        |line: &&str| COMPLAINTS_OF_EVERY_VERIFIER.iter().any(|c| line.starts_with(c));
    let Some(complaint) = log.lines().find(is_universal) else { return Ok(module) };
    let culprit = module.get_functions().find(|function| !function.verify(false));
    Err(Failure::Invalid(Box::new(Occurrence {
        construct: "invalid-structure".into(),
        symbol: culprit.map(|function| function.get_name().to_string_lossy().into_owned()),

        complaint: Some(complaint.trim_end_matches('!').into()),
        ..Occurrence::default()
    })))
}

/// By default the parser verifies a module that has debug information, and aborts if it is invalid.
#[allow(unsafe_code)]
fn keep_parser_from_verifying() {
    let arguments = [c"nvscan".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
    // SAFETY: the count matches the array, and every string is static and ends in NUL.
    unsafe { LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()) }
}

/// `log` starts `module:LINE:COLUMN: error: COMPLAINT` for text, and `error: COMPLAINT` for bitcode.
fn parse_failure(log: &str, text: &[u8], outline: &nvscan_nvvm::Module) -> Failure {
    let first_line = log.lines().next().unwrap_or_default();
    let (place, complaint) = first_line.split_once("error: ").unwrap_or(("", first_line));
    let line = place.split(':').find_map(|part| part.parse().ok());
    // An instruction that is newer than LLVM 19 reads as a typing mistake.
    let is_newer = outline.syntax.iter().any(|syntax| syntax.name == "ptrtoaddr");
    let is_universal = COMPLAINTS_OF_EVERY_PARSER.iter().any(|c| complaint.contains(c));
    let Some(line) = line.filter(|_| is_universal && !is_newer) else {
        return Failure::Unreadable(complaint.into());
    };
    Failure::Invalid(Box::new(Occurrence {
        construct: "invalid-text".into(),
        symbol: function_around(line, text, outline),

        line: Some(line),
        complaint: Some(complaint.into()),
        ..Occurrence::default()
    }))
}

/// The last function to start by `line`, unless a line that starts with `}` has closed it.
fn function_around(line: u32, text: &[u8], outline: &nvscan_nvvm::Module) -> Option<String> {
    let last = outline.definitions.iter().rfind(|definition| definition.line <= Some(line))?;
    let mut since =
        text.split(|&byte| byte == b'\n').take(line as usize - 1).skip(last.line? as usize);
    (last.is_function && !since.any(|line| line.starts_with(b"}"))).then(|| last.name.to_string())
}
