use nvscan_model::{Builder, Finding, Level, LinkInput, Tool};

use super::{ALREADY_PROVED, Case, only_from_logs};
use crate::Rule;
use crate::phrases::shorten;

pub static RULE: Rule = Rule {
    id: "unexplained-failure",
    summary: "A log shows a failed CUDA step, and no rule found its cause",
    symptoms: &[],
    cause: "\
The error is one that nvscan does not know, such as a mistake in the source; or the log and the files
that are left do not show enough to tell.",
    fix: "\
Read the error. For a fuller answer, save a log that shows the commands, keep the build's files, and
scan it from the project's directory. The finding says how for your build system.",
    reports: "\
A warning for each failed step of a log in which no other finding explains any, if the log or the step
has anything to do with CUDA. So a failed CUDA build never scans clean. Errors that the build went past, as those of
a configure script's probes, and steps that a later attempt in the same log repeats, do not count.",
    confirm: ALREADY_PROVED,
    check: only_from_logs,
};

pub fn finding(case: &Case) -> Option<Finding> {
    let Case { failure, site, .. } = case;
    let has_device_code = |input: &LinkInput| {
        input.artifact().is_some_and(|file| file.with_members().any(|it| !it.containers.is_empty()))
    };
    let involves_cuda = site.command.is_none_or(|command| {
        failure.mentions_cuda
            || command.invocation.tool == Tool::Nvcc
            || command.inputs.host.iter().any(has_device_code)
    });
    if !involves_cuda {
        return None;
    }
    let said = failure.location.span.as_ref().map_or("", |span| span.text.trim());
    let (subject, help) = match site.command {
        Some(command) => (
            format!("the step that builds `{}`", command.product()),
            match command.invocation.links() {
                true => "read the error; for a fuller answer, keep the link's objects and libraries, and scan the log from the project's directory".to_owned(),
                false => "read the error, which may be a mistake in the source".to_owned(),
            },
        ),
        None => (
            "a step".to_owned(),
            format!("read the error; for a fuller answer, save the output of {}, and scan it from the project's directory", verbosely(site.builder)),
        ),
    };
    let finding = Finding::new(
        Level::Warning,
        case.product(),
        format!("{subject} failed, and no rule found the cause"),
    );
    Some(Finding {
        rule: RULE.id,
        ..finding
            .at([failure.location.clone().label("the first error")])
            .symptom(shorten(said))
            .help(help)
    })
}

/// The command that shows each step, and leaves its files.
fn verbosely(builder: Builder) -> &'static str {
    match builder {
        Builder::Plain | Builder::Autotools => "`make V=1 VERBOSE=1`",
        Builder::CMake | Builder::FindCuda => "`cmake --build <directory> --verbose`",
        Builder::Setuptools => "`pip install -v --no-clean`",
        Builder::Meson => "`meson compile -v`",
        Builder::Bazel => "`bazel build --verbose_failures --sandbox_debug`",
        Builder::Cargo => "`cargo build -vv`",
        Builder::Go => "`go build -x -work`",
    }
}
