//! The kernels that would do nothing on a GPU, each with the assumption that excuses it. The kernel
//! rules and `inspect` both ask this, and so agree.

use nvscan_model::{Arch, Behaviour, FileKind, KernelFacts};
use nvscan_simulate::{Loaded, Missing, Product, Role};

use crate::{Guess, Guesses, host_dispatch, named_architecture};

/// Why a kernel that has no effect counts as a stub.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stub {
    /// It has a body for this architecture.
    Guarded(Arch),
    /// It asks for this `a` target, for which it was not built.
    Specific(Arch),
    /// It takes parameters, and uses none.
    Unused,
}

#[derive(Debug, Clone, Copy)]
pub struct Idle<'a> {
    pub kernel: Loaded<'a>,
    pub stub: Stub,
    pub assumption: Guess,
}

impl<'a> Guesses<'a> {
    /// Whether the kernels of `product` are looked into. In a large file that takes `--gpu` or `--deep`.
    pub fn looks_into(&self, product: &Product) -> bool {
        self.looks_at_all_of(product) || !self.targets.gpus_of(&product.file.origin).is_empty()
    }

    /// Whether its host code is read too, and the images for the GPUs that nobody has asked about. In a
    /// large library these cost the most, and give little but notes.
    pub fn looks_at_all_of(&self, product: &Product) -> bool {
        let is_program =
            product.file.host.as_ref().is_some_and(|host| host.kind == FileKind::Executable);
        let is_asked = !self.targets.gpus_of(&product.file.origin).is_empty();
        self.targets.is_deep
            || product.is_small
            || is_asked && (is_program || self.targets.is_strict)
    }

    pub fn stubs(&self, product: &'a Product<'a>, gpu: Arch) -> Vec<Idle<'a>> {
        let compares = self.looks_at_all_of(product);
        product.loaded(gpu.sm, |kernel| {
            let stub = stub(&kernel, compares)?;
            let assumption = match stub {
                Stub::Specific(_) if product.role != Role::Embedded => None,
                _ => host_dispatch::for_kernel(kernel.part.artifact, || kernel.on_host()),
            };
            Some(Idle { kernel, stub, assumption })
        })
    }

    pub fn missing(&self, product: &'a Product<'a>, gpu: Arch) -> Vec<(Missing<'a>, Guess)> {
        let guess = |missing: &Missing| match missing.elsewhere {
            // No choice of GPU helps.
            None if !missing.kernel.launches.is_empty() => None,
            _ => host_dispatch::for_kernel(missing.artifact, || Some(missing.kernel)),
        };
        let missing = self.looks_at_all_of(product).then(|| product.missing(gpu.sm));
        missing.into_iter().flatten().map(|missing| (missing, guess(&missing))).collect()
    }
}

/// If it `compares`, the kernel's other builds are opened in any case.
fn stub(kernel: &Loaded, compares: bool) -> Option<Stub> {
    let behaviour = Some(kernel.behaviour()).filter(|&it| it != Behaviour::Acts)?;
    let acts = |facts: &KernelFacts| facts.behaviour == Behaviour::Acts;
    let specific = specific_target(kernel)
        .filter(|_| matches!(behaviour, Behaviour::Prints | Behaviour::Traps));
    let with_body = (compares || specific.is_some()).then(|| kernel.sibling(acts)).flatten();
    match (with_body, specific) {
        (Some(sibling), _) => Some(Stub::Guarded(sibling.image.arch)),
        (None, Some(target)) => Some(Stub::Specific(target)),
        (None, None) => (behaviour.is_idle() && kernel.symbol.resources.parameter_bytes > 0)
            .then_some(Stub::Unused),
    }
}

/// The `a` form of the image's target, if the kernel's name or the image's messages name that architecture.
fn specific_target(kernel: &Loaded) -> Option<Arch> {
    let built = Some(kernel.image.arch).filter(|it| it.sm >= 90 && it.suffix.is_none())?;
    let target = Arch { suffix: Some(nvscan_model::Suffix::ArchSpecific), ..built };
    let is_meant = || {
        named_architecture::is_named_after(&kernel.symbol.name, built)
            || kernel.image.has_string_with(&target.number())
    };
    (kernel.behaviour() != Behaviour::Returns && is_meant()).then_some(target)
}
