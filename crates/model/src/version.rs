//! Two-part version numbers.

use std::fmt;
use std::str::FromStr;

/// A major and a minor number: of a CUDA release, a PTX ISA or an IR.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct Version(pub u32, pub u32);

impl FromStr for Version {
    type Err = String;

    /// Takes `12`, `12.4` or `12.4.131`.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.trim().split('.').map(str::parse);
        match (parts.next(), parts.next().unwrap_or(Ok(0))) {
            (Some(Ok(major)), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err(format!("`{text}` is not a version such as 12.4")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

impl<N: Into<u32>> From<(N, N)> for Version {
    fn from((major, minor): (N, N)) -> Self {
        Self(major.into(), minor.into())
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}
