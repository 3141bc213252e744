//! Generates links, and compares `nvscan link` with the real tools. `docs/accuracy.md` has the
//! method and the results.

#[path = "../common/mod.rs"]
mod common;
mod pool;
mod project;
mod score;
mod verdict;

use rayon::prelude::*;

use project::Project;
use score::{Grade, Link};
use verdict::Verdict;

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, gold, lld and mold"]
fn predictions_match_generated_links() {
    let seed = setting("NVSCAN_SEED").unwrap_or(1);
    let projects = match setting("NVSCAN_PROJECT") {
        Some(only) => only..only + 1,
        None => 0..setting("NVSCAN_PROJECTS").unwrap_or(100),
    };
    let links: Vec<_> =
        projects.into_par_iter().flat_map_iter(|number| links_of(seed, number)).collect();
    links.iter().filter(|link| link.grade() != Grade::Right).for_each(|link| println!("{link}"));
    println!("{}", score::table(&links));

    let failures = links.iter().filter(|link| link.fails());
    let missed = failures.clone().filter(|link| link.grade() == Grade::Missed).count();
    let failures = failures.count();
    println!("{} links, of which {failures} fail", links.len());
    assert!(links.iter().all(|link| link.grade() != Grade::FalseAlarm), "there are false alarms");
    assert!(missed * 100 <= failures, "{missed} of {failures} failures were missed");
}

/// Runs a project's links up to the first that fails. nvscan sees each before it runs.
fn links_of(seed: usize, project: usize) -> Vec<Link> {
    let mut scratch = tempfile::tempdir().unwrap();
    let directory = scratch.path().to_owned();
    if setting("NVSCAN_PROJECT").is_some() {
        scratch.disable_cleanup(true);
        println!("the project is kept in {}", directory.display());
    }
    let mut links = Vec::<Link>::new();
    for command in Project::generate(&directory, pool::digest((seed, project))) {
        if links.last().is_some_and(Link::fails) {
            break;
        }
        let words = shlex::split(&format!("link -- {command}")).unwrap();
        let report = common::report(&directory, words);
        links.push(Link { project, verdict: Verdict::of(&directory, &command), command, report });
    }
    links
}
