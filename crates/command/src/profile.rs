//! `nvcc.profile`, which tells nvcc where the rest of its toolkit lies, and the scripts that
//! distributions install in nvcc's place.

use rustc_hash::FxHashMap;

use crate::shell;

/// No path is longer, so a longer value comes from variables that multiply each other.
const MAX_VALUE_BYTES: usize = 1 << 16;
/// How many assignments are read. NVIDIA's profiles have about ten.
const MAX_ASSIGNMENTS: usize = 1024;

/// The variables of a profile. One that depends on an unknown variable is itself unknown.
#[derive(Debug, Clone)]
pub struct Profile(FxHashMap<String, Option<String>>);

impl Profile {
    /// Evaluates `text` for the nvcc in directory `here`. `target_dir` is what nvcc sets
    /// `_TARGET_DIR_` to: `targets/<platform>` where that exists, else nothing.
    pub fn parse(text: &str, here: &str, target_dir: &str) -> Self {
        let target_size = if target_dir.is_empty() { "64" } else { "" };
        let preset = [
            ("_HERE_", here),
            ("_THERE_", here),
            ("_TARGET_DIR_", target_dir),
            ("_TARGET_SIZE_", target_size),
            ("_NVVM_BRANCH_", "nvvm"),
            ("_CUDART_", "cudart"),
            ("_SPACE_", " "),
        ];
        let preset = preset.map(|(name, value)| (name.to_owned(), Some(value.to_owned())));
        let mut profile = Self(preset.into_iter().collect());
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for (left, right) in lines.filter_map(|line| line.split_once('=')).take(MAX_ASSIGNMENTS) {
            profile.assign(left, right);
        }
        profile
    }

    /// `?=` sets a default, `+=` prepends and `=+` appends.
    fn assign(&mut self, left: &str, right: &str) {
        let name = left.trim_end_matches(['+', '?']).trim();
        if left.ends_with('?') && self.0.contains_key(name) {
            return;
        }
        let old = self.0.get(name).cloned().unwrap_or(Some(String::new()));
        let mut value = self.expand(right.trim_start_matches('+').trim());
        if left.ends_with('+') {
            value = value.zip(old).map(|(value, old)| value + &old);
        } else if right.starts_with('+') {
            value = value.zip(old).map(|(value, old)| old + &value);
        }
        self.0.insert(name.to_owned(), value.filter(|value| value.len() <= MAX_VALUE_BYTES));
    }

    fn expand(&self, value: &str) -> Option<String> {
        let mut parts = value.split("$(");
        let mut expanded = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) =
                part.split_once(')').filter(|_| expanded.len() <= MAX_VALUE_BYTES)?;
            expanded.extend([self.get(name)?, rest]);
        }
        Some(expanded)
    }

    /// A variable's value.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_deref()
    }

    /// The directories that nvcc adds with `-L`.
    pub fn library_directories(&self) -> Vec<String> {
        let words = self.get("LIBRARIES").and_then(shlex::split).unwrap_or_default();
        words.iter().filter_map(|word| word.strip_prefix("-L")).map(str::to_owned).collect()
    }
}

/// The nvcc or nvlink that a shell script hands all its arguments to, as in
/// `exec /path/nvcc "$@"`. A path that the script takes from its own directory comes out relative.
pub fn wrapped_program(script: &str) -> Option<String> {
    const OWN_DIRECTORY: [&str; 4] =
        ["$(dirname \"$0\")", "$(dirname $0)", "`dirname $0`", "${0%/*}"];
    let mut script = script.strip_prefix("#!")?.to_owned();
    for idiom in OWN_DIRECTORY {
        script = script.replace(idiom, ".");
    }
    let forwards =
        |step: &shell::Step| step.words.iter().any(|word| word == "$@" || word == "${@}");
    let is_cuda_program = |word: &String| {
        let name = word.rsplit_once('/').map_or("", |(_, name)| name);
        (name.contains("nvcc") || name.contains("nvlink")) && !word.contains(['$', '='])
    };
    let steps = script.lines().flat_map(shell::steps).filter(forwards);
    steps.flat_map(|step| step.words).find(is_cuda_program)
}
