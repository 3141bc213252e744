//! The lines of a log as the tools wrote them, without what build systems and CI put in front.

use std::borrow::Cow;

use crate::pattern;

/// A line, with those that continue it.
#[derive(Debug, Clone)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    /// How many lines of the log it takes.
    pub length: usize,
    pub text: Cow<'a, str>,
}

pub fn lines(log: &str) -> impl Iterator<Item = Line<'_>> {
    let mut lines = log.lines().zip(1..);
    std::iter::from_fn(move || {
        let (first, number) = lines.next()?;
        let (mut text, mut length) = (Cow::Borrowed(without_prefixes(first)), 1);
        while text.ends_with('\\')
            && let Some((next, _)) = lines.next()
        {
            let joined = text.to_mut();
            joined.pop();
            // Space that ends a prefix or indents a line also parts two words.
            let rest = without_prefixes(next);
            joined.extend([if rest.len() < next.trim_end().len() { " " } else { "" }, rest]);
            length += 1;
        }
        Some(Line { number, length, text })
    })
}

/// Without what nvscan has printed as a launcher, which quotes commands and errors.
pub fn without_findings<'a>(
    lines: impl Iterator<Item = Line<'a>>,
) -> impl Iterator<Item = Line<'a>> {
    let head = pattern!(r"^(?:error|warning|note)\[[a-z]+(?:-[a-z0-9]+)+\]: ");
    let mut is_inside = false;
    lines.filter(move |line| {
        let is_own = is_inside || head.is_match(&line.text);
        is_inside = is_own && !line.text.is_empty() && !line.text.starts_with("= help: ");
        !is_own
    })
}

/// Prefixes stack: a CI's timestamp, then Docker's step, then pip's indentation. `#$` stays, and
/// makes comments of the steps that `nvcc -v` takes.
fn without_prefixes(line: &str) -> &str {
    let prefixes = pattern!(
        r"(?x) ^ (?: [^\t]+ \t [^\t]+ \t \x{feff}? \d{4}-[\d:.T-]+Z )?  # `gh run view --log`
        (?: \s+
          | (?: \[ [\d\s:.,/%TZ+-]+ \]                # Ninja, CMake, Jenkins, Spack
              | \#? \d [\d:.TZ+-]*                    # timestamps, and BuildKit's step and time
              | [\w.-]+ [-_] \d+ \s+ \|               # Compose
              | [\w.+-]* >                            # Nix
              | \[ [\w-]+ \x20 \d+\.\d+\.\S+ \]       # `cargo -vv`
              | warning: \x20 [\w-]+ @ \S+ :          # a build script, through Cargo
              | = \x20 note: | DEBUG | ==> | => | \++
              | [│]
            ) (?: \s | $ )
          | configure:\d+: | cargo:warning= | \#\#\[ \w+ \]
        )*"
    );
    line[prefixes.find(line).map_or(0, |found| found.end())..].trim_end()
}
