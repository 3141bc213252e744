//! Tells which build system wrote a log.

use crate::pattern;

/// What ran a step, and so in whose terms a change is made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Builder {
    /// A person, a script or a Makefile.
    #[default]
    Plain,
    /// A `configure` script.
    Autotools,
    /// Python's setuptools.
    Setuptools,
    /// CMake.
    CMake,
    /// CMake with its old FindCUDA module.
    FindCuda,
    /// Meson.
    Meson,
    /// Bazel.
    Bazel,
    /// Cargo.
    Cargo,
    /// `go build`.
    Go,
}

impl Builder {
    /// Build systems run one another, and the latest to show itself is the innermost.
    pub(super) fn learn_from(&mut self, line: &str) {
        let signs = pattern!(
            r"(?x) (?<find_cuda> Building\x20NVCC\x20\(Device\) | ^--\x20Found\x20CUDA:\x20 | /FindCUDA\.cmake:\d+\x20\(find_package_handle )
            | (?<cmake> CMakeFiles/ | ^CMake\x20Error | compiler\x20identification\x20is | ^Built\x20target\x20 )
            | (?<setuptools> ^running\x20(?: build_ext | egg_info | bdist_wheel ) | ^error:\x20command\x20' | setup\.py[\x20)] | setuptools\.build_meta )
            | (?<autotools> ^config\.status:\x20 | ^configure:\x20 )
            | (?<meson> ^The\x20Meson\x20build | meson\.build:\d | ^Build\x20targets\x20in\x20project )
            | (?<bazel> bazel-out/ | ^INFO:\x20Analyzed\x20 | ^ERROR:\x20\S+/BUILD | \(from\x20target\x20 )
            | (?<cargo> ^error:\x20(?: linking\x20with | failed\x20to\x20run\x20custom ) | ^Compiling\x20\S+\x20v\d )
            | (?<go> ^WORK=/ | \.go:\d+:\d+:\x20 | /link:\x20running\x20 | /go-build | /go-link | \.cgo2\. )"
        );
        if !signs.is_match(line) {
            return;
        }
        let Some(found) = signs.captures(line) else { return };
        let builders = [
            ("find_cuda", Self::FindCuda),
            ("cmake", if *self == Self::FindCuda { *self } else { Self::CMake }),
            ("setuptools", if self.is_cmake() { *self } else { Self::Setuptools }),
            ("autotools", Self::Autotools),
            ("meson", Self::Meson),
            ("bazel", Self::Bazel),
            ("cargo", Self::Cargo),
            ("go", Self::Go),
        ];
        let shown = builders.into_iter().find(|(name, _)| found.name(name).is_some());
        *self = shown.map_or(*self, |(_, builder)| builder);
    }

    /// Whether it is CMake, with or without FindCUDA.
    pub fn is_cmake(self) -> bool {
        matches!(self, Self::CMake | Self::FindCuda)
    }
}
