//! What can be learnt about a command's program by reading it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use nvscan_model::{Command, Tool, Toolkit};
use rustc_hash::FxHashMap;

use crate::{file, toolkit};

/// Remembers each answer, since a build names the same few programs throughout.
pub struct Programs<'a> {
    chosen: Option<&'a Arc<Toolkit>>,
    toolkits: FxHashMap<PathBuf, Option<Arc<Toolkit>>>,
    as_needed: FxHashMap<PathBuf, bool>,
}

impl<'a> Programs<'a> {
    pub fn new(chosen: Option<&'a Arc<Toolkit>>) -> Self {
        Self { chosen, toolkits: FxHashMap::default(), as_needed: FxHashMap::default() }
    }

    /// The user's toolkit, else that of `program`.
    pub fn toolkit(&mut self, program: Option<&Path>) -> Option<Arc<Toolkit>> {
        let read = |program: &PathBuf| toolkit::of_program(program).map(Arc::new);
        self.chosen
            .cloned()
            .or_else(|| self.toolkits.entry(program?.to_owned()).or_insert_with_key(read).clone())
    }

    /// Sets the program and the toolkit of `command`.
    pub fn identify(&mut self, command: &mut Command, of_tree: Option<Arc<Toolkit>>) {
        let name = &command.words[0];
        let is_cuda_tool = matches!(command.invocation.tool, Tool::Nvcc | Tool::Nvlink);
        // The nvcc on this machine's PATH need not be the one that a recorded command ran.
        command.program = match name.contains('/') {
            true => Some(command.directory.join(name)),
            false => on_path(name).filter(|_| command.typed || !is_cuda_tool),
        };
        command.toolkit =
            self.toolkit(command.program.as_deref().filter(|_| is_cuda_tool)).or(of_tree);
    }

    /// Whether the compiler passes `--as-needed` unasked, as Debian's and Ubuntu's GCC do. That
    /// stands in the specs that are compiled into it.
    pub fn links_as_needed(&mut self, command: &Command) -> bool {
        let applies = command.invocation.tool == Tool::Gcc
            && !command.words.iter().any(|word| word.starts_with("-fsanitize="));
        let read = |program: &PathBuf| {
            file::read(program).is_ok_and(|bytes| {
                memchr::memmem::find(&bytes, b"%{!fsanitize=*:--as-needed}").is_some()
            })
        };
        command
            .program
            .clone()
            .filter(|_| applies)
            .is_some_and(|program| *self.as_needed.entry(program).or_insert_with_key(read))
    }
}

/// The first file of that name in a directory of `PATH`.
pub fn on_path(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
}
