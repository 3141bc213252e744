//! A file that nvscan recognises.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use itertools::Itertools;

use crate::ir::IrModule;
use crate::{
    Container, Contents, DeviceSymbol, FileKind, HostCode, Image, Index, Location, Lto, Origin,
    Placement, REGISTRATION, Section, Usage, get_or_make,
};

/// A recognised file, or a member of a static archive or a package.
#[derive(Debug)]
pub struct Artifact {
    pub origin: Origin,
    pub format: Format,
    pub bytes: Contents,
    /// The host code of an ELF file.
    pub host: Option<HostCode>,
    /// Its fatbins, in file order.
    pub containers: Vec<Container>,
    /// Device code outside any fatbin: the file itself, or data that it carries.
    pub images: Vec<Image>,
    /// LLVM IR for NVPTX: the file itself, or its bitcode sections.
    pub ir: Vec<IrModule>,
    /// The members of a static archive.
    pub members: Vec<Arc<Artifact>>,
    /// Stands in for `members` in an archive of which a link takes only a few.
    pub index: Option<Index>,
    /// How it breaks the format that it claims.
    pub damage: Vec<String>,
    /// The limit that kept part of it from being read.
    pub refusal: Option<String>,
    /// See [`Self::sections`].
    pub sections: OnceLock<Vec<Section>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A host object, program or shared library.
    Elf,
    /// A Windows program or DLL.
    Pe,
    /// A static library.
    Archive,
    Fatbin,
    /// A cubin, PTX, LTO-IR or OptiX-IR file.
    Image,
    /// LLVM bitcode or text, for any target.
    Ir,
    /// C or C++ that holds PTX as data.
    Source,
    /// An object whose symbols nvscan cannot read, such as 32-bit ELF.
    Foreign,
}

impl Artifact {
    /// Files with less device code than this, once expanded, have all their payloads opened.
    pub const OPEN_WHOLE_BELOW: u64 = 16_000_000;

    pub fn new(origin: Origin, format: Format, bytes: Bytes) -> Self {
        Self {
            origin,
            format,
            bytes: bytes.into(),
            sections: OnceLock::new(),
            host: None,
            containers: Vec::new(),
            images: Vec::new(),
            ir: Vec::new(),
            members: Vec::new(),
            index: None,
            damage: Vec::new(),
            refusal: None,
        }
    }

    /// Adds `container` under the next number.
    pub fn add_container(&mut self, mut container: Container) {
        let earlier = self.containers.last().and_then(|it| it.images.first()?.names.clone());
        let names = earlier.unwrap_or_default();
        container.images.iter_mut().for_each(|image| image.names = Some(names.clone()));
        self.containers.push(Container { number: self.containers.len() + 1, ..container });
    }

    /// This, and then its [`Self::members`].
    pub fn with_members(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().chain(self.members.iter().map(|member| &**member))
    }

    /// Every image that this holds itself, with the container that holds it, if one does.
    pub fn all_images(&self) -> impl Iterator<Item = (Option<&Container>, &Image)> {
        let contained = self.containers.iter().flat_map(|container| {
            container.images.iter().map(move |image| (Some(container), image))
        });
        contained.chain(self.images.iter().map(|image| (None, image)))
    }

    /// The name of the source of `container`, without its suffix.
    pub fn source_stem(&self, container: &Container) -> Option<&str> {
        let made = self.host.as_ref()?.file_of(container)?.strip_suffix(".cudafe1.cpp")?;
        let name =
            made.strip_prefix("tmpxft_").map_or(Some(made), |rest| rest.splitn(3, '_').nth(2))?;
        name.split(".compute_").next()
    }

    /// The origin of one of [`Self::all_images`].
    pub fn origin_of(&self, container: Option<&Container>, image: &Image) -> Origin {
        match container {
            Some(container) => self.origin.child(container.label()).child(image.label()),
            None if self.format == Format::Image => self.origin.clone(),
            None => self.origin.child(format!("{} {}", image.kind, image.number)),
        }
    }

    /// Where one of [`Self::all_images`] has `symbol`; in a PTX file, with its line.
    pub fn location_of(
        &self,
        container: Option<&Container>,
        image: &Image,
        symbol: &DeviceSymbol,
    ) -> Location {
        let span = (self.format == Format::Image).then(|| image.span_of(symbol)).flatten();
        Location { span, ..Location::new(&self.origin_of(container, image)).symbol(&symbol.name) }
    }

    /// What its host code does with kernels, if that can be told.
    pub fn usage(&self) -> Option<&Usage> {
        /// How many of its kernels' names help to find a stripped runtime.
        const SAMPLES: usize = 4;
        let host = self.host.as_ref()?;
        let read = || {
            let registered = self.containers.iter().filter(|it| it.placement != Placement::Data);
            let cost = |it: &&Container| Image::smallest(&it.images).map(|it| it.expanded_size);
            let images = registered.sorted_by_key(cost).filter_map(|it| Image::sample(&it.images));
            let names = images.filter_map(|image| Some(&*image.code()?.kernels().last()?.name));
            Usage::of(&host.elf().ok()?, &names.take(SAMPLES).collect_vec())
        };
        get_or_make(&host.usage, read).as_ref()
    }

    /// Whether a plain scan opens every payload of this file and its members.
    pub fn is_small(&self) -> bool {
        let images = self.with_members().flat_map(Self::all_images);
        matches!(self.format, Format::Image | Format::Fatbin | Format::Source)
            || images.fold(0_u64, |sum, (_, image)| sum.saturating_add(image.expanded_size))
                < Self::OPEN_WHOLE_BELOW
    }

    /// The host code of a program or shared library.
    pub fn linked(&self) -> Option<&HostCode> {
        self.host
            .as_ref()
            .filter(|host| matches!(host.kind, FileKind::Executable | FileKind::Shared))
    }

    /// Its containers that have this placement.
    pub fn placed(&self, placement: Placement) -> impl Iterator<Item = &Container> + Clone {
        self.containers.iter().filter(move |container| container.placement == placement)
    }

    /// The host symbols that it defines, and that start with `prefix`.
    pub fn definitions_starting(&self, prefix: &'static str) -> impl Iterator<Item = &str> {
        let names = self.host.iter().flat_map(HostCode::definitions);
        names.filter(move |name| name.starts_with(prefix))
    }

    /// The ids of the modules of which this is a device link.
    pub fn registered_modules(&self) -> impl Iterator<Item = &str> {
        self.definitions_starting(REGISTRATION).map(|name| &name[REGISTRATION.len()..])
    }

    /// Whether this is, or holds, the output of `nvcc -dlink` for some module.
    pub fn is_device_link(&self) -> bool {
        // Host LTO leaves the fatbin as IR. Looking at the containers first saves reading symbols.
        let is_ir = self.host.as_ref().is_some_and(|host| host.lto != Lto::No);
        (is_ir || self.placed(Placement::DeviceLinked).next().is_some())
            && self.registered_modules().next().is_some()
    }

    /// Its file's name without the versions and tags that follow the first dot, for fingerprints.
    pub fn stable_name(&self) -> &str {
        self.origin.file_name().split('.').next().unwrap_or_default()
    }

    /// The functions and variables that a shared library or DLL offers by name, without those that
    /// the toolchain adds.
    pub fn exports(&self) -> Vec<&str> {
        let names = match &self.host {
            Some(host) if self.is_shared() => {
                let own = host.symbols().filter(|symbol| symbol.defined && !symbol.weak);
                own.map(|symbol| symbol.name).collect()
            }
            None if self.format == Format::Pe => {
                nvscan_elf::pe::exports(&self.bytes).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        names.into_iter().filter(|name| !name.starts_with('_') || name.starts_with("_Z")).collect()
    }

    /// Whether both are one file, or copies of one.
    pub fn has_same_bytes(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.bytes == other.bytes
    }

    /// See [`HostCode::is_stub`].
    pub fn is_stub(&self) -> bool {
        self.host.as_ref().is_some_and(HostCode::is_stub)
    }

    /// Whether this is a shared library.
    pub fn is_shared(&self) -> bool {
        self.host.as_ref().is_some_and(|host| host.kind == FileKind::Shared)
    }
}
