//! The recipes of the `build.make` that CMake writes for a target.

use rustc_hash::FxHashMap;

use crate::MAX_COMMAND_BYTES;

/// Each recipe line of `makefile` that passes `-c`, with its line number, and with the
/// variables of `flags` (the target's `flags.make`) expanded.
pub fn compile_recipes(makefile: &str, flags: &str) -> Vec<(usize, String)> {
    let variables: FxHashMap<_, _> =
        flags.lines().filter_map(|line| line.split_once(" = ")).collect();
    let expand = |recipe: &str| {
        let mut parts = recipe.split("$(");
        let mut expanded = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) =
                part.split_once(')').filter(|_| expanded.len() <= MAX_COMMAND_BYTES)?;
            expanded.extend([variables.get(name).copied().unwrap_or_default(), rest]);
        }
        Some(expanded.replace("$$", "$"))
    };
    let recipes = makefile
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.starts_with('\t') && line.contains(" -c "));
    recipes.filter_map(|(line, number)| Some((number, expand(line)?))).collect()
}
