//! A scratch folder that a test fills with small binaries, and scans.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{Run, assumptions, copy, corpus, findings, nvscan, report, repository, shell, write};

pub struct Tree(TempDir);

impl Tree {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// The place of a new file, whose folder this makes.
    pub fn place(&self, path: &str) -> PathBuf {
        let path = self.root().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        write(self.root().join(path), content);
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root().join(path)).unwrap()
    }

    /// Copies a file or a folder of the corpus.
    pub fn take(&self, path: &str, of_corpus: &str) -> &Self {
        copy(&corpus().join(of_corpus), &self.place(path));
        self
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> &Self {
        shell(self.root(), script).expect_success();
        self
    }

    /// Runs `cc` on `source`, with `options` that are split at spaces.
    #[track_caller]
    pub fn compile(&self, path: &str, source: &str, options: &str) -> &Self {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        write(file.path(), source);
        let mut cc = Command::new("cc");
        cc.current_dir(self.root())
            .args(["-w", "-fPIC", "-Wl,--no-as-needed", "-o"])
            .arg(self.place(path));
        Run::of(cc.arg(file.path()).args(options.split_whitespace())).expect_success();
        self
    }

    /// A shared library whose soname is its file's name.
    #[track_caller]
    pub fn library(&self, path: &str, source: &str, options: &str) -> &Self {
        let soname = path.rsplit('/').next().unwrap();
        self.compile(path, source, &format!("-shared -Wl,-soname,{soname} {options}"))
    }

    /// A library that exports the function `export`, with these fatbins of `tests/data/fatbins`.
    #[track_caller]
    pub fn kernels(&self, path: &str, export: &str, fatbins: &str) -> &Self {
        self.library(
            path,
            &format!("void {export}(void) {{}}\n{}", embedding(".nv_fatbin", fatbins)),
            "",
        )
    }

    /// Makes `folder` an unpacked wheel.
    pub fn wheel(&self, folder: &str, name: &str, requires: &[&str]) -> &Self {
        let requires: String = requires.iter().map(|it| format!("Requires-Dist: {it}\n")).collect();
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}");
        self.write(&format!("{folder}/{name}-1.0.dist-info/METADATA"), metadata)
    }

    pub fn run(&self, arguments: &str) -> Run {
        nvscan(self.root(), shlex::split(arguments).unwrap())
    }

    #[track_caller]
    pub fn report(&self, arguments: &str) -> Value {
        report(self.root(), shlex::split(arguments).unwrap())
    }

    /// The findings as "error no-kernel-image", and then the assumptions as "assumed probe-kernel".
    #[track_caller]
    pub fn verdict(&self, arguments: &str) -> Vec<String> {
        let report = self.report(arguments);
        assert!(report["errors"][0].is_null(), "{report:#}");
        let assumed = assumptions(&report).into_iter().map(|id| format!("assumed {id}"));
        findings(&report).into_iter().chain(assumed).collect()
    }
}

/// C that puts fatbins of `tests/data/fatbins` into a section.
pub fn embedding(section: &str, fatbins: &str) -> String {
    let folder = repository().join("tests/data/fatbins");
    let include = |name| format!(r#".balign 8; .incbin \"{}/{name}.fatbin\"; "#, folder.display());
    let includes: String = fatbins.split(' ').map(include).collect();
    format!(r#"__asm__(".pushsection {section}, \"a\"; {includes}.popsection");"#)
}
