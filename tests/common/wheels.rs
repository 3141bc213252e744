//! Real wheels and tools from PyPI, downloaded once into the cache.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Run, cache};

/// A pinned requirement, followed by any options for `pip download`.
#[derive(Debug, Clone, Copy)]
pub struct Wheel(pub &'static str);

pub const CUBLAS: Wheel = Wheel("nvidia-cublas-cu12==12.8.4.1");
pub const CUSPARSE: Wheel = Wheel("nvidia-cusparse-cu12==12.5.10.65");
pub const NCCL: Wheel = Wheel("nvidia-nccl-cu12==2.32.7");
pub const CURAND: Wheel = Wheel("nvidia-curand==10.4.5.76");
pub const XGBOOST: Wheel = Wheel("xgboost==3.2.0");
pub const CUPY_11: Wheel = Wheel("cupy-cuda11x==13.6.0");
pub const CUPY_12: Wheel = Wheel("cupy-cuda12x==14.3.0");
pub const CUPY_ARM: Wheel = Wheel("cupy-cuda12x==14.3.0 --platform manylinux_2_28_aarch64");
pub const BITSANDBYTES: Wheel = Wheel("bitsandbytes==0.51.0");
pub const WARP: Wheel = Wheel("warp-lang==1.20.1");
pub const TORCHVISION: Wheel = Wheel("torchvision==0.29.2");
pub const TORCH: Wheel = Wheel("torch==2.14.0");
pub const VLLM: Wheel = Wheel("vllm==0.36.0");

/// Healthy releases for x86-64, of many builders and toolkits.
pub const LINUX: [Wheel; 13] = [
    CUBLAS,
    CUSPARSE,
    NCCL,
    CURAND,
    XGBOOST,
    CUPY_11,
    CUPY_12,
    BITSANDBYTES,
    WARP,
    Wheel("mitsuba==3.9.1"),
    TORCHVISION,
    TORCH,
    VLLM,
];

/// Makes `folder` by `fill`, unless an earlier run has.
fn cached(folder: PathBuf, fill: impl FnOnce(&Path)) -> PathBuf {
    // Other suites may run at the same time.
    std::fs::create_dir_all(folder.parent().unwrap()).unwrap();
    let filling = File::create(folder.with_added_extension("lock")).unwrap();
    filling.lock().unwrap();
    let done = folder.with_added_extension("done");
    if !done.exists() {
        fill(&folder);
        std::fs::write(done, "").unwrap();
    }
    folder
}

fn folder(requirements: &str, kind: &str) -> PathBuf {
    cache().join("pypi").join(requirements.replace([' ', '='], "_")).join(kind)
}

fn python(arguments: &[&str], last: &[&Path]) {
    Run::of(Command::new("python3").arg("-m").args(arguments).args(last)).expect_success();
}

impl Wheel {
    pub fn packed(self) -> PathBuf {
        let arguments: Vec<_> = ["pip", "download", "--no-deps", "--only-binary=:all:"]
            .into_iter()
            .chain(self.0.split(' '))
            .chain(["--dest"])
            .collect();
        let downloads = cached(folder(self.0, "packed"), |folder| python(&arguments, &[folder]));
        downloads.read_dir().unwrap().next().unwrap().unwrap().path()
    }

    pub fn unpacked(self) -> PathBuf {
        let packed = self.packed();
        cached(folder(self.0, "unpacked"), |folder| python(&["zipfile", "-e"], &[&packed, folder]))
    }

    /// The unpacked file whose name starts so.
    pub fn file(self, start: &str) -> PathBuf {
        let mut files = walkdir::WalkDir::new(self.unpacked())
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        files
            .find(|file| {
                file.file_type().is_file() && file.file_name().to_string_lossy().starts_with(start)
            })
            .unwrap()
            .into_path()
    }
}

/// A virtual environment with these requirements.
pub fn environment(requirements: &str) -> PathBuf {
    cached(folder(requirements, "venv"), |folder| {
        python(&["venv"], &[folder]);
        Run::of(Command::new(folder.join("bin/pip")).arg("install").args(requirements.split(' ')))
            .expect_success();
    })
}

pub fn program(requirement: &str, name: &str) -> PathBuf {
    environment(requirement).join("bin").join(name)
}

/// The cuobjdump of CUDA 13.5 itself, not the Python script that pip puts before it.
pub fn cuobjdump() -> PathBuf {
    let files = walkdir::WalkDir::new(environment("nvidia-cuda-cuobjdump==13.5.76").join("lib"))
        .into_iter();
    files
        .map(|file| file.unwrap().into_path())
        .find(|path| path.ends_with("bin/cuobjdump"))
        .unwrap()
}
