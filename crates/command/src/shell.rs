//! Splits a shell line into its simple commands.

use std::path::PathBuf;

/// One simple command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// Where earlier `cd` commands of the line lead, from the line's own directory.
    pub directory: PathBuf,
    /// The program and its arguments, unquoted and without redirections.
    pub words: Vec<String>,
}

/// The commands that `&&`, `||`, `|` and `;` join in `line`. Nothing is expanded. A line with
/// an unclosed quote has none.
pub fn steps(line: &str) -> Vec<Step> {
    let mut commands = vec![Vec::new()];
    let mut words = shlex::split(line).unwrap_or_default().into_iter();
    while let Some(mut word) = words.next() {
        let operator = word.trim_start_matches(['1', '2', '&']);
        if operator.starts_with(['>', '<']) {
            if operator.trim_matches(['>', '<']).is_empty() {
                words.next();
            }
            continue;
        }
        let is_operator = matches!(word.as_str(), "&&" | "||" | "|" | "(" | ")");
        let ends = is_operator || word.ends_with(';');
        word.truncate(if is_operator { 0 } else { word.trim_end_matches(';').len() });
        if let Some(command) = commands.last_mut().filter(|_| !word.is_empty()) {
            command.push(word);
        }
        if ends {
            commands.push(Vec::new());
        }
    }

    let mut directory = PathBuf::new();
    let mut steps = Vec::new();
    for words in commands {
        match words.as_slice() {
            [] => {}
            [cd, target] if cd.trim_start_matches('(') == "cd" => directory.push(target),
            _ => steps.push(Step { directory: directory.clone(), words }),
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
