/// Why the input is not a well-formed module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{reason} at byte {offset}")]
pub struct Error {
    /// Where the fault is, in bytes from the start of the input.
    pub offset: usize,
    /// What is wrong there.
    pub reason: &'static str,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
