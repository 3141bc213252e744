//! Replaces `@file` and nvcc's `--options-file` with the arguments that they hold.

use crate::MAX_COMMAND_BYTES;

/// How deeply response files may include one another.
pub const MAX_DEPTH: usize = 16;

/// Why a command's response files cannot be expanded.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// They nest past [`MAX_DEPTH`], as files that include each other do.
    #[error(
        "response file `{0}` is nested past the limit of {MAX_DEPTH} levels; do response files include each other?"
    )]
    TooDeep(String),
    /// They add up to more than [`MAX_COMMAND_BYTES`].
    #[error("response file `{0}` takes the command past the limit of 64 MiB")]
    TooLarge(String),
    /// A quote is not closed.
    #[error("response file `{0}` has an unclosed quote")]
    UnclosedQuote(String),
}

/// `words` with every response file expanded through `read`. A file that `read` does not
/// supply stays, as `@file`.
pub fn expand(
    words: Vec<String>,
    mut read: impl FnMut(&str) -> Option<String>,
) -> Result<Vec<String>, Error> {
    let mut expanded = Vec::with_capacity(words.len());
    let mut budget = MAX_COMMAND_BYTES;
    let mut pending = vec![words.into_iter()];
    while let Some(words) = pending.last_mut() {
        let Some(word) = words.next() else {
            pending.pop();
            continue;
        };
        let (option, value) =
            word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value)));
        if matches!(option, "--options-file" | "-optf") {
            let files = value.map(str::to_owned).or_else(|| words.next()).unwrap_or_default();
            pending.push(
                files.split(',').map(|file| format!("@{file}")).collect::<Vec<_>>().into_iter(),
            );
            continue;
        }
        let for_linker = word.strip_prefix("-Wl,@");
        let Some((name, text)) =
            for_linker.or(word.strip_prefix('@')).and_then(|name| Some((name, read(name)?)))
        else {
            expanded.push(word);
            continue;
        };
        if pending.len() > MAX_DEPTH {
            return Err(Error::TooDeep(name.to_owned()));
        }
        // Each file costs at least a page, so that many empty ones also reach the limit.
        budget = budget
            .checked_sub(text.len().max(4096))
            .ok_or_else(|| Error::TooLarge(name.to_owned()))?;
        let mut words = shlex::split(&text).ok_or_else(|| Error::UnclosedQuote(name.to_owned()))?;
        if for_linker.is_some() {
            words = words.into_iter().flat_map(|word| ["-Xlinker".to_owned(), word]).collect();
        }
        pending.push(words.into_iter());
    }
    Ok(expanded)
}
