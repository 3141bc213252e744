//! The generated pages are current.

mod common;

use common::{assert_current, nvscan, repository};

#[test]
fn each_rule_has_its_page() {
    for rule in nvscan_rules::all() {
        assert_current(&format!("docs/rules/{}.md", rule.id), &rule.page());
    }
}

#[test]
fn the_index_lists_every_rule() {
    let rows: String = nvscan_rules::all()
        .iter()
        .map(|rule| format!("| [`{0}`]({0}.md) | {1} |\n", rule.id, rule.summary))
        .collect();
    let head = "# Rules\n\n`nvscan explain RULE` prints each of these pages. They are generated from `crates/rules`.\n\n";
    assert_current("docs/rules/README.md", &format!("{head}| Rule | Finds |\n|---|---|\n{rows}"));
}

#[test]
fn the_configuration_schema_is_current() {
    assert_current(
        "docs/schemas/nvscan.json",
        &nvscan(&repository(), ["generate", "config-schema"]).expect_success().stdout,
    );
}
