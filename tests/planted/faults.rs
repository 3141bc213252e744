//! Picks the faults to plant in a wheel, without asking nvscan.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use itertools::Itertools;
use nvscan_elf::Elf;

use crate::common::{copy, toolkit};
use crate::fatbin::{Fatbin, fatbins};

const GPUS: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    FatbinLosesGpu,
    LibraryLosesGpu,
    NewerPtx,
    DebugBuild,
    LibraryRemoved,
    StubBundled,
}

pub struct Planting {
    pub fault: Fault,
    /// From the wheel's root.
    pub file: PathBuf,
    /// The GPU that it breaks.
    pub sm: Option<u32>,
    /// Offsets in `file`, and the bytes to put there.
    pub patches: Vec<(usize, Vec<u8>)>,
}

struct Library {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Fault {
    /// The rule that must report it.
    pub fn rule(self) -> &'static str {
        match self {
            Self::FatbinLosesGpu | Self::LibraryLosesGpu => "no-kernel-image",
            Self::NewerPtx => "driver-too-old",
            Self::DebugBuild => "device-debug-build",
            Self::LibraryRemoved => "missing-cuda-library",
            Self::StubBundled => "driver-stub-shipped",
        }
    }
}

impl Planting {
    /// What the release is said to promise.
    pub fn promise(&self) -> Vec<String> {
        let driver = (self.fault == Fault::NewerPtx).then(|| "--driver=580".to_owned());
        self.sm.map(|sm| format!("--gpu=sm_{sm}")).into_iter().chain(driver).collect()
    }

    pub fn plant(&self, wheel: &Path) {
        let path = wheel.join(&self.file);
        match self.fault {
            Fault::LibraryRemoved => std::fs::remove_file(path).unwrap(),
            Fault::StubBundled => {
                copy(&toolkit("12.8").join("targets/x86_64-linux/lib/stubs/libcuda.so"), &path)
            }
            _ => {
                let file = std::fs::File::options().write(true).open(path).unwrap();
                for (offset, bytes) in &self.patches {
                    file.write_all_at(bytes, *offset as u64).unwrap();
                }
            }
        }
    }

    /// Makes `wheel` equal to `original` again.
    pub fn uproot(&self, wheel: &Path, original: &Path) {
        let [path, original] = [wheel, original].map(|root| root.join(&self.file));
        match self.fault {
            Fault::LibraryRemoved => copy(&original, &path),
            Fault::StubBundled => std::fs::remove_file(path).unwrap(),
            _ => {
                let original = std::fs::File::open(original).unwrap();
                let file = std::fs::File::options().write(true).open(path).unwrap();
                for (offset, bytes) in &self.patches {
                    let mut bytes = bytes.clone();
                    original.read_exact_at(&mut bytes, *offset as u64).unwrap();
                    file.write_all_at(&bytes, *offset as u64).unwrap();
                }
            }
        }
    }
}

pub fn pick(wheel: &Path, random: &mut Rng) -> Vec<Planting> {
    let libraries = libraries(wheel);
    let with_fatbins =
        libraries.iter().map(|library| (library, fatbins(&library.bytes, ".nv_fatbin")));
    let with_fatbins = with_fatbins.filter(|(_, fatbins)| !fatbins.is_empty()).collect_vec();
    let mut plantings = in_files(&libraries, random);
    let counts = [
        (Fault::FatbinLosesGpu, 12),
        (Fault::LibraryLosesGpu, 5),
        (Fault::NewerPtx, 7),
        (Fault::DebugBuild, 3),
    ];
    for (fault, count) in counts {
        let attempts = (0..500).filter_map(|_| {
            let (library, fatbins) = random.choice(&with_fatbins)?;
            in_device_code(fault, library, fatbins, random)
        });
        plantings
            .extend(attempts.unique_by(|it| (it.file.clone(), it.sm, it.patches[0].0)).take(count));
    }
    plantings
}

fn libraries(wheel: &Path) -> Vec<Library> {
    let files = walkdir::WalkDir::new(wheel).sort_by_file_name().into_iter().map(Result::unwrap);
    let library = |file: walkdir::DirEntry| Library {
        bytes: std::fs::read(file.path()).unwrap(),
        path: file.path().strip_prefix(wheel).unwrap().to_owned(),
    };
    let named = files.filter(|file| {
        file.file_type().is_file() && file.file_name().to_string_lossy().contains(".so")
    });
    named.map(library).filter(|library| Elf::is_supported(&library.bytes)).collect()
}

/// `None` if the fatbin that is drawn has no kernel for the GPU that is drawn, or cannot be edited so.
fn in_device_code(
    fault: Fault,
    library: &Library,
    all: &[Fatbin],
    random: &mut Rng,
) -> Option<Planting> {
    let (fatbin, sm) = (random.choice(all)?, random.choice(GPUS)?);
    fatbin.kernels(sm).first()?;
    let edit = |fatbin: &Fatbin| {
        let bytes = match fault {
            Fault::NewerPtx => fatbin.with_newer_ptx(sm),
            Fault::DebugBuild => fatbin.as_debug_build(),
            _ => fatbin.without(sm),
        };
        Some((fatbin.offset, bytes?))
    };
    let chosen = if fault == Fault::LibraryLosesGpu { all } else { std::slice::from_ref(fatbin) };
    // The driver would link the inputs of a device link again, so a real fault is in them too.
    let linked = fatbins(&library.bytes, "__nv_relfatbin");
    let patches = chosen.iter().chain(&linked).map(edit).collect::<Option<_>>()?;
    Some(Planting {
        fault,
        file: library.path.clone(),
        sm: Some(sm).filter(|_| fault != Fault::DebugBuild),
        patches,
    })
}

/// Each of NVIDIA's or PyTorch's libraries that another needs is removed; a stub is put beside a library.
fn in_files(libraries: &[Library], random: &mut Rng) -> Vec<Planting> {
    let needed = libraries
        .iter()
        .flat_map(|library| Elf::parse(&library.bytes).unwrap().dynamic().unwrap().needed);
    let needed = needed
        .filter(|name| {
            ["libcu", "libnv", "libtorch", "libc10"].iter().any(|start| name.starts_with(start))
        })
        .collect_vec();
    let is_needed = |library: &&Library| needed.iter().any(|name| library.path.ends_with(&**name));
    let removed = libraries
        .iter()
        .filter(is_needed)
        .map(|library| (Fault::LibraryRemoved, library.path.clone()));
    let stub = random
        .choice(libraries)
        .map(|library| (Fault::StubBundled, library.path.with_file_name("libcuda.so.1")));
    removed
        .chain(stub)
        .map(|(fault, file)| Planting { fault, file, sm: None, patches: Vec::new() })
        .collect()
}
