//! Lays out a program and random copies of its libraries, linked by the real linker.

use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use itertools::Itertools;

use crate::common::Run;
use crate::common::tree::Tree;

/// Each may need those after it, and defines `<prefix>Old` and perhaps `<prefix>New`.
pub const LIBRARIES: [(&str, &str); 5] = [
    ("libcusolver.so.11", "cusolver"),
    ("libcusparse.so.12", "cusparse"),
    ("libnccl.so.2", "nccl"),
    ("libnvJitLink.so.12", "nvJitLink"),
    ("libcudart.so.12", "cuda"),
];
/// `link` leads to `b`.
pub const FOLDERS: [&str; 5] = ["a", "b", "c/lib", "link", "c"];
const PLACES: [&str; 7] =
    ["a", "b", "c/lib", "c", "a/glibc-hwcaps/x86-64-v2", "c/lib/x86_64-linux-gnu", "store"];

/// The objects from which every binary is linked, and a complete copy of each library.
pub struct Parts(Tree);

impl Parts {
    pub fn new() -> Self {
        let tree = Tree::new();
        for (name, prefix) in LIBRARIES {
            for age in ["Old", "New"] {
                tree.compile(
                    &format!("has-{prefix}{age}.o"),
                    &format!("void {prefix}{age}(void) {{}}"),
                    "-c",
                );
                tree.compile(&format!("uses-{prefix}{age}.o"), &format!("void {prefix}{age}(void); __attribute__((used)) static void call(void) {{ {prefix}{age}(); }}"), "-c");
            }
            tree.write(&format!("{name}.map"), format!("{name} {{ global: {prefix}*; }};"));
            tree.library(
                name,
                "",
                &format!("has-{prefix}Old.o has-{prefix}New.o -Wl,--version-script,{name}.map"),
            );
        }
        tree.compile(
            "start.o",
            r#"void _start(void) { __asm__("mov $60, %eax; xor %edi, %edi; syscall"); }"#,
            "-c",
        );
        tree.compile("open", "#include <dlfcn.h>\nint main(int count, char **words) { return !dlopen(words[1], RTLD_NOW); }", "-ldl");
        Self(tree)
    }

    /// A program that opens the library that it is given.
    pub fn opener(&self) -> PathBuf {
        self.0.root().join("open")
    }
}

pub struct Generator<'a> {
    pub parts: &'a Parts,
    pub random: Rng,
    /// Where the files are written, and where they will be when they are loaded.
    pub root: &'a Path,
    pub installed_at: &'a Path,
}

impl Generator<'_> {
    /// A folder, as a variable or an absolute run path would name it.
    pub fn folder(&mut self) -> String {
        self.installed_at.join(self.random.choice(FOLDERS).unwrap()).display().to_string()
    }

    fn run_path(&mut self, place: &str) -> String {
        let up = "../".repeat(place.split('/').filter(|it| !it.is_empty()).count());
        match self.random.u8(..10) {
            0 => "$ORIGIN".to_owned(),
            1 => format!("${{ORIGIN}}/{up}c/$LIB"),
            2 => "$ORIGIN/../a".to_owned(),
            3 | 4 => self.folder(),
            _ => format!("$ORIGIN/{up}{}", self.random.choice(FOLDERS).unwrap()),
        }
    }

    /// Links `place/name`, which needs some of the libraries from `first` on.
    fn link(&mut self, place: &str, name: &str, first: usize, mut words: Vec<String>) -> PathBuf {
        let mut needed =
            LIBRARIES[first..].iter().filter(|_| self.random.u8(..5) < 2).collect_vec();
        self.random.shuffle(&mut needed);
        for (library, prefix) in needed {
            words.extend([
                format!("uses-{prefix}{}.o", self.random.choice(["Old", "New"]).unwrap()),
                (*library).to_owned(),
            ]);
        }
        let entries = (0..self.random.usize(..6)).map(|_| self.run_path(place)).join(":");
        let tags = self.random.choice(["--enable-new-dtags", "--disable-new-dtags"]).unwrap();
        words.extend((!entries.is_empty()).then(|| format!("-rpath={entries}")));
        let path = self.root.join(place).join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = std::fs::remove_file(&path);
        Run::of(
            Command::new("ld")
                .current_dir(self.parts.0.root())
                .args(words)
                .arg(tags)
                .arg("-o")
                .arg(&path),
        )
        .expect_success();
        path
    }

    /// Up to `most` copies of each library: old or new, for this processor or another, some behind links.
    pub fn libraries(&mut self, most: usize) {
        for (index, (name, prefix)) in LIBRARIES.into_iter().enumerate() {
            let count = self.random.usize(most / 2..=most);
            for place in self.random.choose_multiple(PLACES, count) {
                let mut words = vec![
                    "-shared".to_owned(),
                    format!("-soname={name}"),
                    format!("--version-script={name}.map"),
                    format!("has-{prefix}Old.o"),
                ];
                words.extend((self.random.u8(..5) > 0).then(|| format!("has-{prefix}New.o")));
                let path = self.link(place, name, index + 1, words);
                if self.random.u8(..12) == 0 {
                    std::fs::File::options()
                        .write(true)
                        .open(path)
                        .unwrap()
                        .write_all_at(&[0xb7], 18)
                        .unwrap();
                }
                if place == "store" {
                    std::fs::create_dir_all(self.root.join("b")).unwrap();
                    _ = symlink(format!("../store/{name}"), self.root.join("b").join(name));
                }
            }
        }
    }

    /// `app`, or the library `libapp.so`, with the folders that all run paths name.
    pub fn top(&mut self, is_program: bool) -> PathBuf {
        FOLDERS
            .iter()
            .filter(|it| **it != "link")
            .for_each(|it| std::fs::create_dir_all(self.root.join(it)).unwrap());
        symlink("b", self.root.join("link")).unwrap();
        match is_program {
            true => self.link(
                "",
                "app",
                0,
                vec![
                    "-pie".into(),
                    "start.o".into(),
                    "--dynamic-linker=/lib64/ld-linux-x86-64.so.2".into(),
                ],
            ),
            false => self.link("", "libapp.so", 0, vec!["-shared".into(), "start.o".into()]),
        }
    }
}
