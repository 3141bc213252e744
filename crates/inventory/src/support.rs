//! How software runs on each GPU: the cells of `inspect`'s tables.

use std::cmp::Reverse;
use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;
use nvscan_assume::{Excuse, Guess, Guesses, Lack};
use nvscan_model::{Arch, Assumption, Scan, Targets, tables};
use nvscan_simulate::{Batch, Floor, Product, Role};
use rayon::prelude::*;

/// How software runs on a GPU, from the worst.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    Unsupported,
    /// Some of its kernels cannot run.
    Partial,
    /// All can, once the driver has compiled some.
    Jit,
    Native,
}

#[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
pub struct GpuSupport {
    pub arch: Arch,
    pub names: &'static [String],
    pub support: Support,
    /// The oldest driver with which it runs there.
    pub driver: Option<u32>,
    /// The share of the kernels that can run there, from 0 to 1. It rests on no assumption. In
    /// a large file it may take `--gpu` or `--deep`.
    pub kernel_share: Option<f64>,
    /// Without these, `support` or `driver` would be worse.
    #[schemars(with = "Vec<String>")]
    pub assumptions: Vec<&'static Assumption>,
    /// The file that sets `support`, and the one that sets `driver` if that is another.
    pub decided_by: Vec<String>,
}

/// Every product with kernels, and its cell for each GPU.
pub struct Matrix<'a> {
    pub gpus: Vec<Arch>,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub product: &'a Product<'a>,
    pub cells: Vec<GpuSupport>,
    /// Why each cell does not count for the whole, if it does not.
    excuses: Vec<Excuse>,
    /// For each cell.
    idleness: Vec<Idleness>,
}

/// The kernels that a GPU has an image for, and that still would not run there.
#[derive(Default)]
struct Idleness {
    /// The excuse of each that is a stub, is missing or does not compile.
    excuses: Vec<Guess>,
    /// How many there are, with those that would run.
    known: usize,
}

impl<'a> Matrix<'a> {
    /// For the GPUs of `targets`, or else for every known GPU.
    pub fn of(scan: &'a Scan, targets: &'a Targets, products: &'a [Product<'a>]) -> Self {
        let gpus =
            if targets.gpus.is_empty() { known_gpus().collect() } else { targets.gpus.clone() };
        let guesses = Guesses::new(scan, targets, products);
        Self::by(&Judge { targets, guesses, looks_inside: true }, gpus, products)
    }

    /// For every known GPU and those `asked` for, by which images there are, with no assumption.
    pub fn of_headers(scan: &'a Scan, asked: &Targets, products: &'a [Product<'a>]) -> Self {
        static FACTS: LazyLock<Targets> =
            LazyLock::new(|| Targets { is_strict: true, ..Targets::default() });
        let gpus = known_gpus().chain(asked.gpus.iter().map(|gpu| Arch::new(gpu.sm)));
        let guesses = Guesses::new(scan, &FACTS, products);
        let judge = Judge { targets: &FACTS, guesses, looks_inside: false };
        Self::by(&judge, gpus.sorted().dedup().collect(), products)
    }

    fn by(judge: &Judge<'a>, gpus: Vec<Arch>, products: &'a [Product<'a>]) -> Self {
        let row = |product: &'a Product<'a>| {
            let runtime = Floor::of_runtime(product.file).map_or(0, |floor| floor.driver);
            let hosts = product
                .parts()
                .filter(|_| judge.looks_inside && judge.guesses.looks_at_all_of(product));
            hosts.for_each(|part| _ = part.artifact.usage());
            let idleness: Vec<_> =
                gpus.par_iter().map(|&gpu| judge.idleness(product, gpu)).collect();
            let each = gpus.par_iter().zip(&idleness);
            let (cells, excuses) =
                each.map(|(&gpu, idle)| judge.judge(product, gpu, runtime, idle)).unzip();
            Row { product, cells, excuses, idleness }
        };
        let rows = products.par_iter().filter(|product| product.has_kernels()).map(row).collect();
        Self { gpus, rows }
    }

    /// Fills in the shares of kernels. An uneven file must be opened for that, so in a large one
    /// they are counted only on request, or if a desktop GPU has partial support.
    pub fn with_shares(mut self, targets: &Targets) -> Self {
        let is_requested = targets.is_deep || !targets.gpus.is_empty();
        let is_partial = |cell: &GpuSupport| {
            cell.support == Support::Partial
                && tables::desktop_gpus().any(|gpu| gpu.sm == cell.arch.sm)
        };
        self.rows.par_iter_mut().filter(|row| row.product.role != Role::Embedded).for_each(|row| {
            let may_open =
                is_requested || row.product.file.is_small() || row.cells.iter().any(is_partial);
            row.set_shares(may_open);
        });
        self
    }

    /// How all the products together run on each GPU. Empty if there are none.
    pub fn overall(&self) -> Vec<GpuSupport> {
        self.together(|_| true)
    }

    /// Likewise without the code that is kept as data, unless there is no other. Its host chooses among that.
    pub fn overall_of_own_code(&self) -> Vec<GpuSupport> {
        let own = self.together(|row| row.product.role != Role::Embedded);
        if own.is_empty() { self.overall() } else { own }
    }

    fn together(&self, counts: fn(&&Row) -> bool) -> Vec<GpuSupport> {
        let rows = || self.rows.iter().filter(counts);
        let of_gpu =
            |index| together(rows().map(|row| (&row.cells[index], row.excuses[index])).collect());
        (0..self.gpus.len()).filter_map(of_gpu).collect()
    }
}

fn known_gpus() -> impl Iterator<Item = Arch> {
    tables::gpus().iter().map(|gpu| Arch::new(gpu.sm)).chain([Arch::FUTURE])
}

impl Row<'_> {
    fn set_shares(&mut self, may_open: bool) {
        let product = self.product;
        let lacks_some =
            |sm| product.batches_where(|batch| batch.choose(sm).is_none()).next().is_some();
        let is_split = |sm| product.serves(sm) && lacks_some(sm);
        let count = |batch: &Batch| {
            batch.parts.par_iter().with_max_len(1).map(|part| part.kernels().count()).sum()
        };
        let counts: Vec<usize> =
            match may_open && self.cells.iter().any(|cell| is_split(cell.arch.sm)) {
                true => product.batches.par_iter().map(count).collect(),
                false => Vec::new(),
            };
        for (cell, idle) in self.cells.iter_mut().zip(&self.idleness) {
            let sm = cell.arch.sm;
            let running =
                product.batches.iter().zip(&counts).filter(|(batch, _)| batch.choose(sm).is_some());
            let (running, all): (usize, usize) =
                (running.map(|(_, count)| count).sum(), counts.iter().sum());
            let busy = 1.0 - idle.excuses.len().min(idle.known) as f64 / idle.known.max(1) as f64;
            cell.kernel_share = match (product.serves(sm), lacks_some(sm)) {
                (false, _) => Some(0.0),
                (true, false) => Some(busy),
                (true, true) => (all > 0).then(|| busy * running as f64 / all as f64),
            };
        }
    }
}

struct Judge<'a> {
    targets: &'a Targets,
    guesses: Guesses<'a>,
    /// Stubs and missing kernels count as not running.
    looks_inside: bool,
}

impl<'a> Judge<'a> {
    /// `runtime` is the driver that the file's CUDA runtime needs.
    fn judge(
        &self,
        product: &'a Product<'a>,
        gpu: Arch,
        runtime: u32,
        idle: &Idleness,
    ) -> (GpuSupport, Excuse) {
        let mut cell = self.cell(product, gpu, idle);
        cell.driver = cell.driver.map(|driver| driver.max(runtime));
        let file = &product.file.origin;
        let promised = self.targets.promises.get(file).and_then(|promise| promise.gpus.as_ref());
        if self.targets.is_optional(file) || promised.is_some_and(|gpus| !gpus.contains(&gpu)) {
            return (cell, Excuse::Declared);
        }
        let is_better = |other: &'a Product<'a>| {
            self.cell(other, gpu, &self.idleness(other, gpu)).rank() > cell.rank()
        };
        let excuse = match self.guesses.lack(product, gpu) {
            Lack::Everything(excuse) => excuse,
            Lack::Parts(_) => self.guesses.excuse(product, gpu, is_better),
        };
        (
            cell,
            if self.targets.is_strict && excuse != Excuse::Declared {
                Excuse::None
            } else {
                excuse
            },
        )
    }

    fn idleness(&self, product: &'a Product<'a>, gpu: Arch) -> Idleness {
        if !self.looks_inside || !self.guesses.looks_into(product) {
            return Idleness::default();
        }
        let (stubs, missing) =
            (self.guesses.stubs(product, gpu), self.guesses.missing(product, gpu));
        let loaded = product.loaded(gpu.sm, |kernel| Some(kernel.is_too_large()));
        let too_large = loaded.iter().filter(|&&is_too_large| is_too_large).map(|_| None);
        Idleness {
            known: loaded.len() + missing.len(),
            excuses: stubs
                .iter()
                .map(|it| it.assumption)
                .chain(missing.iter().map(|it| it.1))
                .chain(too_large)
                .collect(),
        }
    }

    fn cell(&self, product: &'a Product<'a>, gpu: Arch, idle: &Idleness) -> GpuSupport {
        let known = tables::gpu(gpu.sm);
        let mut cell = GpuSupport {
            arch: gpu,
            names: known.map_or(&[], |gpu| &gpu.names),
            support: Support::Unsupported,
            driver: None,
            kernel_share: None,
            assumptions: Vec::new(),
            decided_by: vec![product.file.origin.to_string()],
        };
        let Lack::Parts(gaps) = self.guesses.lack(product, gpu) else { return cell };
        // Embedded code is excused as a whole, and its cell shows the facts.
        let counts = |guess: Guess| {
            guess.is_none() || self.targets.is_strict || product.role == Role::Embedded
        };
        let (gaps, excused_gaps): (Vec<_>, Vec<_>) =
            gaps.iter().partition(|gap| counts(gap.assumption));
        let jit = self.guesses.demands(product, gpu, |choice| choice.is_jit);
        let (jit, excused_jit): (Vec<_>, Vec<_>) =
            jit.into_iter().partition(|demand| counts(demand.assumption));

        let known_kernels = idle.known;
        let (idle, excused_idle): (Vec<Guess>, Vec<Guess>) =
            idle.excuses.iter().partition(|&&it| counts(it));

        cell.support = match (gaps.is_empty() && idle.is_empty(), jit.is_empty()) {
            _ if known_kernels > 0 && idle.len() >= known_kernels => Support::Unsupported,
            (false, _) => Support::Partial,
            (true, false) => Support::Jit,
            (true, true) => Support::Native,
        };
        let floors =
            jit.iter().map(|demand| demand.choice.floor.driver).chain(native_floor(product, gpu));
        let large =
            self.guesses.demands(product, gpu, |choice| choice.floor == Floor::OF_PARAMETERS);
        let floors = floors.chain(large.first().map(|demand| demand.choice.floor.driver));
        cell.driver = known
            .filter(|_| cell.support != Support::Unsupported)
            .map(|gpu| floors.fold(gpu.driver, u32::max));
        let excused = excused_gaps
            .iter()
            .map(|gap| gap.assumption)
            .chain(excused_jit.iter().map(|demand| demand.assumption))
            .chain(excused_idle);
        cell.assumptions = excused.flatten().sorted().dedup().collect();
        cell
    }
}

/// The newest driver that the machine code of `product` for `gpu` needs.
fn native_floor(product: &Product, gpu: Arch) -> Option<u32> {
    let choices = product.batches.iter().filter_map(|batch| Some((batch, batch.choose(gpu.sm)?)));
    let native = choices
        .filter(|(_, choice)| !choice.is_jit)
        .map(|(batch, choice)| (batch, choice.floor.driver));
    native
        .sorted_by_key(|&(_, driver)| Reverse(driver))
        .find(|(batch, _)| batch.has_kernels())
        .map(|(_, driver)| driver)
}

impl GpuSupport {
    /// Higher is better. A wait for the JIT matters less than the driver.
    fn rank(&self) -> (Support, Reverse<Option<u32>>, Support) {
        (self.support.min(Support::Jit), Reverse(self.driver), self.support)
    }
}

/// Every product must run, unless it has an excuse. If all have one, the best stands for them.
fn together(cells: Vec<(&GpuSupport, Excuse)>) -> Option<GpuSupport> {
    let (mut counted, mut excused): (Vec<_>, Vec<_>) =
        cells.into_iter().partition(|(_, excuse)| *excuse == Excuse::None);
    if counted.is_empty() {
        counted.push(excused.remove(excused.iter().position_max_by_key(|(cell, _)| cell.rank())?));
    }
    let counted = counted.into_iter().map(|(cell, _)| cell).collect_vec();
    let worst = *counted.iter().min_by_key(|cell| (cell.support, Reverse(cell.driver)))?;
    let neediest = counted.iter().copied().chain([worst]).max_by_key(|cell| cell.driver)?;
    let support = Support::of_all(counted.iter().map(|cell| cell.support));

    let would_worsen = |cell: &GpuSupport| cell.support < support || cell.driver > neediest.driver;
    let of_excused = excused
        .iter()
        .filter(|(cell, _)| would_worsen(cell))
        .filter_map(|(_, excuse)| excuse.assumption());
    let of_counted = counted.iter().flat_map(|cell| cell.assumptions.iter().copied());
    Some(GpuSupport {
        support,
        driver: neediest.driver,
        kernel_share: worst.kernel_share.filter(|_| counted.len() == 1),
        assumptions: of_excused.chain(of_counted).sorted().dedup().collect(),
        decided_by: [worst, neediest]
            .iter()
            .flat_map(|cell| &cell.decided_by)
            .dedup()
            .cloned()
            .collect(),
        ..worst.clone()
    })
}

impl Support {
    /// How software runs whose files run so.
    pub fn of_all(each: impl Iterator<Item = Self>) -> Self {
        match each.minmax().into_option() {
            None | Some((_, Self::Unsupported)) => Self::Unsupported,
            Some((Self::Unsupported, _)) => Self::Partial,
            Some((worst, _)) => worst,
        }
    }

    /// Whether less runs than did. A wait for the JIT loses nothing.
    pub fn is_loss_since(self, old: Self) -> bool {
        self < old.min(Self::Jit)
    }
}

impl fmt::Display for Support {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unsupported => "unsupported",
            Self::Partial => "partial",
            Self::Jit => "JIT",
            Self::Native => "native",
        })
    }
}
