//! A cursor over a command's arguments that remembers where each came from.

/// An argument, or a part of one, with the index of the command's word that holds it.
#[derive(Debug, Clone, Copy)]
pub struct Argument<'a> {
    pub text: &'a str,
    pub word: usize,
}

impl<'a> Argument<'a> {
    /// An argument that a tool adds by itself, which no word holds.
    pub fn implicit(text: &'a str) -> Self {
        Self { text, word: 0 }
    }

    pub fn with(self, text: &'a str) -> Self {
        Self { text, ..self }
    }

    pub fn split(self, separators: &'static [char]) -> impl Iterator<Item = Self> {
        self.text.split(separators).filter(|part| !part.is_empty()).map(move |part| self.with(part))
    }

    /// This option's value if it is one of `names`: after `=`, or else the next argument.
    pub fn value(self, names: &[&str], rest: &mut impl Iterator<Item = Self>) -> Option<Self> {
        match self.text.split_once('=') {
            Some((name, value)) => names.contains(&name).then(|| self.with(value)),
            None if names.contains(&self.text) => Some(rest.next().unwrap_or(self.with(""))),
            None => None,
        }
    }

    /// The value of a one-letter option such as `-L`: joined to it, or else the next argument.
    pub fn joined(self, name: &str, rest: &mut impl Iterator<Item = Self>) -> Option<Self> {
        match self.text.strip_prefix(name)? {
            "" => Some(rest.next().unwrap_or(self.with(""))),
            value => Some(self.with(value)),
        }
    }
}

/// The arguments after the program.
pub fn of(words: &[String]) -> impl Iterator<Item = Argument<'_>> {
    words.iter().enumerate().skip(1).map(|(word, text)| Argument { text, word })
}

pub fn is_source(path: &str) -> bool {
    const EXTENSIONS: [&str; 19] = [
        "c", "cc", "cp", "cpp", "cxx", "c++", "cu", "cuf", "i", "ii", "s", "f", "for", "f77",
        "f90", "f95", "f03", "f08", "ptx",
    ];
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
    })
}
