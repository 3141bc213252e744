//! The image selector, against what a real driver did with generated fatbins and rdc programs.

mod common;

use common::{cases, corpus, report, shell, toolkit};

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn the_selector_agrees_with_the_recorded_driver() {
    toolkit("13.2");
    let (folder, built) = (corpus().join("no-kernel-image"), tempfile::tempdir().unwrap());
    shell(&folder, &format!("./combinations.py build '{}'", built.path().display()))
        .expect_success();
    let verdicts = std::fs::read_to_string(folder.join("verdicts.tsv")).unwrap();
    let verdicts: Vec<_> = verdicts.lines().filter_map(|line| line.split_once('\t')).collect();
    assert!(verdicts.len() >= 200);

    let disagreement = |&(file, error): &(&str, &str)| {
        let options =
            ["--gpu=sm_90", "--driver=580", "--select=no-kernel-image,driver-too-old", file];
        let found = common::findings(&report(built.path(), options));
        let agrees = match error {
            "0" => found.is_empty(),
            "222" => found == ["error driver-too-old"],
            "209" if file.ends_with(".fatbin") => found == ["error no-kernel-image"],
            // The runtime's error for a program that cannot be linked again does not say why.
            _ => found.len() == 1 && found[0].starts_with("error"),
        };
        (!agrees).then(|| format!("{file}: the driver said {error}, and nvscan {found:?}"))
    };
    cases::assert_none(verdicts.iter().filter_map(disagreement));
}
