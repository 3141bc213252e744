//! Bounds the work that a file's tables can ask for.

use crate::Error;

/// Names may overlap in a string table, and sections in a file, so a small file could otherwise
/// list terabytes of either.
const MAX_BYTES_PER_FILE_BYTE: usize = 16;

/// How many more bytes of one kind a file may list.
pub struct Budget {
    left: usize,
    kind: &'static str,
}

impl Budget {
    pub fn of(file: &[u8], kind: &'static str) -> Self {
        Self { left: file.len().saturating_mul(MAX_BYTES_PER_FILE_BYTE), kind }
    }

    pub fn spend<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8], Error> {
        self.left = self.left.checked_sub(bytes.len()).ok_or_else(|| {
            let kind = self.kind;
            Error::new(format!(
                "its {kind} add up to over {MAX_BYTES_PER_FILE_BYTE} times its size"
            ))
        })?;
        Ok(bytes)
    }
}
