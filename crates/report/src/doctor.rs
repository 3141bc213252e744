//! The output of `nvscan doctor`.

use std::path::PathBuf;

use itertools::Itertools;
use nvscan_inventory::LoadedLibrary;
use nvscan_model::Driver;

use crate::Report;
use crate::document::{Document, Style, or_dash};

/// The result of `nvscan doctor`.
pub struct Diagnosis {
    /// `None` if none is active.
    pub environment: Option<PathBuf>,
    /// This machine's, or why it has none.
    pub driver: Result<Driver, String>,
    pub libraries: Vec<LoadedLibrary>,
    pub report: Report,
}

impl Diagnosis {
    pub fn render(&self, style: Style) -> String {
        let Self { environment, driver, libraries, report } = self;
        let mut document = Document::new(style);
        let (gpus, driver) = match driver {
            Ok(driver) => {
                let gpus = driver.gpus.iter().dedup_with_count();
                let gpus = gpus
                    .map(|(count, gpu)| format!("{count} × {} (sm_{})", gpu.name, gpu.sm))
                    .join(", ");
                (if gpus.is_empty() { "none".to_owned() } else { gpus }, driver.to_string())
            }
            Err(reason) => ("none".to_owned(), reason.clone()),
        };
        let absent = "none is active; name one, as in `nvscan doctor .venv`".to_owned();
        let environment = environment.as_ref().map_or(absent, |path| path.display().to_string());
        let rows = [
            ("GPUs", gpus),
            ("Driver", driver),
            ("Environment", environment),
            ("nvscan", env!("CARGO_PKG_VERSION").to_owned()),
        ];
        document.table(
            "Machine",
            ["What", "Here"],
            rows.map(|(name, value)| [name.to_owned(), value]),
        );

        // The parts of one package are one row, so that all fits a screen.
        let source = |library: &LoadedLibrary| {
            let place = || {
                library
                    .path
                    .rsplit_once('/')
                    .map_or(library.path.clone(), |(folder, _)| folder.to_owned())
            };
            let is_rival = |it: &LoadedLibrary| it.name == library.name && it.path != library.path;
            let when = match library.on_demand {
                _ if libraries.iter().any(is_rival) => format!(", for {}", library.needed_by),
                true => ", on demand".to_owned(),
                false => String::new(),
            };
            [
                or_dash(library.version.as_ref()),
                library.package.as_ref().map_or_else(place, |it| it.name.clone()),
                format!("{}{when}", library.route.cause()),
            ]
        };
        let groups = libraries.iter().chunk_by(|library| (library.family, source(library)));
        let rows = groups.into_iter().map(|((_, [version, package, why]), group)| {
            let names = group.map(|library| library.name.as_str()).collect_vec();
            let names = if names.len() > 2 {
                format!("{} and {} more", names[0], names.len() - 1)
            } else {
                names.join(", ")
            };
            [names, version, package, why]
        });
        document.table(
            "CUDA libraries that load",
            ["Library", "Version", "From", "Chosen by"],
            rows,
        );
        if self.environment.is_none() {
            return document.text;
        }
        if libraries.is_empty() && report.errors.is_empty() {
            document.paragraph("No CUDA library would load in this environment.");
        }
        document.findings(report);
        document.caveats(report);
        document.last_line(&format!("{}.", report.tally()));
        document.text
    }
}
