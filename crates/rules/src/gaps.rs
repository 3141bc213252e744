//! Says what the rules could not see, so that silence is not taken for health.

use itertools::Itertools;
use nvscan_model::{
    Arch, Artifact, Command, Format, Image, ImageKind, Origin, Skipped, Tool, tables,
};
use nvscan_simulate::Product;

use crate::engine::Context;
use crate::phrases::list;

pub fn of(context: &Context) -> Vec<Skipped> {
    [in_compiles(context), in_links(context), in_promises(context), in_ir_only_files(context)]
        .concat()
}

/// The targets that nothing in the scan, or in the tables, answers for.
fn in_promises(Context { scan, targets, groups, .. }: &Context) -> Vec<Skipped> {
    let mut gaps = Vec::new();
    let mut gap =
        |option: &str, reason: String| gaps.push(Skipped::new(&Origin::file(option), reason));
    let has_ir = || scan.ir_modules().next().is_some();
    let has_kernels = || groups.products.iter().any(Product::has_kernels);
    let has_binaries = !groups.processes.is_empty();

    if !targets.gpus.is_empty() && !has_ir() && !has_kernels() {
        let reason = match groups.device_links[..] {
            [] => "not checked: no built file with a kernel was scanned",
            _ => "checked against the device links only: no built file with a kernel was scanned",
        };
        gap("--gpu", reason.to_owned());
    }
    for gpu in
        targets.gpus.iter().filter(|&&gpu| gpu != Arch::FUTURE && tables::gpu(gpu.sm).is_none())
    {
        gap(
            "--gpu",
            format!("{gpu} is not a known GPU, so only its number is compared, and not its driver"),
        );
    }
    if targets.driver.is_some() && !has_binaries && !has_kernels() {
        gap("--driver", "not checked: no program, library or kernel was scanned".to_owned());
    }
    let newest = tables::newest_driver();
    if targets.driver >= Some(newest) {
        let known = tables::releases().iter().rfind(|release| release.driver.is_some());
        let is_later = |image: &Image| {
            image.kind == ImageKind::Ptx && Some(image.version) > known.map(|it| it.ptx)
        };
        if let Some((.., ptx)) = scan.images().find(|(.., image)| is_later(image)) {
            gap(
                "--driver",
                format!(
                    "PTX {} is not checked: the driver that it needs is not known",
                    ptx.version
                ),
            );
        }
    }
    if let Some(cuda) = targets.cuda {
        let has_images = scan.files.iter().any(|file| file.format == Format::Image);
        if tables::release(cuda).is_none() {
            gap("--cuda", format!("checked in part: CUDA {cuda} is not a known release"));
        } else if !has_binaries && !has_images && !has_ir() && groups.device_links.is_empty() {
            gap(
                "--cuda",
                "not checked: no program, library, device link, PTX or IR was scanned".to_owned(),
            );
        }
    }
    gaps
}

/// The files whose device code a linker has yet to compile, where something is promised of them.
fn in_ir_only_files(Context { scan, targets, .. }: &Context) -> Vec<Skipped> {
    let is_promised = |file: &&Artifact| {
        !targets.gpus_of(&file.origin).is_empty() || targets.driver_of(&file.origin).is_some()
    };
    let has_only_ir = |file: &&Artifact| {
        let mut images = file.with_members().flat_map(Artifact::all_images).peekable();
        images.peek().is_some()
            && images.all(|(_, image)| !matches!(image.kind, ImageKind::Cubin | ImageKind::Ptx))
    };
    let reason = "its GPUs and driver are not checked: it has only IR, which is opaque";
    scan.own_files()
        .filter(is_promised)
        .filter(has_only_ir)
        .map(|file| Skipped::new(&file.origin, reason))
        .collect()
}

/// A build tree does not record why a CUDA source was not compiled. A log of the failure does.
fn in_compiles(Context { scan, .. }: &Context) -> Vec<Skipped> {
    let unbuilt = scan.compiles.iter().filter(|it| !it.is_built && it.source.ends_with(".cu"));
    let by_tree = unbuilt.filter(|_| scan.failures.is_empty()).filter_map(|compile| {
        Some((&scan.tree_of(&compile.excerpt.origin)?.root, compile.source.rsplit('/').next()?))
    });
    let gap = |(tree, sources): (&Origin, Vec<&str>)| {
        let advice = "if a compile failed, scan the build's output, as in `make 2>&1 | nvscan -`";
        Skipped::new(tree, format!("it has no object for {}; {advice}", list(sources)))
    };
    by_tree.into_group_map().into_iter().map(gap).collect()
}

fn in_links(context: &Context) -> Vec<Skipped> {
    let mut gaps = Vec::new();
    // Where the real tool has spoken, nothing is left to predict.
    let is_open = |command: &Command| {
        let mut failed = context.scan.failures.iter().filter_map(|failure| failure.step.as_deref());
        let has_linked = command.invocation.host_link.is_some()
            && context.scan.file_of(&command.output).is_some();
        !has_linked
            && command.inputs.absent.is_empty()
            && !failed.any(|step| std::ptr::eq(step, command))
    };
    for link in context.groups.host_links.iter().filter(|link| is_open(link.command)) {
        let involves_cuda = link.command.invocation.tool == Tool::Nvcc
            || link.inputs.iter().any(|input| input.library().is_some())
            || link.objects.iter().any(|object| !object.artifact.containers.is_empty());
        if involves_cuda && link.unknown_inputs().next().is_some() {
            let inputs = list(link.unknown_inputs().map(|input| input.label()));
            let reason = format!(
                "the link of `{}` is checked in part, without {inputs} (not built, not found or not readable)",
                link.command.product()
            );
            gaps.push(Skipped::new(&link.command.excerpts[0].origin, reason));
        }
    }
    for link in context.groups.device_links.iter().filter(|link| is_open(link.command)) {
        let cause = if !link.is_complete() {
            format!(
                "nothing is known of {} (not built or not found)",
                list(link.unknown_inputs().map(|input| input.label()))
            )
        } else if link.architectures.iter().any(|run| run.symbols.has_opaque_module) {
            "LTO-IR is opaque, so its symbols and resources are not known".to_owned()
        } else if link.architectures.is_empty()
            && link.modules.iter().any(|module| !module.is_runtime)
        {
            "its architectures are not known".to_owned()
        } else {
            continue;
        };
        let reason =
            format!("the device link of `{}` is checked in part: {cause}", link.command.product());
        gaps.push(Skipped::new(&link.command.excerpts[0].origin, reason));
    }
    gaps
}
