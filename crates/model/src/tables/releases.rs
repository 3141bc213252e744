//! CUDA releases and their drivers.

use std::sync::LazyLock;

use crate::Version;

#[derive(Debug, serde::Deserialize)]
pub struct Release {
    pub cuda: Version,
    pub ptx: Version,
    pub driver: Option<u32>,
    pub lto_ir: Option<Version>,
}

#[derive(Debug, serde::Deserialize)]
pub struct Major {
    pub cuda: u32,
    /// The oldest driver that runs its machine code.
    pub driver: u32,
    pub default_sm: u32,
}

#[derive(serde::Deserialize)]
struct Table {
    release: Vec<Release>,
    major: Vec<Major>,
    zstd: Version,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| super::parse(include_str!("../../data/releases.toml")));

/// From the oldest.
pub fn releases() -> &'static [Release] {
    &TABLE.release
}

pub fn release(cuda: Version) -> Option<&'static Release> {
    releases().iter().find(|release| release.cuda == cuda)
}

pub fn major(cuda: u32) -> Option<&'static Major> {
    TABLE.major.iter().find(|major| major.cuda == cuda)
}

/// The oldest release that reads PTX of this version.
pub fn first_release_with_ptx(ptx: Version) -> Option<&'static Release> {
    releases().iter().find(|release| release.ptx >= ptx)
}

pub fn first_release_with_zstd() -> Version {
    TABLE.zstd
}
