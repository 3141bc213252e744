//! On other people's trees, nothing leaks, is overwritten or vanishes.

#[path = "../common/archives.rs"]
mod archives;
#[path = "../common/mod.rs"]
mod common;

mod configuration;
mod inert;
mod quoting;
mod vanishing;
mod writing;

use common::tree::Tree;

const FORMATS: [&str; 5] = ["text", "json", "sarif", "github", "markdown"];
const WEAK: &str = "warning duplicate-weak-entry";
const HEALTHY: &str = "no-kernel-image/built/libboth.so";

/// A tree whose root is a repository.
fn repository() -> Tree {
    let tree = Tree::new();
    tree.write(".git/HEAD", "");
    tree
}
