//! `--format html`. `pages.py` tries the pages in Chromium.

use std::fmt::Write;
use std::process::Command;

use crate::common::tree::Tree;
use crate::common::{self, Run, wheels};
use crate::{fatbin, repository};

const HOSTILE: &str = "<img src=x onerror=alert(1)><!--<script>&lt;\"'\u{202e}";

/// Writes `scan.html`, `inspect.html` and `diff.html`, of files whose names and kernels try to be markup.
fn pages() -> Tree {
    let tree = repository();
    // No file's name can close a tag, and no kernel's in PTX; a cubin's can.
    let mut cubin =
        std::fs::read(common::corpus().join("unbounded-device-stack/built/flat.cubin")).unwrap();
    let symbol = tree.write("flat.cubin", &cubin).report("inspect --kernels flat.cubin")["kernels"]
        [0]["symbol"]
        .clone();
    let (symbol, closing) = (symbol.as_str().unwrap().as_bytes(), b"</script><b>");
    for at in (0..cubin.len()).filter(|&at| cubin[at..].starts_with(symbol)).collect::<Vec<_>>() {
        let length = closing.len().min(symbol.len());
        cubin[at..at + length].copy_from_slice(&closing[..length]);
    }
    tree.write(&format!("old/{HOSTILE}.fatbin"), fatbin("base"))
        .write(&format!("new/{HOSTILE}.fatbin"), fatbin("six"));
    tree.write("new/</script><script>alert(2)</script>.cubin", cubin);
    for (name, command) in
        [("scan", "new --gpu a100,h100"), ("inspect", "inspect new"), ("diff", "diff old new")]
    {
        let run = tree.run(&format!("{command} --format html -o {name}.html"));
        assert!(run.status < Some(2), "{}", run.log());
    }
    tree
}

#[test]
fn a_page_is_whole_and_names_are_never_markup() {
    let tree = pages();
    for name in ["scan", "inspect", "diff"] {
        let page = tree.read(&format!("{name}.html"));
        assert!(page.contains("&lt;img src=x") && page.contains("default-src 'none'"));
        assert!(!page.contains("<img") && !page.contains("<!--<") && !page.contains('\u{202e}'));
        assert_eq!([page.matches("<script").count(), page.matches("</script").count()], [2, 2]);
        assert!(nvscan::report::is_report(&page));
    }
}

#[test]
fn a_removed_kernel_is_in_the_tile_of_its_renamed_file() {
    let module = |kernels: &[&str]| {
        let entries = kernels.iter().map(|name| format!(".visible .entry {name}() {{ ret; }}\n"));
        format!(".version 8.7\n.target sm_75\n.address_size 64\n{}", String::from_iter(entries))
    };
    let tree = Tree::new();
    tree.write("old.ptx", module(&["kept", "gone"])).write("new.ptx", module(&["kept"]));
    let page = tree.run("diff old.ptx new.ptx --format html --fail-on never").stdout;
    let data = page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    let kernels = data["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), 2);
    for kernel in kernels {
        assert_eq!(kernel[0][1], data["pieces"][0][1], "{data}");
    }
}

#[test]
#[ignore = "needs Chromium, and downloads Playwright from PyPI"]
fn the_pages_work_in_a_browser() {
    let tree = pages();
    let mut many = ".version 8.7\n.target sm_75\n.address_size 64\n".to_owned();
    (0..100_000).for_each(|it| {
        _ = writeln!(many, ".visible .entry _Z2k{}ILi{it}EEvv() {{ ret; }}", it % 7)
    });
    tree.write("many.ptx", many)
        .run("inspect many.ptx --format html -o many.html")
        .expect_success();
    let mut python = Command::new(wheels::program("playwright==1.55.0", "python"));
    let run = Run::of(
        python.arg(common::repository().join("tests/regressions/pages.py")).arg(tree.root()),
    );
    print!("{}", run.expect_success().stdout);
}
