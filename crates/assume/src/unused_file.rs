use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use nvscan_model::{Artifact, Assumption, Format, Scan};
use rustc_hash::FxHashSet;

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "unused-file",
    assumes: "a loose cubin or PTX file is loaded only where it fits, or never",
    evidence: "\
You did not name the file, and no scanned program or library has its name.",
    declaration: "\
Name the file on the command line, or give it a `[[promise]]`.",
};

/// The names of the loose images that some binary has. They are looked for on first use.
#[derive(Default)]
pub struct Mentions(OnceLock<FxHashSet<String>>);

impl Mentions {
    pub fn for_file(&self, scan: &Scan, file: &Artifact) -> Guess {
        let is_unused = file.format == Format::Image
            && !scan.named.contains(&file.origin)
            && !self.0.get_or_init(|| mentioned(scan)).contains(file.origin.file_name());
        is_unused.then_some(&ASSUMPTION)
    }
}

fn mentioned(scan: &Scan) -> FxHashSet<String> {
    let images = scan.own_files().filter(|file| file.format == Format::Image);
    let names = images.map(|file| file.origin.file_name()).unique().collect_vec();
    let Ok(searcher) = AhoCorasick::new(&names) else { return FxHashSet::default() };
    let binaries = scan.own_files().filter_map(Artifact::linked);
    binaries
        .flat_map(|host| host.mentioned(&searcher))
        .map(|index| names[index].to_owned())
        .collect()
}
