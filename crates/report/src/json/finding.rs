//! Findings as JSON.

use nvscan_model::{self as model, Arch, Confirmation, Fix, Layer, Level, Owner};
use schemars::JsonSchema;
use serde::Serialize;

use super::Place;
use crate::Report;

#[derive(Serialize, JsonSchema)]
pub struct Finding<'a> {
    rule: &'a str,
    level: Level,
    message: &'a str,
    /// The error that the user would see
    symptom: Option<&'a str>,
    notes: &'a [String],
    /// The ids of the guesses that lower it to a note
    assumptions: Vec<&'a str>,
    /// The GPUs on which it fails, where that differs among them
    gpus: &'a [Arch],
    help: &'a str,
    fix: Option<&'a Fix>,
    #[schemars(pattern("^[0-9a-f]{16}$"))]
    fingerprint: &'a str,
    /// Mangled
    symbols: &'a [String],
    /// The first is the main one
    #[schemars(length(min = 1))]
    locations: Vec<Location<'a>>,
    /// With --confirm
    #[serde(skip_serializing_if = "Option::is_none")]
    confirmation: Option<Confirmations<'a>>,
}

/// A finding that the configuration or the baseline hides.
#[derive(Serialize, JsonSchema)]
pub struct Suppressed<'a> {
    #[serde(flatten)]
    finding: Finding<'a>,
    reason: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct Location<'a> {
    #[serde(flatten)]
    place: Place,
    line: Option<usize>,
    column: Option<usize>,
    label: Option<&'a str>,
    /// The installed package that the file belongs to
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<&'a Owner>,
    /// In an image, the layer that brought the file
    #[serde(skip_serializing_if = "Option::is_none")]
    layer: Option<&'a Layer>,
}

/// The most telling answer, and the others.
#[derive(Serialize, JsonSchema)]
struct Confirmations<'a> {
    #[serde(flatten)]
    first: &'a Confirmation,
    others: &'a [Confirmation],
}

impl<'a> Finding<'a> {
    pub fn all_of(report: &'a Report) -> Vec<Self> {
        report.findings.iter().map(|finding| Self::of(report, finding)).collect()
    }

    fn of(report: &Report, finding: &'a model::Finding) -> Self {
        Self {
            rule: finding.rule,
            level: finding.level,
            message: &finding.message,
            symptom: finding.symptom.as_deref(),
            notes: &finding.notes,
            assumptions: finding.assumptions.iter().map(|assumption| assumption.id).collect(),
            gpus: &finding.gpus,
            help: &finding.help,
            fix: finding.fix.as_ref(),
            fingerprint: &finding.fingerprint,
            symbols: &finding.symbols,
            locations: finding.locations.iter().map(|place| Location::of(report, place)).collect(),
            confirmation: (finding.confirmations.split_first())
                .map(|(first, others)| Confirmations { first, others }),
        }
    }
}

impl<'a> Suppressed<'a> {
    pub fn all_of(report: &'a Report) -> Vec<Self> {
        let of = |hidden: &'a crate::Suppressed| Self {
            finding: Finding::of(report, &hidden.finding),
            reason: &hidden.reason,
        };
        report.suppressed.iter().map(of).collect()
    }
}

impl<'a> Location<'a> {
    fn of(report: &Report, location: &'a model::Location) -> Self {
        let mut place = Place::from(&location.origin);
        if location.is_source {
            place.path = report.review_path(location);
        }
        Self {
            place,
            line: location.span.as_ref().map(|span| span.line),
            column: location.span.as_ref().map(|span| span.column()),
            label: location.label.as_deref(),
            package: location.owner.as_ref(),
            layer: location.layer.as_ref(),
        }
    }
}
