//! `nvscan explain`.

use std::io::{IsTerminal, Read};

use anyhow::{Result, bail};
use itertools::Itertools;
use nvscan::settings::RuleId;

/// How much of a piped log is read: 256 MiB.
const MAX_INPUT_BYTES: u64 = 256 << 20;

pub fn text(words: &[String]) -> Result<String> {
    let text = match words {
        [] if std::io::stdin().is_terminal() => String::new(),
        [] => from_stdin()?,
        [dash] if dash == "-" => from_stdin()?,
        _ => words.join(" "),
    };
    page(text.trim())
}

fn page(text: &str) -> Result<String> {
    if text.is_empty() {
        return Ok(list());
    }
    if let Some(assumption) = nvscan_assume::ALL.iter().find(|assumption| assumption.id == text) {
        return Ok(format!("# {text}\n\n{}", nvscan_assume::entry(assumption)));
    }
    let is_like_an_id = text.contains('-') && !text.contains(char::is_whitespace);
    match text.parse::<RuleId>().map(|id| nvscan_rules::find(id.0)) {
        Ok(Some(rule)) => Ok(rule.page()),
        Err(unknown) if is_like_an_id => bail!(unknown),
        _ => explanations(text),
    }
}

fn from_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string())
}

fn list() -> String {
    let rules = nvscan_rules::all();
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or_default();
    rules.iter().map(|rule| format!("{:width$}  {}\n", rule.id, rule.summary)).collect()
}

fn explanations(text: &str) -> Result<String> {
    let matches = nvscan_rules::explaining(text);
    if matches.is_empty() {
        bail!(
            "no rule explains that message; `nvscan explain` lists the rules, and `nvscan build.log` reads a build's whole output"
        );
    }
    let mut sections = matches.iter().map(|(rule, symptom)| {
        format!(
            "{}: {}\n  matches: {symptom}\n  to tell: {}\n\n{}\n\n{}\n",
            rule.id,
            rule.summary,
            rule.telling_command(),
            rule.cause,
            rule.fix
        )
    });
    let heading = match matches.len() {
        1 => String::new(),
        count => format!("{count} causes give that error. The commonest come first.\n\n"),
    };
    Ok(heading + &sections.join("\n") + "\n`nvscan explain RULE` prints a rule's page.\n")
}
