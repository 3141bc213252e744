//! The command line that GNU ld, gold, lld and mold share.

use crate::arguments::Argument;
use crate::{HostLink, Input, InputName, Invocation, OutputKind};

/// Options whose value may be a separate argument, and does not matter here.
const WITH_VALUE: [&str; 25] = [
    "rpath",
    "rpath-link",
    "R",
    "soname",
    "h",
    "m",
    "e",
    "entry",
    "dynamic-linker",
    "I",
    "Map",
    "plugin",
    "plugin-opt",
    "dynamic-list",
    "dependency-file",
    "hash-style",
    "sysroot",
    "y",
    "trace-symbol",
    "init",
    "fini",
    "O",
    "mllvm",
    "retain-symbols-file",
    "export-dynamic-symbol",
];

/// Reads linker arguments into `link`, and records it in `invocation` if it has inputs.
pub fn parse<'a>(
    mut rest: impl Iterator<Item = Argument<'a>>,
    mut link: HostLink,
    invocation: &mut Invocation,
) {
    // The options in force, kept as the input that would come next.
    let mut state = Input::new(InputName::File(String::new()), 0);
    let mut saved = Vec::new();
    let mut groups = 0;
    let rest = &mut rest;
    while let Some(argument) = rest.next() {
        let mut add = |name, word| link.inputs.push(Input { name, word, ..state.clone() });
        if !argument.text.starts_with('-') {
            add(InputName::path(argument.text), argument.word);
            continue;
        }
        // Long options take one dash or two.
        let option = argument.with(argument.text.trim_start_matches('-'));
        if let Some(name) = option.value(&["library"], rest).or_else(|| argument.joined("-l", rest))
        {
            add(InputName::library(name.text), name.word);
        } else if let Some(path) =
            option.value(&["library-path"], rest).or_else(|| argument.joined("-L", rest))
        {
            link.search.push(path.text.to_owned());
        } else if let Some(path) = option.value(&["o", "output"], rest) {
            invocation.output = Some(path.text.to_owned());
        } else if let Some(symbol) = option.value(&["u", "undefined", "require-defined"], rest) {
            link.requested.push(symbol.text.to_owned());
        } else if let Some(value) = option.value(&["defsym", "wrap"], rest) {
            link.provided.extend(value.text.split('=').next().map(str::to_owned));
        } else if option.value(&["version-script", "exclude-libs"], rest).is_some() {
            link.hides_symbols = true;
        } else if option.value(&["script"], rest).or_else(|| argument.joined("-T", rest)).is_some()
        {
            link.has_script = true;
        } else if let Some(method) = option.value(&["unresolved-symbols"], rest) {
            link.allows_undefined =
                Some(matches!(method.text, "ignore-all" | "ignore-in-object-files"));
        } else if let Some(keyword) = argument.joined("-z", rest) {
            match keyword.text {
                "defs" => link.allows_undefined = Some(false),
                "muldefs" => link.allows_duplicates = true,
                "undefs" => link.allows_undefined = Some(true),
                _ => {}
            }
        } else if option.value(&WITH_VALUE, rest).is_none() {
            match option.text {
                "start-group" | "(" => {
                    groups += 1;
                    saved.push(state.clone());
                    state.group = state.group.or(Some(groups));
                }
                "end-group" | ")" => state.group = saved.pop().and_then(|outer| outer.group),
                "push-state" => saved.push(state.clone()),
                "pop-state" => state = Input { group: state.group, ..saved.pop().unwrap_or(state) },
                "whole-archive" | "no-whole-archive" => {
                    state.whole_archive = !option.text.starts_with("no-")
                }
                "as-needed" | "no-as-needed" => {
                    state.as_needed = Some(!option.text.starts_with("no-"))
                }
                "Bstatic" | "static" | "dn" | "non_shared" => state.static_only = true,
                "Bdynamic" | "dy" | "call_shared" => state.static_only = false,
                "shared" | "Bshareable" => link.output_kind = OutputKind::Shared,
                "r" | "relocatable" | "i" | "Ur" => link.output_kind = OutputKind::Relocatable,
                "no-undefined" => link.allows_undefined = Some(false),
                "warn-unresolved-symbols" | "noinhibit-exec" => link.allows_undefined = Some(true),
                "allow-multiple-definition" => link.allows_duplicates = true,
                "gc-sections" | "no-gc-sections" => {
                    link.collects_sections = !option.text.starts_with("no-")
                }
                "export-dynamic" | "E" => link.exports_all = true,
                _ => {}
            }
        }
    }
    let names = link.inputs.iter().map(|input| &input.name);
    invocation.sources = names.filter_map(source_path).collect();
    invocation.host_link = link.inputs.iter().any(|input| input.word != 0).then_some(link);
}

fn source_path(name: &InputName) -> Option<String> {
    match name {
        InputName::Source(path) => Some(path.clone()),
        _ => None,
    }
}
