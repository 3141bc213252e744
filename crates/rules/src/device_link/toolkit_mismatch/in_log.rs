//! The errors of a log that show tools or headers of releases that do not go together.

use nvscan_model::{Complaint, Finding, Message, Version, tables};

use crate::failure::Case;
use crate::site::shown;

/// The parts of a toolkit disagree with each other, or with Clang or PyTorch.
pub fn diagnose(case: &Case) -> Option<Finding> {
    let one_toolkit = || case.site.using_toolkit(&case.site.root());
    let (complaint, cause, help) = if let Some((complaint, ptx)) =
        case.says(&["Unsupported .version …; current"])
    {
        let needs = tables::first_release_with_ptx(ptx.parse().ok()?).map(|it| it.cuda);
        let named = needs.map_or("a later release".to_owned(), |it| format!("CUDA {it}"));
        let later = case.with_release(|it| Some(it) >= needs, &format!("{named} or later"));
        let known = complaint.says_any(&["current version is '…'"]).unwrap_or_default();
        match complaint.text.contains("tmpxft_") {
            false if case.is_by_clang() => (
                complaint,
                format!("Clang writes the PTX of {named}, and the ptxas that it runs is older"),
                format!(
                    "give Clang `--cuda-feature=+ptx{}`, or a `--cuda-path` whose include/cuda.h and ptxas are from one release",
                    known.replace('.', "")
                ),
            ),
            true => (
                complaint,
                format!("nvcc's `nvvm` is from {named}, and its ptxas is older"),
                format!(
                    "install both from one release, as by pinning `nvidia-nvvm` to the version of `nvidia-cuda-nvcc`; or {later}"
                ),
            ),
            false => (complaint, format!("the PTX is from {named}, and ptxas is older"), later),
        }
    } else if let Some((complaint, ptx)) = case.says(&["requires PTX ISA .version … or later"]) {
        let needs = tables::first_release_with_ptx(ptx.parse().ok()?)?.cuda;
        match case.is_by_clang() {
            true => (
                complaint,
                format!("the code needs PTX {ptx}, and this Clang writes an older version"),
                "use a later Clang, or compile that file with nvcc".to_owned(),
            ),
            false => (
                complaint,
                format!("the code needs the PTX of CUDA {needs}"),
                case.with_release(|it| it >= needs, &format!("CUDA {needs} or later")),
            ),
        }
    } else if let Some((complaint, _)) = case.says(&[
        "CUDA compiler and CUDA toolkit headers are incompatible",
        "The version of CUB in your include path is not compatible",
        "__cudaLaunch\" passed 2 arguments",
        "__cudaLaunch\" requires 2 arguments",
        "'__cudaLaunch' was not declared",
    ]) {
        (
            complaint,
            "nvcc gets the headers of another release".to_owned(),
            format!(
                "take that release's directory off the include path and `CPATH`, and {}",
                one_toolkit()
            ),
        )
    } else if let Some((complaint, _)) = case.says(&[
        "detected CUDA version (…) mismatches",
        "does not match the version used to compile",
    ]) {
        let wanted: Option<Version> = complaint
            .says_any(&["compile PyTorch (…)", "compiled with Cuda …"])
            .and_then(|it| it.trim_end_matches('.').parse().ok());
        let described =
            wanted.map_or("PyTorch's CUDA release".to_owned(), |it| format!("CUDA {it}"));
        let help =
            case.with_release(|it| wanted.is_some_and(|wanted| it.0 == wanted.0), &described);
        (
            complaint,
            "the toolkit is from another release than PyTorch was built with".to_owned(),
            format!("{help}; or install PyTorch for this toolkit"),
        )
    } else if let Some((complaint, needs)) = case.find(least_release) {
        let cause =
            format!("the project needs CUDA {needs} or later, and finds {}", case.release_name());
        (complaint, cause, case.with_release(|it| it >= needs, &format!("CUDA {needs} or later")))
    } else if let Some((complaint, ())) = case.find(refuses_release) {
        let other = case.with_release(|it| Some(it) < case.release(), "a release that it lists");
        let cause = format!("the project's own check does not accept {}", case.release_name());
        (complaint, cause, format!("use a version of the project that knows it; or {other}"))
    } else {
        let (complaint, _) = case
            .says(&["__clang_cuda_…: fatal error", "__clang_cuda_…: error"])
            .filter(|(it, _)| {
            !it.text.contains("'cmath'")
                && !it.text.contains("'climits'")
                && !it.text.contains("curand")
        })?;
        let older = case
            .site
            .around
            .toolkits
            .iter()
            .filter(|it| it.is_complete() && it.version < case.release())
            .max_by_key(|it| it.version);
        let path = older.map_or("an earlier toolkit".to_owned(), |it| {
            format!("`--cuda-path={}`", shown(&it.root))
        });
        (
            complaint,
            format!("this Clang does not know the headers of {}", case.release_name()),
            format!("use a later Clang; or give it {path}"),
        )
    };
    Some(case.error(complaint, "parts", cause).help(help))
}

fn refuses_release(complaint: &Complaint) -> Option<()> {
    let is_demand = complaint.message == Message::OfScript || complaint.text.contains("#error");
    let text = complaint.text.to_lowercase();
    let forms = [
        "unsupported cuda",
        "unknown cuda version",
        "cuda version is not supported",
        "incompatible cuda",
    ];
    (is_demand && forms.iter().any(|it| text.contains(it)) && !text.contains("arch")).then_some(())
}

/// The oldest release that an `#error` or a script says that the project takes.
fn least_release(complaint: &Complaint) -> Option<Version> {
    const BEFORE: [&str; 4] = ["at least", "requires", ">=", "minimum"];
    const AFTER: [&str; 5] = ["or later", "or newer", "or higher", "or above", "is required"];
    let is_demand = complaint.message == Message::OfScript || complaint.text.contains("#error");
    let text = complaint.text.to_lowercase();
    let (_, said) = text.split_once("error").filter(|_| {
        is_demand
            && text.contains("cuda")
            && !text.contains("c++")
            && !text.contains("cmake 3")
            && !text.contains("cudnn")
    })?;
    let release = |word: &str| {
        let number = word.trim_matches(|c: char| !c.is_ascii_digit());
        let release = number.parse().or_else(|_| format!("{number}.0").parse()).ok();
        release.filter(|it: &Version| (9..20).contains(&it.0) && !word.contains(['/', '+', '_']))
    };
    let after_lead =
        BEFORE.iter().find_map(|it| said.split_once(it)?.1.split(' ').take(5).find_map(release));
    after_lead.or_else(|| {
        AFTER.iter().find_map(|it| said.split_once(it)?.0.rsplit(' ').take(3).find_map(release))
    })
}
