//! The linter for compiled CUDA, as a library.
//!
//! [`read`] collects the facts of some paths, and [`check`], [`inspect()`] and [`diff()`] answer
//! questions about them. Nothing here prints or exits. Work runs in the current rayon pool.
//!
//! ```
//! let config = nvscan::Config::default();
//! let scan = nvscan::read(&["corpus/unresolved-culibos/failing".into()], &config, &|_, _| {});
//! let report = nvscan::check(&scan, &config)?;
//! assert_eq!(report.findings[0].rule, "unresolved-culibos");
//! print!("{}", nvscan::report::json::scan(&report));
//! # anyhow::Ok(())
//! ```

mod baseline;
mod budget;
mod check;
mod config;
mod config_file;
pub mod destination;
mod diff;
mod doctor;
mod extract;
mod glob;
mod inspect;
mod paths;
mod promise;
mod read;
pub mod settings;
mod snapshot;
mod suppression;
mod values;
mod worker;

pub use baseline::Baseline;
pub use check::{check, record};
pub use config::Config;
pub use config_file::{ConfigFile, Source, Trust};
pub use diff::{NewSide, diff, survey};
pub use doctor::{active_environment, doctor};
pub use inspect::{InspectOptions, inspect};
pub use nvscan_inventory::{Change, KernelOrder};
pub use nvscan_model::{Finding, Level, Scan};
pub use nvscan_report::{self as report, Comparison, Diagnosis, Inspection, Report};
pub use read::{Purpose, read, read_for, read_link};
pub use snapshot::{Build, Taken};
pub use worker::serve_if_asked;
