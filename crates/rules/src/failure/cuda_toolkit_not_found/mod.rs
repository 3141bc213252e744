mod scripts;

use std::path::Path;

use nvscan_model::{Builder, Complaint, Finding, Installation, Message, Tool, tables};

pub use self::scripts::{of_scripts, says_missing};
use super::{ALREADY_PROVED, Case, only_from_logs};
use crate::Rule;
use crate::site::{UNKNOWN_ROOT, shown};

pub static RULE: Rule = Rule {
    id: "cuda-toolkit-not-found",
    summary: "The build finds no CUDA toolkit, or only a part of one",
    symptoms: &[
        "nvcc: … not found",
        "nvcc…: No such file or directory",
        "No such file or directory: '…nvcc'",
        "cicc: not found",
        "No CMAKE_CUDA_COMPILER could be found",
        "Could NOT find CUDA",
        "CUDA_HOME environment variable is not set",
        "cannot find CUDA installation",
        "cannot find libdevice for",
        "<command-line>: fatal error: cuda_runtime.h: No such file or directory",
    ],
    cause: "\
NVIDIA's installers do not put nvcc on `PATH`, and `sudo` resets that. `CUDA_HOME` names one
directory, but is often extended like a search path. nvcc finds its headers and helpers only beside
its real self, so a copy or a link elsewhere fails, as does conda's or pip's compiler package on its own.
Clang looks in `/usr/local/cuda` and beside `ptxas`, and knows a toolkit by its `nvvm/libdevice`.",
    fix: "Point the build at a whole toolkit. The finding names one if the log or this machine shows it.",
    reports: "An error for a step of a log that fails in one of these ways.",
    confirm: ALREADY_PROVED,
    check: only_from_logs,
};

/// The programs that nvcc runs, and that a build may run itself.
const HELPERS: [&str; 8] =
    ["cicc", "cudafe++", "ptxas", "nvlink", "fatbinary", "cuobjdump", "nvprune", "bin2c"];

/// What compilers and shells say.
pub fn of_tools(case: &Case) -> Option<Finding> {
    let program = case.find(|complaint| match &complaint.message {
        Message::ProgramNotFound(path) => Some((&**path, path.rsplit('/').next()?)),
        _ => None,
    });
    match program {
        Some((complaint, (path, "nvcc"))) => Some(no_nvcc(case, complaint, path)),
        Some((complaint, (_, name))) if HELPERS.contains(&name) => {
            Some(incomplete(case, complaint, name))
        }
        _ => of_clang(case).or_else(|| without_own_files(case)),
    }
}

fn no_nvcc(case: &Case, complaint: &Complaint, path: &str) -> Finding {
    let site = &case.site;
    let stated = path
        .trim_end_matches("nvcc")
        .trim_end_matches('/')
        .trim_end_matches("bin")
        .trim_end_matches('/');
    let variable =
        site.around.variables.iter().find(|(_, value)| value.trim_end_matches('/') == stated);
    let (name, root) = (variable.map_or("CUDA_HOME", |it| it.0), site.root());
    let setting = site.setting([stated]);
    let (cause, help) = match stated {
        _ if path == "nvcc" && *site.around.nvcc_is_on_path => (
            "nvcc is on this shell's PATH, but was not on the build's, as happens under sudo"
                .to_owned(),
            format!("run the build itself with `PATH={root}/bin:$PATH`, or without sudo"),
        ),
        _ if path == "nvcc" => (
            "nvcc is not on PATH".to_owned(),
            installing(case, format!("run `export PATH={root}/bin:$PATH`")),
        ),
        "" => (
            format!("it ran {path}, so the variable for the toolkit's directory is empty"),
            installing(case, site.using_toolkit(&root)),
        ),
        _ if stated.contains(':') => {
            let own = stated.split(':').rfind(|part| !part.is_empty()).unwrap_or(&root);
            let own = site.around.toolkit().map_or(own.to_owned(), |it| shown(&it.root));
            (
                format!("{name} is `{stated}`, but must be one directory and not a list"),
                format!("run `export {name}={own}`"),
            )
        }
        _ if setting.is_some() => (
            format!("the project looks for nvcc in {stated}, which does not have it"),
            installing(case, format!("change that directory to `{root}`")),
        ),
        _ if variable.is_some() => (
            format!("{name} is {stated}, which has no bin/nvcc"),
            installing(case, format!("run `export {name}={root}`")),
        ),
        _ => (format!("{path} does not exist"), installing(case, site.using_toolkit(&root))),
    };
    case.error(complaint, "nvcc", format!("the build could not run nvcc: {cause}"))
        .at(setting)
        .help(help)
}

/// `advice`, which names a toolkit that may have to be installed first.
fn installing(case: &Case, advice: String) -> String {
    match case.site.around.toolkit() {
        Some(toolkit) if toolkit.is_complete() => advice,
        _ => format!("install a whole CUDA toolkit unless you have one, and {advice}"),
    }
}

fn without_own_files(case: &Case) -> Option<Finding> {
    let (complaint, _) = case.says(&[
        "<command-line>: fatal error: cuda_runtime.h: No such",
        "cc1plus: fatal error: cuda_runtime.h: No such",
        "Path to libdevice library not specified",
    ])?;
    let lacking = if complaint.text.contains("libdevice") { "libdevice" } else { "cuda_runtime.h" };
    Some(incomplete(case, complaint, lacking))
}

/// nvcc runs, but does not find `lacking`.
fn incomplete(case: &Case, complaint: &Complaint, lacking: &str) -> Finding {
    let used = case.toolkit().filter(|it| it.nvcc.is_some());
    let called = case
        .site
        .command
        .filter(|it| it.invocation.tool == Tool::Nvcc)
        .and_then(|it| it.program.as_deref());
    let nvcc = called.or(used.and_then(|it| it.nvcc.as_deref())).map_or("nvcc".to_owned(), shown);
    let mut others = case.site.around.toolkits.iter().filter(|it| it.is_complete());
    let whole = others.next().map(|it| &*it.root);
    let advice = case.site.using_toolkit(&whole.map_or_else(|| UNKNOWN_ROOT.to_owned(), shown));
    let package = if lacking.ends_with(".h") { "cuda-cudart-dev" } else { "cuda-nvcc" };
    let help = match whole {
        Some(_) => advice,
        None => format!(
            "install `{package}` of the same release beside it, or take a whole toolkit and {advice}"
        ),
    };
    let message = format!(
        "{nvcc} does not find {lacking}: it is only a part of a toolkit, or a link or copy away from the rest"
    );
    case.error(complaint, lacking, message).help(help)
}

fn of_clang(case: &Case) -> Option<Finding> {
    let (complaint, _) =
        case.says(&["cannot find CUDA installation", "cannot find libdevice for"])?;
    let stated = case.site.words().iter().find_map(|word| word.strip_prefix("--cuda-path="));
    let lacks_libdevice = |it: &&Installation| !it.has_libdevice;
    let partial = case.site.around.toolkits.iter().find(lacks_libdevice);
    let cause = match (stated, partial) {
        (Some(path), _) if partial.is_none_or(|it| !it.root.ends_with(Path::new(path))) => {
            format!("{path} is not a toolkit's directory")
        }
        (_, Some(partial)) => format!("{} has no nvvm/libdevice", shown(&partial.root)),
        _ => {
            "neither `--cuda-path` nor a default place has one with bin, include and nvvm/libdevice"
                .to_owned()
        }
    };
    // Clang wants `include` right below the path, which conda has only in `targets`.
    let whole = case.site.around.toolkits.iter().find(|it| it.is_complete());
    let path = whole.and_then(|it| it.include.as_deref()?.parent());
    let option = format!("--cuda-path={}", path.map_or_else(|| UNKNOWN_ROOT.to_owned(), shown));
    // That has no ptxas.
    let apart = whole.filter(|it| path.is_some_and(|path| path != &*it.root));
    let tools = apart.map(|it| format!(", with {}/bin on `PATH`", shown(&it.root)));
    let is_cuda_language =
        case.site.builder == Builder::CMake && case.site.tool() != Some(Tool::Clang);
    let advice = match is_cuda_language {
        true => format!("add `{option}` to the flags of the files that Clang compiles as CUDA"),
        false => format!("give Clang `{option}`"),
    } + &tools.unwrap_or_default();
    let finding = case.error(complaint, "clang", format!("Clang finds no toolkit: {cause}"));
    Some(finding.at(case.site.setting(["--cuda-path"])).help(installing(case, advice)))
}

/// The build found no toolkit and left its CUDA parts out, and a later step needs one of them.
pub fn of_skipped_parts(case: &Case) -> Option<Finding> {
    let said = case.failure.without_toolkit.clone()?;
    let has_device_code = case.site.around.binaries.iter().any(|(path, file)| {
        tables::library_of_file(&path.file_name().unwrap_or_default().to_string_lossy()).is_none()
            && file.with_members().any(|it| !it.containers.is_empty())
    });
    let (complaint, lacking) = case.find(|complaint| match &complaint.message {
        _ if has_device_code => None,
        Message::LibraryNotFound(name) if name.starts_with("-lcu") => None,
        Message::LibraryNotFound(name) | Message::Undefined(name) | Message::Unbound(name) => {
            Some(name)
        }
        _ => complaint.text.contains("No module named").then_some(&complaint.text),
    })?;
    let message =
        "the build found no toolkit and left out its CUDA parts, which a later step needs";
    let advice = installing(case, case.site.using_toolkit(&case.site.root()));
    Some(case.error(complaint, lacking, message).at([said.label("no toolkit")]).help(advice))
}
