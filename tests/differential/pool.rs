//! Small CUDA objects, compiled on first use and kept in the cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::common::{Run, cache, toolkit, write};

/// An entry of `pool.toml`, which describes the keys.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Part {
    pub name: String,
    pub caller: String,
    pub callees: Vec<String>,
    pub faulty: Vec<String>,
    pub rdc: bool,
    pub varied: bool,
    pub libraries: Vec<String>,
}

pub static PARTS: LazyLock<Vec<Part>> = LazyLock::new(|| {
    #[derive(serde::Deserialize)]
    struct File {
        part: Vec<Part>,
    }
    toml::from_str::<File>(include_str!("pool.toml")).unwrap().part
});

/// `source` compiled by the nvcc of CUDA `version` with `options`.
pub fn object(source: &str, version: &str, options: &str) -> PathBuf {
    let directory = cache().join("differential");
    let object = directory.join(format!("{:x}.o", digest((source, version, options))));
    if !object.exists() {
        std::fs::create_dir_all(&directory).unwrap();
        let scratch = tempfile::tempdir_in(&directory).unwrap();
        write(scratch.path().join("unit.cu"), source);
        let mut nvcc = Command::new(toolkit(version).join("bin/nvcc"));
        nvcc.args(["-c", "unit.cu", "-Xcompiler=-fPIC,-ffunction-sections"]);
        Run::of(nvcc.args(options.split(' ')).current_dir(&scratch)).expect_success();
        // Another thread may have got there first, and a link may already use its object.
        _ = std::fs::hard_link(scratch.path().join("unit.o"), &object);
    }
    object
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
