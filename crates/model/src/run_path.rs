//! The entries of `DT_RPATH` and `DT_RUNPATH`.

/// What a directory of a run path starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunPathEntry<'a> {
    /// `$ORIGIN`, the directory of the file that has the entry; with what follows it.
    FromOrigin(&'a str),
    Absolute(&'a str),
    /// The working directory of the process.
    Relative(&'a str),
}

impl<'a> RunPathEntry<'a> {
    pub fn parse(entry: &'a str) -> Self {
        match entry.strip_prefix("$ORIGIN").or_else(|| entry.strip_prefix("${ORIGIN}")) {
            Some(rest) => Self::FromOrigin(rest),
            None if entry.starts_with('/') => Self::Absolute(entry),
            None => Self::Relative(entry),
        }
    }
}
