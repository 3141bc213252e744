//! What headers say about device code, and the way in to its payload.

use std::fmt;
use std::sync::OnceLock;

use itertools::Itertools;
use nvscan_elf::{Cubin, CubinSymbol, SourceLine};
use nvscan_fatbin::PayloadError;
use nvscan_ptx::Module;

use super::{
    Behaviour, Bodies, Code, Costly, DeviceSymbol, KernelFacts, Order, Outline, SharedNames,
    Stored, cubin, kernel, ptx,
};
use crate::{Arch, Codec, Span, Version, contain_panic};

/// One cubin, PTX module or piece of IR.
#[derive(Debug)]
pub struct Image {
    /// Its place in its container, or among its file's other images, from 1.
    pub number: usize,
    pub kind: ImageKind,
    pub arch: Arch,
    /// The PTX ISA version, the LTO-IR version, or 1 and the cubin ABI.
    pub version: Version,
    /// Compiled with `-G`.
    pub debug: bool,
    /// Recorded options for ptxas or NVVM.
    pub options: Option<Box<str>>,
    /// The source file's name, if recorded.
    pub source: Option<Box<str>>,
    pub codec: Option<Codec>,
    pub stored_size: u64,
    pub expanded_size: u64,
    /// `None` if the payload is opaque.
    pub stored: Option<Stored>,
    /// Those of its file, if it is in a container.
    pub(crate) names: Option<SharedNames>,
    code: OnceLock<Result<Code, Unreadable>>,
    /// Indexed as the symbols of `code` are.
    facts: OnceLock<Vec<Option<KernelFacts>>>,
    rare: OnceLock<Box<Rare>>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ImageKind {
    Cubin,
    Ptx,
    LtoIr,
    OptixIr,
    TileIr,
    Other,
}

/// What is asked of few images.
#[derive(Debug, Default)]
struct Rare {
    may_have_kernels: OnceLock<bool>,
    only_returns: OnceLock<bool>,
    bodies: OnceLock<Option<Bodies>>,
    /// The indices of its kernels, sorted by name.
    by_name: OnceLock<Vec<usize>>,
    outline: OnceLock<Option<Outline>>,
    /// Those of its early loaders.
    orders: OnceLock<Vec<Order>>,
    strings: OnceLock<Vec<u8>>,
}

/// Why a payload could not be read.
#[derive(Debug)]
enum Unreadable {
    Damaged(String),
    /// It is past a limit, or met a bug.
    Refused(String),
}

impl Image {
    /// An image with nothing recorded but its kind and architecture.
    pub fn new(kind: ImageKind, arch: Arch, version: Version, stored: Option<Stored>) -> Self {
        Self {
            number: 1,
            kind,
            arch,
            version,
            debug: false,
            options: None,
            source: None,
            codec: stored.as_ref().map(|stored| stored.codec),
            stored_size: stored.as_ref().map_or(0, |stored| stored.bytes.len() as u64),
            expanded_size: stored.as_ref().map_or(0, |stored| stored.stream_size),
            stored,
            names: None,
            code: OnceLock::new(),
            facts: OnceLock::new(),
            rare: OnceLock::new(),
        }
    }

    /// The newest of `images` of that `kind` that runs on, or can be compiled for, architecture `sm`.
    /// Machine code goes between Tegra chips and others only if it `may_cross`.
    pub fn best_of(
        images: &[Self],
        kind: ImageKind,
        sm: u32,
        may_cross: impl Fn(&Self) -> bool,
    ) -> Option<&Self> {
        let is_barred = |image: &Self| {
            kind == ImageKind::Cubin && image.arch.crosses_to(sm) && !may_cross(image)
        };
        let serving = images.iter().filter(|image| image.kind == kind && image.serves(sm));
        serving.filter(|image| !is_barred(image)).max_by_key(|image| image.arch)
    }

    /// The image to open when any of `images` will do.
    pub fn smallest(images: &[Self]) -> Option<&Self> {
        images.iter().filter(|image| image.is_readable()).min_by_key(|image| image.expanded_size)
    }

    /// The one of `images`, which are builds of one file, to take its kernels from. That is the smallest,
    /// unless a guard has left it without any.
    pub fn sample(images: &[Self]) -> Option<&Self> {
        let cubins = images.iter().filter(|it| it.kind == ImageKind::Cubin);
        let largest = cubins.max_by_key(|it| it.expanded_size);
        Self::smallest(images)
            .filter(|it| it.may_have_kernels())
            .or(largest)
            .or(Self::smallest(images))
    }

    fn may_have_kernels(&self) -> bool {
        // A cubin starts with the names of its sections, and only a kernel has parameters in bank 0.
        let mark =
            if self.kind == ImageKind::Cubin { ".nv.constant0." } else { "\n.visible .entry " };
        let shows_one = || self.stored.as_ref().is_some_and(|stored| stored.has_at_start(mark));
        *self.rare().may_have_kernels.get_or_init(|| {
            shows_one() || self.code().is_none_or(|code| code.kernels().next().is_some())
        })
    }

    /// Whether `images` have a kernel or cannot be read.
    pub fn have_kernels(images: &[Self]) -> bool {
        !images.is_empty() && Self::sample(images).is_none_or(Self::may_have_kernels)
    }

    /// See [`ImageKind::label`].
    pub fn label(&self) -> String {
        self.kind.label(self.arch)
    }

    /// Whether it runs on architecture `sm`, or can be compiled for it.
    pub fn serves(&self, sm: u32) -> bool {
        self.kind.serves(self.arch, sm)
    }

    /// Whether nvscan can look inside it.
    pub fn is_readable(&self) -> bool {
        self.stored.is_some() && matches!(self.kind, ImageKind::Cubin | ImageKind::Ptx)
    }

    /// Its symbols. `None` if it is opaque or damaged.
    pub fn code(&self) -> Option<&Code> {
        self.opened()?.as_ref().ok()
    }

    /// The first call opens the payload. `None` if it is opaque.
    fn opened(&self) -> Option<&Result<Code, Unreadable>> {
        let stored = self.stored.as_ref().filter(|_| self.is_readable())?;
        Some(self.code.get_or_init(|| {
            match contain_panic(|| stored.read(|bytes| self.code_in(bytes)))
                .map_err(Unreadable::Refused)?
            {
                Ok(code) => code.map(|code| self.sharing_names(code)).map_err(Unreadable::Damaged),
                Err(error @ PayloadError::TooLarge(_)) => {
                    Err(Unreadable::Refused(error.to_string()))
                }
                Err(error) => Err(Unreadable::Damaged(error.to_string())),
            }
        }))
    }

    fn code_in(&self, bytes: &[u8]) -> Result<Code, String> {
        if self.kind == ImageKind::Cubin { cubin::code(bytes) } else { ptx::code(bytes) }
    }

    fn sharing_names(&self, code: Code) -> Code {
        match &self.names {
            Some(names) => names.adopt(code),
            None => code,
        }
    }

    /// Calls `read` with the payload, unless that is opaque or damaged, or `read` meets a bug.
    fn with_payload<T>(&self, read: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let stored = self.stored.as_ref().filter(|_| self.is_readable())?;
        contain_panic(|| stored.read(read)).ok()?.ok()?
    }

    /// The facts, and the outline if that `is_outlined`. It keeps the symbols too, so that the payload is
    /// decompressed and parsed once for all.
    fn read_facts(&self, is_outlined: bool) -> Option<(Vec<Option<KernelFacts>>, Option<Outline>)> {
        let of_ptx = |module: &Module| {
            (kernel::of_ptx::facts(module), is_outlined.then(|| Outline::of_ptx(module)))
        };
        let of_cubin = |cubin: &Cubin, symbols: &[CubinSymbol]| {
            let outline = is_outlined.then(|| Outline::of_cubin(cubin, symbols));
            (kernel::of_cubin::facts(cubin, symbols), outline)
        };
        let (code, found) = self.with_payload(|bytes| match self.kind {
            ImageKind::Ptx => ptx::with_code(bytes, of_ptx).ok(),
            _ => cubin::with_code(bytes, of_cubin).ok(),
        })?;
        // Only now, since this may wait for a thread that waits for the buffer.
        _ = self.code.set(Ok(self.sharing_names(code)));
        Some(found)
    }

    fn facts(&self) -> &[Option<KernelFacts>] {
        self.facts.get_or_init(|| self.read_facts(false).unwrap_or_default().0)
    }

    fn rare(&self) -> &Rare {
        self.rare.get_or_init(Box::default)
    }

    pub fn outline(&self) -> Option<&Outline> {
        let read = || {
            let (facts, outline) = self.read_facts(true)?;
            _ = self.facts.set(facts);
            outline
        };
        self.rare().outline.get_or_init(read).as_ref()
    }

    /// Whether each of its kernels only returns.
    pub fn only_returns(&self) -> bool {
        let stores = |ptx: &Stored| ptx.has_at_start(kernel::of_ptx::GLOBAL_STORE);
        let returns = |facts: &KernelFacts| facts.behaviour == Behaviour::Returns;
        *self.rare().only_returns.get_or_init(|| {
            !self.stored.as_ref().is_some_and(|it| self.kind == ImageKind::Ptx && stores(it))
                && self.kernels().all(|(_, facts)| facts.is_some_and(returns))
                && self.code().is_some()
        })
    }

    /// The source line behind most of the `costly` instructions of `kernel`.
    pub fn line_of(&self, kernel: &str, costly: Costly) -> Option<SourceLine> {
        self.code().filter(|code| code.has_lines)?;
        self.with_payload(|bytes| kernel::hotspot::line(bytes, kernel, costly))
    }

    /// Its kernels, each with what its instructions show, where they can be read.
    pub fn kernels(&self) -> impl Iterator<Item = (&DeviceSymbol, Option<&KernelFacts>)> {
        let facts = self.facts();
        let symbols = self.code().into_iter().flat_map(|code| &code.symbols).enumerate();
        let kernels = symbols.filter(|(_, symbol)| symbol.is_kernel());
        kernels.map(|(index, symbol)| (symbol, facts.get(index).and_then(Option::as_ref)))
    }

    /// The facts of the kernel with this mangled `name`.
    pub fn facts_of(&self, name: &str) -> Option<&KernelFacts> {
        self.facts().get(self.index_of(name)?)?.as_ref()
    }

    pub fn kernel_named(&self, name: &str) -> Option<&DeviceSymbol> {
        self.code()?.symbols.get(self.index_of(name)?)
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        let symbols = &self.code()?.symbols;
        let by_name = self.rare().by_name.get_or_init(|| {
            (0..symbols.len())
                .filter(|&it| symbols[it].is_kernel())
                .sorted_by_key(|&it| &symbols[it].name)
                .collect()
        });
        let found = by_name.binary_search_by_key(&name, |&index| &symbols[index].name).ok()?;
        Some(by_name[found])
    }

    /// Whether one of the strings that its kernels can print has `text`. PTX spells them as numbers.
    pub fn has_string_with(&self, text: &str) -> bool {
        let read = |bytes: &[u8]| {
            Some(Cubin::parse(bytes).ok()?.elf.section(".nv.global.init")?.data.to_vec())
        };
        let strings =
            self.rare().strings.get_or_init(|| self.with_payload(read).unwrap_or_default());
        memchr::memmem::find(strings, text.as_bytes()).is_some()
    }

    /// Of a cubin, the kernels that load before they wait, each with whether its PTX does so too.
    /// `ptx` is what the cubin was compiled from, if its container has that.
    pub fn early_loaders(&self, ptx: Option<&Self>) -> Vec<(&DeviceSymbol, Order)> {
        let kernels =
            self.kernels().filter_map(|(symbol, facts)| Some((symbol, facts?.early_loads()?)));
        let kernels: Vec<_> = kernels.filter(|_| self.kind == ImageKind::Cubin).collect();
        if kernels.is_empty() {
            return Vec::new();
        }
        let read =
            |bytes: &[u8]| kernel::orders(bytes, &kernels, ptx.and_then(|it| it.stored.as_ref()));
        let orders = self.rare().orders.get_or_init(|| self.with_payload(read).unwrap_or_default());
        kernels.iter().map(|kernel| kernel.0).zip(orders.iter().cloned()).collect()
    }

    /// What its functions refer to. Only links need this.
    pub fn bodies(&self) -> Option<&Bodies> {
        let (code, stored) = (self.code()?, self.stored.as_ref()?);
        let read = if self.kind == ImageKind::Cubin { cubin::bodies } else { ptx::bodies };
        self.rare().bodies.get_or_init(|| stored.read(|bytes| read(bytes, code)).ok()?).as_ref()
    }

    /// What is wrong with the payload.
    pub fn damage(&self) -> Option<&str> {
        match self.opened()? {
            Err(Unreadable::Damaged(why)) => Some(why),
            _ => None,
        }
    }

    /// The limit or bug that keeps the payload from being opened.
    pub fn refusal(&self) -> Option<&str> {
        match self.opened()? {
            Err(Unreadable::Refused(why)) => Some(why),
            _ => None,
        }
    }

    /// The place of `symbol` in the text of a PTX image.
    pub fn span_of(&self, symbol: &DeviceSymbol) -> Option<Span> {
        let start = symbol.text_offset?;
        self.stored
            .as_ref()?
            .read(|bytes| {
                Span::within(&String::from_utf8_lossy(bytes), 1, start..start + symbol.name.len())
            })
            .ok()?
    }
}

impl ImageKind {
    /// Whether an image of this kind for `arch` runs on architecture `sm`, or can be compiled for it.
    pub fn serves(self, arch: Arch, sm: u32) -> bool {
        if self == Self::Cubin { arch.code_runs_on(sm) } else { arch.compiles_for(sm) }
    }

    /// `arch` as nvcc's `code=` names it for this kind: `sm_90`, `compute_90` or `lto_90`.
    pub fn label(self, arch: Arch) -> String {
        let prefix = match self {
            Self::Ptx => "compute",
            Self::LtoIr => "lto",
            _ => "sm",
        };
        format!("{prefix}_{}", arch.number())
    }
}

impl fmt::Display for ImageKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Cubin => "cubin",
            Self::Ptx => "PTX",
            Self::LtoIr => "LTO-IR",
            Self::OptixIr => "OptiX-IR",
            Self::TileIr => "Tile IR",
            Self::Other => "image",
        })
    }
}
