//! The recipes of the `build.make` that CMake writes for a target.

use rustc_hash::FxHashMap;

use crate::MAX_COMMAND_BYTES;

/// Each recipe line of `makefile` that passes `-o`, with its line number. Variables that it or
/// `flags` (the target's `flags.make`) define are expanded, up to [`MAX_COMMAND_BYTES`] in all;
/// the others stay as written.
pub fn recipes(makefile: &str, flags: &str) -> Vec<(usize, String)> {
    let definitions = makefile.lines().chain(flags.lines());
    let variables: FxHashMap<_, _> = definitions.filter_map(|line| line.split_once(" =")).collect();
    let mut budget = MAX_COMMAND_BYTES;
    let mut expand = |recipe: &str| {
        let mut parts = recipe.trim_start_matches(['\t', '@']).split("$(");
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_once(')').unwrap_or_default();
            match variables.get(name).filter(|value| value.len() <= budget) {
                Some(value) => {
                    budget -= value.len();
                    expanded.extend([value.trim(), rest]);
                }
                None => expanded.extend(["$(", part]),
            }
        }
        expanded.replace("$$", "$")
    };
    let lines = makefile.lines().zip(1..);
    let recipes = lines.filter(|(line, _)| line.starts_with('\t') && line.contains(" -o "));
    recipes.map(|(line, number)| (number, expand(line))).collect()
}
