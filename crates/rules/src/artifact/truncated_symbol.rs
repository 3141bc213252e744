use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_model::{
    Compile, Experiment, FileKind, Finding, ImageKind, Level, Location, Scan, Targets, Trial,
};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::name;

pub static RULE: Rule = Rule {
    id: "truncated-symbol",
    summary: "NVHPC cuts a kernel's name at 231 characters, so that regions of one function collide",
    symptoms: &["parse invalid redefinition of function"],
    cause: "\
NVHPC 25.5 names the kernel of an OpenACC region
`_<N><source path>___nv_<function>_F1L<line>_<counter>_gpu`, and cuts the whole at 231 characters.
The line and the counter go first, so with a long path every region of a function gets one name,
and libnvvm rejects the module. The same file compiles from a shorter path.",
    fix: "\
Pass the source by a shorter or a relative path, or move the checkout. The finding says how many
characters the path must lose.",
    reports: "\
Where IR (kept by `-gpu=keep`), PTX or a cubin has names of that shape: an error if cut names
collide, a warning if a cut name is still unique, and a note if an intact one is within 20
characters of the cap. Other names are never reported, however long.

A failed compile leaves only its command. An NVHPC OpenACC compile whose source path has 100 or
more characters is a note, and a warning if its object is missing beside built ones.

The pattern comes from a public report; the test cases are written to it, not built with NVHPC.",
    confirm: "libnvvm is given the IR; the driver or ptxas is given PTX.",
    check,
};

const CAP: usize = 231;
const CLOSE_TO_CAP: usize = 20;
const RISKY_PATH_LENGTH: usize = 100;
/// The shortest suffix there can be; each digit stands for a number.
const SUFFIX: &str = "_F1L1_1_gpu";

/// A name of NVHPC's shape.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    name: &'a str,
    /// With `_` for punctuation.
    path: &'a str,
    /// The mangled function, and what is left of the suffix.
    rest: &'a str,
}

impl<'a> Kernel<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let counted = name.strip_prefix('_')?;
        let (length, text) = counted.split_at(counted.find(|c: char| !c.is_ascii_digit())?);
        let (path, rest) = text.split_at_checked(length.parse().ok()?)?;
        Some(Self { name, path, rest: rest.strip_prefix("___nv_")? })
    }

    /// The function's part of `rest`, and how many characters of the suffix are missing at least.
    fn split(&self) -> (&'a str, usize) {
        let missing = |tail: &str| {
            let shape: String = tail
                .chars()
                .map(|c| if c.is_ascii_digit() { '1' } else { c })
                .dedup_by(|a, b| a == b && *a == '1')
                .collect();
            if shape.starts_with(SUFFIX) {
                Some(0)
            } else {
                SUFFIX.strip_prefix(&shape).map(str::len)
            }
        };
        let suffix = self
            .rest
            .rmatch_indices("_F")
            .find_map(|(at, _)| Some((&self.rest[..at], missing(&self.rest[at..])?)));
        suffix.unwrap_or((self.rest, SUFFIX.len() - usize::from(self.rest.ends_with('_'))))
    }

    fn is_cut(&self) -> bool {
        self.name.len() == CAP && self.split().1 > 0
    }

    /// How many characters the path must lose, and whether that is exact.
    fn excess(&self, host_names: &[String]) -> (usize, bool) {
        let (function, missing) = self.split();
        let longest = |start: &str| {
            host_names.iter().filter(|name| name.starts_with(start)).map(String::len).max()
        };
        let shortest_function =
            host_names.iter().filter(|name| name.starts_with(function)).map(String::len).min();
        let whole = longest(self.name).filter(|&length| length > CAP);
        let lost = whole.map_or(
            missing + shortest_function.map_or(0, |length| length - function.len()),
            |length| length - CAP,
        );
        // The path's own length is part of the name, and may lose a digit.
        let size = |path: usize| path + path.to_string().len();
        let path = self.path.len();
        (
            (1..=path).find(|cut| size(path) - size(path - cut) >= lost).unwrap_or(path),
            whole.is_some(),
        )
    }
}

/// Whether `name` is one that this rule reports as cut.
pub fn is_cut(name: &str) -> bool {
    Kernel::parse(name).is_some_and(|kernel| kernel.is_cut())
}

/// A definition, with the number of its module and the trial of that module.
struct Sighting<'a> {
    kernel: Kernel<'a>,
    module: usize,
    location: Location,
    trial: Option<Trial>,
}

fn check(context: &Context, outcome: &mut Outcome) {
    let mut by_path = BTreeMap::<&str, Vec<Sighting>>::new();
    sightings(context.scan, context.targets)
        .for_each(|sighting| by_path.entry(sighting.kernel.path).or_default().push(sighting));
    outcome.findings.extend(by_path.values().filter_map(|sightings| of_names(context, sightings)));

    let is_exactly_known = |compile: &Compile| {
        by_path.contains_key(&*compile.source.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    };
    let others_are_built = context.scan.compiles.iter().any(|compile| compile.is_built);
    let risky = context
        .scan
        .compiles
        .iter()
        .filter(|compile| compile.offloads && compile.source.len() >= RISKY_PATH_LENGTH);
    for compile in risky.filter(|compile| !is_exactly_known(compile)) {
        outcome.report(of_command(
            compile,
            if others_are_built && !compile.is_built { Level::Warning } else { Level::Note },
        ));
    }
}

fn sightings<'a>(scan: &'a Scan, targets: &Targets) -> impl Iterator<Item = Sighting<'a>> {
    let in_ir = scan.ir_modules().flat_map(|(artifact, module)| {
        module.definitions.iter().filter_map(move |definition| {
            let kernel = Kernel::parse(&definition.name)?;
            let is_reported = kernel.name.len() + CLOSE_TO_CAP >= CAP;
            let span = module.span_of(definition.line.filter(|_| is_reported), kernel.name);
            let trial = Some(Trial::Nvvm {
                module: module.stored.clone(),
                arch: None,
                supply_version: false,
            });
            Some(Sighting {
                kernel,
                module: std::ptr::from_ref(module).addr(),
                location: Location { span, ..Location::new(&artifact.origin) },
                trial,
            })
        })
    });
    let in_images = scan.opened_images(targets).flat_map(|(artifact, container, image)| {
        image.code().into_iter().flat_map(|code| code.kernels()).filter_map(move |symbol| {
            let kernel = Kernel::parse(&symbol.name)?;
            let trial =
                image.stored.clone().filter(|_| image.kind == ImageKind::Ptx).map(Trial::Jit);
            Some(Sighting {
                kernel,
                module: std::ptr::from_ref(image).addr(),
                location: artifact.location_of(container, image, symbol),
                trial,
            })
        })
    });
    in_ir.chain(in_images)
}

/// The finding for the kernels of one source file.
fn of_names(context: &Context, sightings: &[Sighting]) -> Option<Finding> {
    let cut = sightings.iter().filter(|sighting| sighting.kernel.is_cut()).collect_vec();
    let counts = cut.iter().counts_by(|sighting| (sighting.module, sighting.kernel.name));
    let copies = |sighting: &Sighting| counts[&(sighting.module, sighting.kernel.name)];
    let Some(worst) = cut.iter().rev().max_by_key(|sighting| copies(sighting)) else {
        return headroom(sightings);
    };

    let host_names = host_names(context.scan);
    let excesses = cut.iter().map(|sighting| sighting.kernel.excess(&host_names)).collect_vec();
    let excess = excesses.iter().map(|(excess, _)| excess).max()?;
    let at_least = if excesses.iter().all(|(_, exact)| *exact) { "" } else { "at least " };
    let (function, path) = (worst.kernel.split().0, worst.kernel.path.len());
    let whole_function = host_names
        .iter()
        .filter(|name| name.starts_with(function))
        .exactly_one()
        .map_or(function, String::as_str);
    let (level, consequence) = match copies(worst) {
        1 => (Level::Warning, "so a second region there will get the same name".to_owned()),
        count => (
            Level::Error,
            format!("so {count} regions have one name and the file does not compile"),
        ),
    };
    let experiment =
        worst.trial.clone().filter(|_| level == Level::Error).map(|trial| Experiment {
            toolkit: context.scan.toolkit_for(&worst.location.origin, context.targets).cloned(),
            ..Experiment::new(trial, ["redefinition", "Duplicate definition"])
        });
    let message = format!(
        "kernel names in {} are cut at {CAP} characters, {consequence}",
        name(whole_function)
    );
    Some(
        Finding::new(level, identity(worst.kernel), message)
            .at(cut.iter().sorted_by_key(|sighting| sighting.kernel.name != worst.kernel.name).map(|sighting| sighting.location.clone()))
            .symptom("parse invalid redefinition of function")
            .note(format!("NVHPC starts each name with the source's path, which here takes {path} characters"))
            .help(format!("shorten the source's path by {at_least}{excess} characters: pass it as a relative path, or move the checkout"))
            .about(cut.iter().map(|sighting| sighting.kernel.name))
            .proved_by(experiment),
    )
}

fn headroom(sightings: &[Sighting]) -> Option<Finding> {
    let longest = sightings.iter().max_by_key(|sighting| sighting.kernel.name.len())?;
    let headroom =
        CAP.checked_sub(longest.kernel.name.len()).filter(|&headroom| headroom <= CLOSE_TO_CAP)?;
    let message = format!(
        "a kernel name in {} is {headroom} characters from NVHPC's cap of {CAP}",
        name(longest.kernel.split().0)
    );
    Some(
        Finding::new(Level::Note, identity(longest.kernel), message)
            .at([longest.location.clone()])
            .symptom("parse invalid redefinition of function, once the source's path is longer")
            .help("pass the source by a relative path, so that the name does not depend on where the checkout is")
            .about([longest.kernel.name]),
    )
}

/// The end of the path, which is the file's name wherever the checkout lies.
fn identity(kernel: Kernel<'_>) -> String {
    kernel.path.rsplit('_').take(2).join("_")
}

/// The symbols of the host objects, which are not cut.
fn host_names(scan: &Scan) -> Vec<String> {
    let objects = scan
        .artifacts()
        .flat_map(|artifact| &artifact.host)
        .filter(|host| host.kind == FileKind::Object);
    objects.flat_map(|host| host.all_names()).unique().collect()
}

fn of_command(compile: &Compile, level: Level) -> Finding {
    let (file, length) =
        (compile.source.rsplit('/').next().unwrap_or_default(), compile.source.len());
    let place = compile.excerpt.places_of(&compile.source).next().unwrap_or(0..0);
    let message = format!(
        "`{file}` is passed to NVHPC by a path of {length} characters, which may cut its kernel names at {CAP} and make them collide"
    );
    Finding::new(level, file, message)
        .at([compile.excerpt.location(place)])
        .symptom("parse invalid redefinition of function")
        .note((level == Level::Warning).then(|| "its object is missing, although other objects are built".to_owned()))
        .help("pass it by a shorter or relative path; for an exact answer, compile with `-gpu=keep` and scan again")
}
