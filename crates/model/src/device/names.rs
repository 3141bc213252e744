//! The names in the images of one file, each stored once. Every architecture repeats them, and they are long.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashSet;

use super::Code;

/// Cloning shares them.
#[derive(Clone, Default)]
pub struct SharedNames(Arc<Mutex<FxHashSet<Arc<str>>>>);

impl SharedNames {
    /// `code`, without its own copies of the names that are known.
    pub(super) fn adopt(&self, mut code: Code) -> Code {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for symbol in &mut code.symbols {
            match known.get(&symbol.name) {
                Some(name) => symbol.name = name.clone(),
                None => _ = known.insert(symbol.name.clone()),
            }
        }
        code
    }
}

impl fmt::Debug for SharedNames {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("SharedNames")
    }
}
