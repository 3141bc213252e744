//! Why an archive could not be unpacked, and what that means for the scan.

use std::{fmt, io};

use bytes::Bytes;
use nvscan_model::{Artifact, Format, Origin, Skipped};
use zip::result::ZipError;

use crate::harvest::Harvest;

#[derive(Debug, Clone)]
pub enum Failure {
    Damaged(String),
    /// Sound, but encrypted or compressed in a way that nvscan does not read.
    Unreadable(String),
    /// This ends the whole file, not only the archive in which it happens.
    PastLimit(String),
    /// So does this, which is the machine's fault: a member cannot be written to disk.
    NoRoom(String),
}

impl Failure {
    pub fn cut_short() -> Self {
        Self::Damaged("it is cut short".to_owned())
    }

    pub fn ends_file(&self) -> bool {
        matches!(self, Self::PastLimit(_) | Self::NoRoom(_))
    }

    /// This, as a failure of the archive that holds `member`.
    pub fn inside(self, member: &Origin) -> Self {
        match self {
            Self::Damaged(why) => {
                Self::Damaged(format!("in `{}`: {why}", member.inner_path().display()))
            }
            other => other,
        }
    }

    /// Trees and packages also hold archives as data, some broken on purpose for a test. Only one
    /// that the user named, or whose name says that it is a package, is a fault.
    pub fn harvest(self, origin: &Origin, is_named: bool) -> Harvest {
        let is_package = has_extension(origin, &["whl", "conda", "deb"]);
        let problem = |why, is_error| Harvest::problem(Skipped::new(origin, why), is_error);
        match self {
            Self::Damaged(why) if is_package && !is_named => Harvest::of(Artifact {
                damage: vec![why],
                ..Artifact::new(origin.clone(), Format::Foreign, Bytes::new())
            }),
            Self::Damaged(why) => problem(format!("the archive is damaged: {why}"), is_named),
            Self::Unreadable(why) | Self::PastLimit(why) => problem(why, is_named || is_package),
            Self::NoRoom(why) => problem(why, true),
        }
    }
}

pub fn has_extension(origin: &Origin, extensions: &[&str]) -> bool {
    let extension = origin.inner_path().extension().unwrap_or_default();
    extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted))
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Damaged(why) | Self::Unreadable(why) | Self::PastLimit(why) | Self::NoRoom(why)) =
            self;
        formatter.write_str(why)
    }
}

impl std::error::Error for Failure {}

/// A failure passes through decoders and archive readers as an I/O error.
impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure)
    }
}

impl From<&io::Error> for Failure {
    fn from(error: &io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            Some(failure) => failure.clone(),
            None if error.kind() == io::ErrorKind::UnexpectedEof => Self::cut_short(),
            None if error.kind() == io::ErrorKind::Unsupported => {
                Self::Unreadable(error.to_string())
            }
            None => {
                super::limits::window_refusal(error).unwrap_or(Self::Damaged(error.to_string()))
            }
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::from(&error)
    }
}

impl From<ZipError> for Failure {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            ZipError::InvalidArchive(why) if why.contains("EOCD") => Self::cut_short(),
            ZipError::InvalidArchive(_) => Self::Damaged(error.to_string()),
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
                Self::Unreadable("the archive is encrypted".to_owned())
            }
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
