//! The payloads that a command opens whatever it is looking for, and so can vouch for.

use std::ptr;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{Image, Scan, Skipped, Targets};

/// A set of images. It follows from the files and the command, never from what a rule has asked.
#[derive(Debug)]
pub struct Examined(FxHashSet<usize>);

impl Examined {
    /// Opens [`Scan::opened_images`] and `more`, in parallel.
    pub fn open<'a>(
        scan: &'a Scan,
        targets: &Targets,
        more: impl IntoIterator<Item = &'a Image>,
    ) -> Self {
        let images = scan.opened_images(targets).map(|(.., image)| image).chain(more);
        let images: Vec<_> = images.filter(|image| image.is_readable()).collect();
        images.par_iter().with_max_len(1).for_each(|image| _ = image.code());
        Self(images.into_iter().map(|image| ptr::from_ref(image).addr()).collect())
    }

    pub fn contains(&self, image: &Image) -> bool {
        self.0.contains(&ptr::from_ref(image).addr())
    }

    /// The images of `scan` that are in the set and have a `problem`, each with that.
    pub fn problems(&self, scan: &Scan, problem: fn(&Image) -> Option<&str>) -> Vec<Skipped> {
        let examined = scan.images().filter(|(.., image)| self.contains(image));
        let problems = examined.filter_map(|(artifact, container, image)| {
            let reason = problem(image)?;
            Some(Skipped::new(&artifact.origin_of(container, image), reason))
        });
        problems.collect()
    }
}
