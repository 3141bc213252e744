//! Splits a shell line into its simple commands.

use std::mem::take;
use std::path::PathBuf;

/// How many times its own length a line may cost in copies of its directories.
const MAX_GROWTH: usize = 64;

/// One simple command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// Where earlier `cd` commands of the line lead, from the line's own directory.
    pub directory: PathBuf,
    /// The program and its arguments, unquoted and without redirections.
    pub words: Vec<String>,
}

/// The commands that `&&`, `||`, `|`, `;` and parentheses join in `line`. Variables, patterns
/// and command substitutions stay as written. A line with an unclosed quote has no commands.
pub fn steps(line: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut words = Vec::new();
    let mut directory = PathBuf::new();
    let mut outer_directories = Vec::new();
    let mut copied = 0;
    let mut tokens = tokens(line).unwrap_or_default().into_iter().chain([Token::Operator(';')]);
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => words.push(word),
            Token::Redirection => _ = tokens.next(),
            Token::Operator(operator) => {
                match take(&mut words) {
                    words if words.is_empty() => {}
                    words if words.len() == 2 && words[0] == "cd" => directory.push(&words[1]),
                    words => steps.push(Step { directory: directory.clone(), words }),
                }
                copied += directory.as_os_str().len();
                match operator {
                    _ if copied > line.len() * MAX_GROWTH => break,
                    '(' => outer_directories.push(directory.clone()),
                    ')' => directory = outer_directories.pop().unwrap_or(directory),
                    _ => {}
                }
            }
        }
    }
    steps
}

/// `word` as a shell needs it written.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+=/.,:@%".contains(c)) {
        return word.to_owned();
    }
    shlex::Quoter::new().allow_nul(true).quote(word).map_or_else(|_| word.to_owned(), Into::into)
}

enum Token {
    Word(String),
    Operator(char),
    /// The next word is its file.
    Redirection,
}

fn tokens(line: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_ascii_start();
    while let Some(first) = rest.chars().next().filter(|&c| c != '#') {
        let after_descriptor = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if after_descriptor.starts_with(['<', '>']) {
            tokens.push(Token::Redirection);
            rest = after_descriptor.trim_start_matches(['<', '>', '&']);
        } else if ";&|()".contains(first) {
            tokens.push(Token::Operator(first));
            rest = &rest[1..];
        } else {
            let written;
            (written, rest) = rest.split_at(word_length(rest)?);
            // Only a substitution has unquoted spaces, and it stays one word.
            tokens.push(Token::Word(shlex::split(written)?.join(" ")));
        }
        rest = rest.trim_ascii_start();
    }
    Some(tokens)
}

/// The length of the word that starts `text`, unless it has an unclosed quote.
fn word_length(text: &str) -> Option<usize> {
    let mut closers = Vec::new();
    let mut bytes = text.bytes().enumerate().peekable();
    while let Some((index, byte)) = bytes.next() {
        match (closers.last(), byte) {
            (Some(&closer), _) if byte == closer => _ = closers.pop(),
            (Some(b'\''), _) => {}
            (_, b'\\') => _ = bytes.next(),
            (Some(b'"'), _) => {}
            (_, b'\'' | b'"' | b'`') => closers.push(byte),
            (_, b'$') if bytes.next_if(|&(_, next)| next == b'(').is_some() => closers.push(b')'),
            (None, _) if byte.is_ascii_whitespace() || b";&|()<>".contains(&byte) => {
                return Some(index);
            }
            _ => {}
        }
    }
    closers.is_empty().then_some(text.len())
}
