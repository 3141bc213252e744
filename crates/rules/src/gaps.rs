//! Says what the link rules could not see, so that silence is not taken for health.

use nvscan_model::{Skipped, Tool};

use crate::engine::Context;
use crate::phrases::list;

pub fn of(context: &Context) -> Vec<Skipped> {
    let mut gaps = Vec::new();
    for link in &context.groups.host_links {
        let involves_cuda = link.command.invocation.tool == Tool::Nvcc
            || link.inputs.iter().any(|input| input.library().is_some())
            || link.objects.iter().any(|object| !object.artifact.containers.is_empty());
        if involves_cuda && link.unknown_inputs().next().is_some() {
            let inputs = list(link.unknown_inputs().map(|input| input.label()));
            let reason = format!(
                "the link of `{}` is checked in part: {inputs} not built, not found or not readable",
                link.command.product()
            );
            gaps.push(Skipped::new(&link.command.excerpts[0].origin, reason));
        }
    }
    for link in &context.groups.device_links {
        let cause = if !link.is_complete() {
            format!(
                "{} not built or not found",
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
