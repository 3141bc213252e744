//! Calls the library for each command, and hands its result to the chosen format.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::CommandFactory;
use indicatif::{ProgressBar, ProgressStyle};
use nvscan::report::{self, Style};
use nvscan::settings::{Format, Settings};
use nvscan::{Config, InspectOptions, Level, Scan, Source};

use crate::arguments::{Arguments, Command, Generated, Inspect, Options};
use crate::exit::Exit;
use crate::{explain, output};

const MAX_THREADS: usize = 1024;
const TEMPLATES_SHOWN: usize = 25;

pub fn run(Arguments { paths, command, settings, options }: Arguments) -> Result<Exit> {
    match command {
        None => {
            let config = configure(settings, &options, &paths)?;
            check(read(&paths, &config, &options), &config, &options)
        }
        Some(Command::Link { words, .. }) => {
            let config = configure(settings, &options, &[])?;
            check(keep(nvscan::read_link(&words, &config)), &config, &options)
        }
        Some(Command::Inspect(arguments)) => {
            inspect(arguments, &configure_document(settings, &options)?, &options)
        }
        Some(Command::Diff { old, new }) => {
            diff([old, new], &configure_document(settings, &options)?, &options)
        }
        Some(Command::Doctor { environment }) => doctor(
            environment.or_else(nvscan::active_environment),
            configure_document(settings, &options)?,
        ),
        Some(Command::Explain { text }) => explain::run(&text),
        Some(Command::Generate { what }) => generate(what),
    }
}

/// Also sets the number of threads.
fn configure(settings: Settings, options: &Options, paths: &[PathBuf]) -> Result<Config> {
    let source = match &options.config {
        Some(path) => Source::Named(path),
        None if options.no_config => Source::None,
        None => Source::Nearest(paths),
    };
    let mut config = Config::load(settings, source)?;
    config.worker = std::env::current_exe().ok();
    let threads = config.settings.jobs.map_or(0, |jobs| jobs.get().min(MAX_THREADS));
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    Ok(config)
}

/// For `inspect`, `diff` and `doctor`, which must not write over the report that a file asks for.
fn configure_document(settings: Settings, options: &Options) -> Result<Config> {
    let (format, output) = (settings.format, settings.output.clone());
    let mut config = configure(settings, options, &[])?;
    (config.settings.format, config.settings.output) = (format, output);
    Ok(config)
}

fn read(paths: &[PathBuf], config: &Config, options: &Options) -> &'static Scan {
    let style = ProgressStyle::with_template("reading {wide_bar} {pos}/{len} files")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = match options.quiet {
        true => ProgressBar::hidden(),
        false => ProgressBar::no_length().with_style(style),
    };
    let scan = nvscan::read(paths, config, &|done, total| {
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
    });
    bar.finish_and_clear();
    keep(scan)
}

/// The facts live until the process ends, which frees them faster than dropping.
fn keep(scan: Scan) -> &'static Scan {
    Box::leak(Box::new(scan))
}

fn check(scan: &Scan, config: &Config, options: &Options) -> Result<Exit> {
    let report = match &options.write_baseline {
        None => nvscan::check(scan, config)?,
        Some(path) => {
            let (report, baseline) = nvscan::record(scan, config)?;
            if let Some(baseline) = baseline {
                output::write(path, &baseline.to_json(), &scan.roots)?;
            }
            report
        }
    };
    let settings = &config.settings;
    // By its summary, a later run knows a report that a found file may replace.
    let is_bare = options.quiet && (settings.output.is_none() || config.file.is_none());
    let text = match settings.format.unwrap_or_default() {
        Format::Text if is_bare => report::text::findings(&report),
        Format::Text => report::text::render(&report),
        Format::Json => report::json::scan(&report),
        Format::Sarif => report::sarif::render(&report),
        Format::Github => report::github::render(&report),
        Format::Markdown => report::markdown::render(&report),
    };
    let exit = output::deliver(&text, &report.errors, config, &scan.roots)?;
    if let Some(path) = &settings.sarif {
        output::write(path, &report::sarif::render(&report), &scan.roots)?;
    }
    if let Some(path) = &settings.markdown {
        output::write(path, &report::markdown::render(&report), &scan.roots)?;
    }
    Ok(exit.max(Exit::for_levels(report.findings.iter().map(|finding| finding.level), config)))
}

/// How `command` should write its tables; `None` for JSON.
fn document_style(config: &Config, command: &str) -> Result<Option<Style>> {
    match config.settings.format.unwrap_or_default() {
        Format::Text => Ok(Some(Style::Text)),
        Format::Markdown => Ok(Some(Style::Markdown)),
        Format::Json => Ok(None),
        Format::Sarif | Format::Github => bail!("`nvscan {command}` writes text, json or markdown"),
    }
}

fn inspect(arguments: Inspect, config: &Config, options: &Options) -> Result<Exit> {
    let style = document_style(config, "inspect")?;
    let asked = InspectOptions {
        kernels: arguments.kernels.then_some(arguments.sort.into()),
        filter: arguments.filter.unwrap_or_default(),
        top: arguments.top.or(style.map(|_| TEMPLATES_SHOWN)),
        extract: arguments.extract,
    };
    let inspection = nvscan::inspect(read(&arguments.paths, config, options), &asked, config)?;
    let text = match style {
        Some(style) => inspection.render(style),
        None => report::json::inspection(&inspection),
    };
    let exit = if inspection.has_damage { Exit::Findings } else { Exit::Clean };
    Ok(output::deliver(&text, &inspection.report.errors, config, &arguments.paths)?.max(exit))
}

fn diff(paths: [PathBuf; 2], config: &Config, options: &Options) -> Result<Exit> {
    let style = document_style(config, "diff")?;
    let [old, new] = paths.clone().map(|path| read(&[path], config, options));
    let comparison = nvscan::diff(old, new, config);
    let text = match style {
        Some(style) => report::diff::render(&comparison, style),
        None => report::json::comparison(&comparison),
    };
    let regression =
        comparison.change.iter().filter(|change| change.is_regression()).map(|_| Level::Error);
    let levels = comparison.report.findings.iter().map(|finding| finding.level).chain(regression);
    let exit = output::deliver(&text, &comparison.report.errors, config, &paths)?;
    Ok(exit.max(Exit::for_levels(levels, config)))
}

fn doctor(environment: Option<PathBuf>, mut config: Config) -> Result<Exit> {
    let style = document_style(&config, "doctor")?;
    let diagnosis = nvscan::doctor(environment.as_deref(), &mut config)?;
    let text = match style {
        Some(style) => diagnosis.render(style),
        None => report::json::diagnosis(&diagnosis),
    };
    let levels = diagnosis.report.findings.iter().map(|finding| finding.level);
    let exit = output::deliver(&text, &diagnosis.report.errors, &config, environment.as_slice())?;
    Ok(exit.max(Exit::for_levels(levels, &config)))
}

fn generate(what: Generated) -> Result<Exit> {
    let mut text = Vec::new();
    match what {
        Generated::Completions { shell } => {
            clap_complete::generate(shell, &mut Arguments::command(), "nvscan", &mut text)
        }
        Generated::Man => clap_mangen::Man::new(Arguments::command()).render(&mut text)?,
        Generated::ConfigSchema => {
            text = format!("{:#}\n", schemars::schema_for!(Settings).as_value()).into()
        }
        Generated::ReportSchema => text = report::json::schema().into(),
    }
    output::print(&String::from_utf8_lossy(&text))?;
    Ok(Exit::Clean)
}
