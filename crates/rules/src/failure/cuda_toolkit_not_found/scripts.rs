//! A build's own scripts do not find a toolkit.

use std::path::Path;

use itertools::Itertools;
use nvscan_model::{Builder, Complaint, Finding, Message};

use super::installing;
use crate::failure::Case;
use crate::site::variables_read_by;

/// What CMake, `configure`, `setup.py` and `build.rs` say, each in its own words.
pub fn of_scripts(case: &Case) -> Option<Finding> {
    let tells = |text: &str| {
        let text = text.to_lowercase();
        // Bazel quotes the whole command of a step.
        let is_command = text.contains("error executing");
        (text.contains("cuda") || text.contains("nvcc")) && says_missing(&text) && !is_command
    };
    let is_scripts = |it: &Complaint| {
        matches!(it.message, Message::OfScript | Message::OfTool(_) | Message::ProgramNotFound(_))
    };
    // A script may print its reason, and only then fail.
    let by_context = || {
        let complaint = case
            .open
            .first()
            .filter(|_| case.open.iter().all(|it| it.message == Message::OfScript))?;
        Some((
            *complaint,
            case.failure.context.lines().find(|line| tells(line) && !line.contains("-- "))?,
        ))
    };
    // Or it may name neither the program nor the variable that it misses.
    let by_project = || {
        let around = case.site.around;
        let read = || around.build_files.iter().flat_map(|file| variables_read_by(&file.text));
        let lacks_program = || !*around.nvcc_is_on_path && case.site.line_with("nvcc").is_some();
        let lacks_variable = || around.variables.is_empty() && read().any(|it| it.contains("CUDA"));
        let (complaint, _) =
            (case.says(&["kind: NotFound"]).filter(|_| lacks_program())).or(case
                .says(&["NotPresent", "'NoneType'", "not NoneType"])
                .filter(|_| lacks_variable()))?;
        Some((complaint, ""))
    };
    let (complaint, said) = case
        .find(|it| (is_scripts(it) && tells(&it.text)).then_some(&*it.text))
        .or_else(by_context)
        .or_else(by_project)?;
    let root = case.site.root();
    let mut site = case.site;
    if said.contains("CUDA_TOOLKIT_ROOT_DIR") {
        site.builder = Builder::FindCuda;
    }
    let is_absent = |path: &&str| !site.around.toolkits.iter().any(|it| it.root == Path::new(path));
    let hard_coded = said
        .split([' ', '\'', '"', ','])
        .filter(|it| it.starts_with('/') && it.contains("cuda"))
        .map(|it| it.split("/bin").next().unwrap_or(it));
    let hard_coded = site.setting(hard_coded.chain(["/usr/local/cuda"]).filter(is_absent));
    let is_variable = |word: &&str| {
        word.contains("CUDA")
            && word.contains('_')
            && !word.contains(char::is_lowercase)
            && ["DIR", "PATH", "ROOT", "HOME"].iter().any(|end| word.ends_with(end))
    };
    let read = site.around.build_files.iter().flat_map(|file| variables_read_by(&file.text));
    let own =
        said.split(|c: char| !c.is_alphanumeric() && c != '_').chain(read).filter(is_variable);
    let own = own
        .filter(|it| !["CUDA_HOME", "CUDA_PATH", "CUDA_TOOLKIT_ROOT_DIR"].contains(it))
        .unique()
        .collect_vec();
    let mut help = match said.contains("pkg-config") {
        true => format!(
            "run `export PKG_CONFIG_PATH={root}/lib/pkgconfig:{root}/pkgconfig`, and ask pkg-config for this toolkit's release"
        ),
        false if site.builder == Builder::Autotools => format!(
            "run configure with `--with-cuda={root}`, or its option to that effect, and with `PATH={root}/bin:$PATH`"
        ),
        false => site.using_toolkit(&root),
    };
    if !own.is_empty() && !site.builder.is_cmake() {
        help = format!(
            "run `export {}`, and {help}",
            own.iter().map(|name| format!("{name}={root}")).join(" ")
        );
    }
    if hard_coded.is_some() {
        help += &format!("; if the project reads no variable, write `{root}` on that line");
    }
    let wrong = site.around.variables.iter().find(|(_, value)| {
        site.around.toolkit().is_some_and(|it| !Path::new(value).starts_with(&it.root))
    });
    let finding =
        case.error(complaint, "script", "the build's own scripts do not find a CUDA toolkit");
    Some(
        finding
            .note(wrong.map(|(name, value)| format!("{name} is `{value}`")))
            .at(hard_coded)
            .help(installing(case, help)),
    )
}

/// Whether `text`, which is in lower case, says that something is missing.
pub fn says_missing(text: &str) -> bool {
    const LACKS: [&str; 22] = [
        "failed to detect",
        "failed to extract",
        "missing",
        "not found",
        "not find",
        "n't find",
        "to find",
        "could be found",
        "not be found",
        "not set",
        "no such file",
        "notfound",
        "not be located",
        "to locate",
        "not a full path",
        "specify cuda_toolkit_root_dir",
        "does not exist",
        "notpresent",
        "keyerror",
        "is required",
        "must be set",
        "not usable",
    ];
    LACKS.iter().any(|words| text.contains(words))
}
