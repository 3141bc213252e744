//! A checkout's links and configuration cannot make nvscan write over a file.

use crate::common::nvscan;
use crate::common::tree::Tree;
use crate::{FORMATS, HEALTHY, repository};

const PRECIOUS: &str = "precious";

#[test]
fn no_report_is_written_through_a_link() {
    let links = [
        ("ln -s ../victim report", "report"),
        ("ln -s ../absent report", "report"),
        ("ln -s setup.py report", "report"),
        ("ln -s .git/HEAD report", "report"),
        ("ln -s .. out", "out/victim"),
        ("ln -s .git out", "out/HEAD"),
    ];
    for (link, path) in links {
        let tree = Tree::new();
        let victims = ["victim", "repo/setup.py", "repo/.git/HEAD"];
        victims.iter().for_each(|victim| _ = tree.write(victim, PRECIOUS));
        tree.take("repo/libk.so", HEALTHY).sh(&format!("cd repo; {link}"));
        for option in ["--output", "--sarif", "--markdown", "--write-baseline"] {
            let run = nvscan(&tree.root().join("repo"), [option, path]);
            assert!(
                run.status == Some(2) && run.stderr.contains("is a link"),
                "{link}: {}",
                run.log()
            );
        }
        assert_eq!(victims.map(|victim| tree.read(victim)), [PRECIOUS; 3]);
        assert!(!tree.root().join("absent").exists());
    }
}

#[test]
fn links_that_stay_in_their_folder_and_the_users_own_are_followed() {
    let tree = Tree::new();
    tree.write("repo/.git/HEAD", "").take("repo/libk.so", HEALTHY);
    tree.sh("mkdir disk home repo/reports; ln -s ../disk home/scratch; cd repo; ln -s reports out; nvscan --sarif reports/1; ln -s reports/1 latest");
    for (path, real) in
        [("../home/scratch/r", "disk/r"), ("out/r", "repo/reports/r"), ("latest", "repo/reports/1")]
    {
        nvscan(&tree.root().join("repo"), ["--markdown", path]).expect_success();
        assert!(tree.read(real).starts_with("## nvscan"));
    }
}

#[test]
fn extraction_writes_through_no_link() {
    let tree = Tree::new();
    tree.write("victim", PRECIOUS).take("repo/fill.cubin", "corrupt-artifact/healthy/fill.cubin");
    tree.sh("cd repo; mkdir .git soft hard; ln -s ../../victim soft/fill.1.sm_90.cubin; ln ../victim hard/fill.1.sm_90.cubin; ln -s .. up");
    let extract = |folder| {
        nvscan(&tree.root().join("repo"), ["inspect", "fill.cubin", "--extract", folder]).status
    };
    assert_eq!(["soft", "hard", "up", "up/", "up/new"].map(extract), [0, 0, 2, 2, 2].map(Some));
    assert_eq!(tree.read("victim"), PRECIOUS);
    tree.sh("cmp repo/fill.cubin repo/soft/*; test $(ls | wc -l) = 2");
}

#[test]
fn a_found_configuration_replaces_only_a_report() {
    let tree = repository();
    tree.take("libk.so", HEALTHY).write("setup.py", PRECIOUS).write("__init__.py", "");
    for key in ["output", "sarif", "markdown"] {
        for victim in ["setup.py", "__init__.py", "nvscan.toml"] {
            let run = tree.write("nvscan.toml", format!("{key} = '{victim}'")).run("");
            assert!(
                run.status == Some(2) && run.stderr.contains("is not a report"),
                "{}",
                run.log()
            );
        }
    }
    assert_eq!([tree.read("setup.py"), tree.read("__init__.py")], [PRECIOUS, ""]);
    tree.write("nvscan.toml", "output = 'report'");
    for format in FORMATS.iter().chain(&FORMATS) {
        tree.run(&format!("--quiet --format {format}")).expect_success();
    }
    for format in ["text", "markdown", "json", "sarif", "html"] {
        tree.run(&format!("diff libk.so libk.so --format {format} -o report")).expect_success();
        tree.run("--quiet").expect_success();
    }
}
