//! From a scan to a snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use nvscan_model::{
    Artifact, Codec, DeviceSymbol, Image, KernelFacts, Origin, Outline, Resources, Scan, Size,
    Targets, kernel_name, tables,
};
use nvscan_simulate::{Batch, Part, Product, Role};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Build, Cell, Costs, File, ImageSum, Kernel, Label, Site, Snapshot, Target, Template, Use,
};
use crate::GpuSupport;
use crate::support::{Matrix, Row};

const DEBUG_INFORMATION: &str = "(debug information)";
const VARIABLES: &str = "(variables)";

/// A part of a file, with its opened images.
struct Opened<'a> {
    part: &'a Part<'a>,
    batch: usize,
    images: Vec<(&'a Image, &'a Outline)>,
}

/// What one mangled name is called.
struct Names {
    template: Arc<str>,
    label: Label,
    whole: Arc<str>,
}

impl<'a> Snapshot<'a> {
    /// Of `products`, which are those of `scan`; without its findings. It makes no assumption.
    pub fn of(scan: &'a Scan, products: &'a [Product<'a>], targets: &Targets) -> Self {
        let by_file = products.iter().into_group_map_by(|product| &product.file.origin);
        // Before the matrix, which would open some images a second time.
        let mut templates: FxHashMap<_, _> =
            by_file.par_iter().map(|(&origin, products)| (origin, templates(products))).collect();
        let matrix = Matrix::of_headers(scan, targets, products);
        let gpus = matrix.gpus.iter().map(|gpu| gpu.sm).collect_vec();
        let rows = matrix.rows.iter().into_group_map_by(|row| &row.product.file.origin);

        let (on_disk, sizes) = scan.packed_and_unpacked();
        let mut files: Vec<_> = sizes.into_par_iter().map(|size| File::of(scan, size)).collect();
        for file in &mut files {
            let Some(origin) = &file.origin else { continue };
            let runs = |row: &&Row| (Use::of(row.product), cells(&row.cells));
            file.runs = rows.get(origin).into_iter().flatten().map(runs).collect();
            file.batches = by_file.get(origin).map(|it| floors(it, &gpus)).unwrap_or_default();
            file.templates = templates.remove(origin).unwrap_or_default();
        }
        files.sort_by(|a, b| (&a.package, &a.path).cmp(&(&b.package, &b.path)));
        Self {
            cells: cells(&matrix.overall_of_own_code()),
            gpus,
            packed: on_disk.iter().map(|size| size.bytes).sum(),
            files,
            ..Self::default()
        }
    }
}

fn cells(gpus: &[GpuSupport]) -> Vec<Cell> {
    gpus.iter().map(|gpu| (gpu.support, gpu.driver)).collect()
}

fn floors(products: &[&Product], gpus: &[u32]) -> Vec<(Use, Vec<Option<u32>>)> {
    let batches =
        products.iter().flat_map(|it| it.batches.iter().map(|batch| (Use::of(it), batch)));
    let of_batch = |(usage, batch): (Use, &Batch)| {
        // An unknown GPU comes with a driver that is newer than any code.
        let first = |sm| tables::gpu(sm).map_or(u32::MAX, |gpu| gpu.driver);
        (
            usage,
            gpus.iter().map(|&sm| Some(batch.choose(sm)?.floor.driver.max(first(sm)))).collect(),
        )
    };
    batches.map(of_batch).collect()
}

impl Use {
    fn of(product: &Product) -> Self {
        if product.role == Role::Embedded { Self::Embedded } else { Self::Own }
    }
}

impl File<'_> {
    /// Without its kernels.
    fn of(scan: &Scan, Size { origin, bytes, packed }: Size) -> Self {
        let artifact = scan.file_of(&origin);
        let is_in_outer_zip = |origin: &Origin| origin.members.len() == 1;
        Self {
            package: scan.package_of(&origin).map_or("", |package| &package.name).into(),
            path: scan.portable_path(&origin).into(),
            bytes,
            packed: packed.filter(|_| is_in_outer_zip(&origin)),
            sections: artifact.map(|it| it.sections().to_vec()).unwrap_or_default(),
            images: artifact.map(image_sums).unwrap_or_default(),
            origin: Some(origin),
            ..Self::default()
        }
    }
}

fn image_sums(file: &Artifact) -> Vec<ImageSum> {
    let images = file.with_members().flat_map(Artifact::all_images).map(|(_, image)| image);
    let by_target = images.into_group_map_by(|image| Target::of(image)).into_iter();
    let sum = |(target, images): (Target, Vec<&Image>)| {
        let expanded = |image: &&Image| image.expanded_size;
        let by_codec = images.iter().into_grouping_map_by(|image| image.codec);
        let by_codec = by_codec.fold(0, |sum: u64, _, image| sum.saturating_add(expanded(image)));
        let codec = match by_codec.into_iter().max_by_key(|&(codec, bytes)| (bytes, codec)) {
            Some((Some(Codec::None), _)) => "none",
            Some((Some(Codec::Lz4), _)) => "LZ4",
            Some((Some(Codec::Zstd), _)) => "zstd",
            _ => "unknown",
        };
        ImageSum {
            target,
            stored: images.iter().map(|image| image.stored_size).sum(),
            expanded: images.iter().map(expanded).fold(0, u64::saturating_add),
            codec: codec.to_owned(),
        }
    };
    by_target.map(sum).sorted_by_key(|sum| sum.target).collect()
}

/// The kernels of the products of one file.
fn templates<'a>(products: &[&'a Product<'a>]) -> Vec<Template<'a>> {
    let batches = products.iter().flat_map(|product| &product.batches).enumerate();
    let parts = batches.flat_map(|(batch, it)| it.parts.iter().map(move |part| (batch, part)));
    let open = |(batch, part): (usize, &'a Part<'a>)| {
        let builds = part.builds().collect_vec().into_par_iter();
        Opened { part, batch, images: builds.filter_map(|it| Some((it, it.outline()?))).collect() }
    };
    let parts: Vec<_> = parts.collect_vec().into_par_iter().with_max_len(1).map(open).collect();

    let symbols: FxHashSet<_> = parts.par_iter().flat_map_iter(Opened::symbols).collect();
    let names: FxHashMap<_, _> = symbols.into_par_iter().map(|it| (it, Names::of(it))).collect();

    let mut gathered = BTreeMap::<&str, Gathered>::new();
    for (builds, shares, batch) in parts.par_iter().map(|it| it.named(&names)).collect::<Vec<_>>() {
        for (template, target, bytes) in shares {
            *gathered.entry(template).or_default().stored.entry(target).or_default() += bytes;
        }
        for (names, builds) in builds {
            let kernels = &mut gathered.entry(&names.template).or_default().kernels;
            let kernel = kernels.entry(&names.label).or_insert_with(|| Kernel {
                label: names.label.clone(),
                name: Some(names.whole.clone()),
                batches: Vec::new(),
                builds: Vec::new(),
            });
            kernel.batches.push(batch);
            kernel.builds.extend(builds);
        }
    }
    gathered.into_par_iter().map(|(name, it)| it.into_template(name)).collect()
}

#[derive(Default)]
struct Gathered<'n, 'a> {
    stored: BTreeMap<Target, u64>,
    kernels: BTreeMap<&'n Label, Kernel<'a>>,
}

impl<'a> Gathered<'_, 'a> {
    fn into_template(self, name: &str) -> Template<'a> {
        let with_copies_counted = |mut kernel: Kernel<'a>| {
            kernel.builds.sort_by_key(|build| (build.target, build.bytes, build.digest));
            kernel.builds.dedup_by(|copy, first| {
                let is_copy = copy.is_same_as(first);
                first.copies += u32::from(is_copy);
                is_copy
            });
            kernel
        };
        Template {
            name: name.into(),
            stored: self.stored.into_iter().collect(),
            kernels: self.kernels.into_values().map(with_copies_counted).collect(),
        }
    }
}

impl Names {
    fn of(symbol: &str) -> Self {
        let whole = kernel_name(symbol);
        let (template, label) = Label::of(&whole);
        Self { template: template.into(), label, whole: whole.into() }
    }
}

/// A template's bytes of the stored images for a target.
type Share<'n> = (&'n str, Target, u64);

impl<'a> Opened<'a> {
    fn symbols(&self) -> FxHashSet<&'a str> {
        self.images.iter().flat_map(|(image, _)| image.kernels()).map(|it| &*it.0.name).collect()
    }

    /// Its builds by kernel, its shares and its batch.
    #[expect(clippy::type_complexity, reason = "it is taken apart at once")]
    fn named<'n>(
        &self,
        names: &'n FxHashMap<&str, Names>,
    ) -> (Vec<(&'n Names, Vec<Build<'a>>)>, Vec<Share<'n>>, usize) {
        let mut builds = FxHashMap::<&str, (&Names, Vec<_>)>::default();
        let mut weights = Vec::new();
        for (image, outline) in &self.images {
            let mut by_template = BTreeMap::<&str, u64>::new();
            for ((symbol, facts), &digest) in image.kernels().zip(&outline.digests) {
                let (names, of_kernel) = builds
                    .entry(&symbol.name)
                    .or_insert_with(|| (&names[&*symbol.name], Vec::new()));
                of_kernel.push(Build::of(Site { part: self.part, image, symbol }, facts, digest));
                let weight = by_template.entry(&names.template).or_default();
                *weight = weight.saturating_add(symbol.size);
            }
            weights.push(by_template);
        }
        let builds = builds.into_iter().sorted_unstable_by_key(|it| it.0).map(|it| it.1).collect();
        (builds, self.shares(&weights), self.batch)
    }

    /// Divides each image among the templates by their `weights`, which are those of the opened images.
    /// PTX and IR beside a cubin are divided as that is.
    fn shares<'n>(&self, weights: &[BTreeMap<&'n str, u64>]) -> Vec<Share<'n>> {
        let mut shares = Vec::new();
        let indices: FxHashMap<_, _> =
            self.images.iter().zip(0..).map(|(it, at)| (it.0.number, at)).collect();
        for image in self.part.images {
            let (target, mut left) = (Target::of(image), image.stored_size);
            let own: Option<usize> = indices.get(&image.number).copied();
            if let Some((_, outline)) = own.map(|at| &self.images[at]) {
                for (name, bytes) in
                    [(DEBUG_INFORMATION, outline.debug_bytes), (VARIABLES, outline.data_bytes)]
                {
                    let share = fraction(image.stored_size, bytes, image.expanded_size).min(left);
                    shares.extend((share > 0).then_some((name, target, share)));
                    left -= share;
                }
            }
            let Some(weights) = own.map_or(weights.last(), |at| weights.get(at)) else { continue };
            let mut total = weights.values().copied().fold(0, u64::saturating_add);
            for (&template, &weight) in weights {
                let share = fraction(left, weight, total);
                shares.push((template, target, share));
                (left, total) = (left - share, total.saturating_sub(weight));
            }
        }
        shares
    }
}

/// `part / whole` of `bytes`, and at most all.
fn fraction(bytes: u64, part: u64, whole: u64) -> u64 {
    (u128::from(bytes) * u128::from(part.min(whole))).checked_div(whole.into()).unwrap_or(0) as u64
}

impl<'a> Build<'a> {
    fn of(site: Site<'a>, facts: Option<&KernelFacts>, digest: u32) -> Self {
        let costs = Costs::of(site.symbol, facts);
        let (target, bytes) = (Target::of(site.image), site.symbol.size);
        Self { target, digest, bytes, copies: 1, costs, site: Some(site) }
    }
}

impl Costs {
    pub fn of(kernel: &DeviceSymbol, facts: Option<&KernelFacts>) -> Self {
        // A single barrier limits nothing.
        let barriers = Some(kernel.resources.barriers).filter(|&count| count > 1).unwrap_or(0);
        Self {
            resources: Resources {
                register_cap: None,
                parameter_bytes: 0,
                barriers,
                ..kernel.resources
            },
            spills: facts.and_then(|it| it.spills),
            local_instructions: facts.and_then(|it| it.local_instructions),
            fp64_instructions: facts.and_then(|it| it.fp64_instructions),
            serialises_wgmma: facts.and_then(|it| it.serialises_wgmma),
            is_stub: facts.is_some_and(|it| it.behaviour.is_idle()),
        }
    }
}
