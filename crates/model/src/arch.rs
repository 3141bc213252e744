//! GPU architectures, and which code runs on which.

use std::fmt;

use crate::{Suffix, tables};

/// An architecture, real or virtual: `sm_90a` and `compute_90a` are the same one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema)]
#[schemars(with = "String", inline)]
pub struct Arch {
    /// The compute capability times ten.
    pub sm: u32,
    pub suffix: Option<Suffix>,
}

impl Arch {
    /// Stands for the GPUs that are newer than all code, and so run only PTX.
    pub const FUTURE: Self = Self::new(999);

    pub const fn new(sm: u32) -> Self {
        Self { sm, suffix: None }
    }

    /// Takes `sm_90a`, `compute_90`, `lto_90`, `90a` or `9.0a`.
    pub fn parse(text: &str) -> Option<Self> {
        let number = ["sm_", "compute_", "lto_", "sm"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
            .unwrap_or(text);
        let (number, suffix) = match (number.strip_suffix('a'), number.strip_suffix('f')) {
            (Some(number), _) => (number, Some(Suffix::ArchSpecific)),
            (_, Some(number)) => (number, Some(Suffix::Family)),
            _ => (number, None),
        };
        let sm = match number.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}").parse().ok()?,
            _ => number.parse().ok()?,
        };
        (10..1000).contains(&sm).then_some(Self { sm, suffix })
    }

    /// Whether machine code for this architecture is for the family of architecture `sm`, and no
    /// newer. See also [`Self::crosses_to`].
    pub fn code_runs_on(self, sm: u32) -> bool {
        // Thor was sm_101 before it became sm_110, and never ran code for sm_100.
        let family = |sm| if sm == 101 { 0 } else { sm / 10 };
        match self.suffix {
            Some(Suffix::ArchSpecific) => self.sm == sm,
            _ => family(self.sm) == family(sm) && self.sm <= sm,
        }
    }

    /// Whether `sm` is another architecture, and either is a Tegra chip. Only recent releases take
    /// machine code from one to the other.
    pub fn crosses_to(self, sm: u32) -> bool {
        let is_tegra = |sm| tables::gpu(sm).is_some_and(|gpu| gpu.embedded);
        self.sm != sm && (is_tegra(self.sm) || is_tegra(sm))
    }

    /// Whether PTX or IR for this architecture can be compiled for architecture `sm`.
    pub fn compiles_for(self, sm: u32) -> bool {
        if self.suffix.is_some() { self.code_runs_on(sm) } else { self.sm <= sm }
    }

    /// The number and suffix alone, as CMake writes them: `90a`.
    pub fn number(self) -> String {
        let suffix = match self.suffix {
            Some(Suffix::ArchSpecific) => "a",
            Some(Suffix::Family) => "f",
            None => "",
        };
        format!("{}{suffix}", self.sm)
    }

    /// The nvcc option that builds machine code for it.
    pub fn gencode(self) -> String {
        format!("-gencode=arch=compute_{0},code=sm_{0}", self.number())
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::FUTURE => formatter.pad("future GPUs"),
            _ => formatter.pad(&format!("sm_{}", self.number())),
        }
    }
}

impl serde::Serialize for Arch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if *self == Self::FUTURE {
            serializer.serialize_str("future")
        } else {
            serializer.collect_str(self)
        }
    }
}
