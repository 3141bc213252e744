//! JSON, as `docs/schemas/report.json` describes it.

use nvscan_model::{Finding, Location, Skipped};
use serde_json::{Value, json};

use crate::Report;

/// The version of every JSON document that nvscan prints.
pub const VERSION: u32 = 1;

pub fn render(report: &Report) -> String {
    let suppressed = report.suppressed.iter().map(|hidden| {
        let mut value = finding(report, &hidden.finding);
        value["reason"] = json!(hidden.reason);
        value
    });
    document(json!({
        "version": VERSION,
        "findings": findings(report),
        "suppressed": suppressed.collect::<Vec<_>>(),
        "totals": report.totals,
        "coverage": report.coverage,
        "skipped": skipped(&report.skipped),
        "errors": skipped(&report.errors),
    }))
}

pub(crate) fn document(value: impl serde::Serialize) -> String {
    serde_json::to_string_pretty(&value).expect("every key is a string") + "\n"
}

pub(crate) fn findings(report: &Report) -> Value {
    report.findings.iter().map(|found| finding(report, found)).collect()
}

fn finding(report: &Report, finding: &Finding) -> Value {
    let mut value = json!({
        "rule": finding.rule,
        "level": finding.level,
        "message": finding.message,
        "symptom": finding.symptom,
        "notes": finding.notes,
        "help": finding.help,
        "fix": finding.fix,
        "fingerprint": finding.fingerprint,
        "symbols": finding.symbols,
        "locations": finding.locations.iter().map(|place| location(report, place)).collect::<Vec<_>>(),
    });
    if let Some((first, others)) = finding.confirmations.split_first() {
        value["confirmation"] = json!(first);
        value["confirmation"]["others"] = json!(others);
    }
    value
}

fn location(report: &Report, location: &Location) -> Value {
    json!({
        "path": if location.is_source { report.review_path(location) } else { location.origin.path.display().to_string() },
        "member": location.origin.member(),
        "line": location.span.as_ref().map(|span| span.line),
        "column": location.span.as_ref().map(|span| span.column()),
        "label": location.label,
    })
}

pub(crate) fn skipped(list: &[Skipped]) -> Value {
    let entry = |skipped: &Skipped| json!({"path": skipped.origin.path.to_string_lossy(), "member": skipped.origin.member(), "reason": skipped.reason});
    list.iter().map(entry).collect()
}
