//! `nvscan explain` on messages of the real tools.

mod common;

use common::{cases, corpus, nvscan, repository, shell};

#[derive(serde::Deserialize)]
struct Messages {
    message: Vec<Message>,
}

#[derive(serde::Deserialize)]
struct Message {
    tool: String,
    rules: Vec<String>,
    text: String,
}

/// The rules that head the sections of an answer.
fn rules_in(answer: &str) -> Vec<&str> {
    let lines: Vec<_> = answer.lines().collect();
    let heads = lines.windows(2).filter(|pair| pair[1].starts_with("  matches: "));
    heads.map(|pair| pair[0].split(':').next().unwrap()).collect()
}

#[test]
fn real_messages_name_their_rules_and_no_others() {
    let text = std::fs::read_to_string(repository().join("tests/data/messages.toml")).unwrap();
    let Messages { message } = toml::from_str(&text).unwrap();
    cases::assert_none(message.iter().filter_map(|Message { tool, rules, text }| {
        let run = nvscan(&corpus(), ["explain", text]);
        let status = if rules.is_empty() { 2 } else { 0 };
        let named = rules_in(&run.stdout);
        (named != *rules || run.status != Some(status)).then(|| format!("{tool}: {text}{named:?}"))
    }));
}

#[test]
fn every_symptom_finds_its_rule() {
    for rule in nvscan_rules::all() {
        for symptom in rule.symptoms {
            let message = symptom.replace("undefined …", "undefined symbol:").replace('…', "x");
            let found = nvscan_rules::explaining(&message);
            assert!(found.iter().any(|(other, _)| other.id == rule.id), "{}: {message}", rule.id);
        }
    }
}

#[test]
fn a_piped_log_may_have_colours_and_crlf() {
    let log = r"make: x\r\nld.lld: \e[0;31merror: \e[0mundefined symbol: \e[1mculibosInit\r\n";
    let run = shell(&corpus(), &format!("printf '{log}' | nvscan explain")).expect_success();
    assert_eq!(rules_in(&run.stdout), ["unresolved-culibos"]);
}

#[test]
fn a_subcommands_help_has_only_the_options_that_do_something_for_it() {
    let help = |words: &str| nvscan(&corpus(), words.split(' ')).expect_success().stdout;
    for (words, kept, dropped) in [
        ("inspect --help", "--gpu", "--sarif"),
        ("diff -h", "--sarif", "--write-baseline"),
        ("help snapshot", "--output", "--format"),
        ("explain 209 --help", "--output", "--gpu"),
        ("--help", "--write-baseline", "--kernels"),
    ] {
        assert!(help(words).contains(kept) && !help(words).contains(dropped), "{}", help(words));
    }
}
