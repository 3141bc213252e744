//! Shows symbols as their authors wrote them.

use std::fmt::Write;

use crate::portable_name;

/// Substitutions let a short name expand without bound.
const MAX_DEMANGLED_BYTES: usize = 1 << 16;

/// `name` demangled as Rust or C++; as it is written if it is neither, or passes a limit.
pub fn demangle(name: &str) -> String {
    let name = without_module_prefix(name).unwrap_or(name);
    let mut text = Bounded(String::new());
    let written = match rustc_demangle::try_demangle(name) {
        Ok(rust) => write!(text, "{rust:#}").is_ok(),
        Err(_) if name.starts_with("_Z") && name.len() <= MAX_DEMANGLED_BYTES => {
            cpp_demangle::Symbol::new(name).is_ok_and(|symbol| {
                symbol.structured_demangle(&mut text, &Default::default()).is_ok()
            })
        }
        Err(_) => false,
    };
    if written { text.0 } else { name.to_owned() }
}

/// The [`portable_name`] of a kernel, also without the hashes of its source's path.
pub fn kernel_name(symbol: &str) -> String {
    let mut name = portable_name(symbol);
    // A name that cannot be demangled has the anonymous namespace too.
    for start in ["_INTERNAL_", "_GLOBAL__N_"].into_iter().filter(|it| symbol.contains(it)) {
        let mut pieces = name.split(start);
        let first = pieces.next().unwrap_or_default().to_owned();
        name = pieces.fold(first, |so_far, piece| without_namespace(so_far, start, piece));
    }
    name
}

/// Joins what comes `before` and `after` the `start` of a namespace's name, without that name.
fn without_namespace(before: String, start: &str, after: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if let Some(rest) = after.trim_start_matches(is_word).strip_prefix("::") {
        return before + rest;
    }
    // Mangled, the name has its length before it.
    let kept = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let length = before[kept.len()..].parse::<usize>().ok();
    match length.and_then(|length| after.get(length.checked_sub(start.len())?..)) {
        Some(rest) => format!("{kept}{rest}"),
        None => before + start + after,
    }
}

/// A demangled name without its return type and arguments: `ns::scale` for
/// `void ns::scale<float>(float*)`.
pub fn bare_name(demangled: &str) -> String {
    split_name(demangled).0
}

/// Its [`bare_name`], and what follows that.
pub fn split_name(demangled: &str) -> (String, String) {
    let mut name = demangled.replace("(anonymous namespace)", "{anonymous}");
    let start: String = name.drain(..name.find(['<', '(']).unwrap_or(name.len())).collect();
    (start.rsplit(' ').next().unwrap_or_default().to_owned(), name)
}

/// In relocatable code, nvcc starts a `static` name with `__nv_static_<length>_<module id>_`.
fn without_module_prefix(name: &str) -> Option<&str> {
    let (length, rest) = name.strip_prefix("__nv_static_")?.split_once('_')?;
    rest.get(length.parse().ok()?..)?.strip_prefix('_')
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}
