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
    /// Text that is in its runtime and in later ones.
    pub marker: String,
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

/// From the oldest.
pub fn majors() -> &'static [Major] {
    &TABLE.major
}

pub fn major(cuda: u32) -> Option<&'static Major> {
    TABLE.major.iter().find(|major| major.cuda == cuda)
}

/// The oldest release that reads PTX of this version.
pub fn first_release_with_ptx(ptx: Version) -> Option<&'static Release> {
    releases().iter().find(|release| release.ptx >= ptx)
}

/// The newest driver branch that the table has.
pub fn newest_driver() -> u32 {
    releases().iter().filter_map(|release| release.driver).max().unwrap_or(0)
}

/// The driver of the first release that `is_new_enough`. Past the table, that is at least its last.
pub fn driver_for(is_new_enough: impl Fn(&Release) -> bool) -> u32 {
    let first = releases().iter().find(|release| is_new_enough(release));
    first.and_then(|release| release.driver).unwrap_or_else(newest_driver)
}

pub fn first_release_with_zstd() -> Version {
    TABLE.zstd
}
