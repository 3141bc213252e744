//! Shows symbols as their authors wrote them.

use std::fmt::Write;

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

/// A demangled name without its return type and arguments: `ns::scale` for
/// `void ns::scale<float>(float*)`.
pub fn bare_name(demangled: &str) -> String {
    let name = demangled.replace("(anonymous namespace)", "{anonymous}");
    let start = name.split(['<', '(']).next().unwrap_or_default();
    start.rsplit(' ').next().unwrap_or_default().to_owned()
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
