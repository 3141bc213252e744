//! Calls the library for each command, and hands its result to the chosen format.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{CommandFactory, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use nvscan::report::{self, Style};
use nvscan::settings::{Format, Settings};
use nvscan::{Build, Change, Config, InspectOptions, Level, NewSide, Purpose, Scan, Source, Taken};

use crate::arguments::{Arguments, Command, Generated, Inspect, Options};
use crate::exit::Exit;
use crate::{allocator, explain, output};

const MAX_THREADS: usize = 1024;
const TEMPLATES_SHOWN: usize = 25;

pub fn run(Arguments { paths, command, settings, options }: Arguments) -> Result<Exit> {
    refuse_idle_options(command.as_ref(), &settings, &options)?;
    match command {
        None => {
            let config = configure(settings, &options, &paths)?;
            let is_page = config.settings.format == Some(Format::Html);
            let purpose = if is_page { Purpose::Page } else { Purpose::Check };
            check(keep(read(purpose, &paths, &config, &options)), &config, &options)
        }
        Some(Command::Link { words, .. }) => {
            let config = configure(settings, &options, &[])?;
            check(keep(nvscan::read_link(&words, &config)), &config, &options)
        }
        Some(Command::Inspect(arguments)) => {
            inspect(arguments, &configure_document(settings, &options)?, &options)
        }
        Some(Command::Diff { old, new }) => {
            diff(old, &new, &configure_document(settings, &options)?, &options)
        }
        Some(Command::Snapshot { paths }) => {
            snapshot(&paths, &configure_document(settings, &options)?, &options)
        }
        Some(Command::Doctor { environment }) => doctor(
            environment.or_else(nvscan::active_environment),
            configure_document(settings, &options)?,
        ),
        Some(Command::Explain { text }) => deliver_plain(&explain::text(&text)?, &settings),
        Some(Command::Generate { what }) => deliver_plain(&generate(what)?, &settings),
    }
}

/// A file that is asked for must not silently go unwritten.
fn refuse_idle_options(
    command: Option<&Command>,
    settings: &Settings,
    options: &Options,
) -> Result<()> {
    let is_scan = matches!(command, None | Some(Command::Link { .. }));
    let has_findings = is_scan || matches!(command, Some(Command::Diff { .. }));
    ensure!(
        is_scan || options.write_baseline.is_none(),
        "--write-baseline is for a scan and for `nvscan link`"
    );
    ensure!(
        has_findings || (settings.sarif.is_none() && settings.markdown.is_none()),
        "--sarif and --markdown are for a scan, `nvscan link` and `nvscan diff`; use --format and --output"
    );
    Ok(())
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

/// For the other commands, which must not write over the reports that a file asks of a scan.
fn configure_document(settings: Settings, options: &Options) -> Result<Config> {
    let given = (
        settings.format,
        settings.output.clone(),
        settings.sarif.clone(),
        settings.markdown.clone(),
    );
    let mut config = configure(settings, options, &[])?;
    let Settings { format, output, sarif, markdown, .. } = &mut config.settings;
    (*format, *output, *sarif, *markdown) = given;
    Ok(config)
}

fn read(purpose: Purpose, paths: &[PathBuf], config: &Config, options: &Options) -> Scan {
    let style = ProgressStyle::with_template("reading {wide_bar} {pos}/{len} files")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = match options.quiet {
        true => ProgressBar::hidden(),
        false => ProgressBar::no_length().with_style(style),
    };
    let scan = nvscan::read_for(purpose, paths, config, &|done, total| {
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
    });
    bar.finish_and_clear();
    if !scan.packages.is_empty() {
        allocator::keep_nothing_idle();
    }
    scan
}

/// The facts live until the process ends, which frees them faster than dropping.
fn keep<T>(facts: T) -> &'static T {
    Box::leak(Box::new(facts))
}

fn check(scan: &'static Scan, config: &Config, options: &Options) -> Result<Exit> {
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
        Format::Github if is_bare => report::github::annotations(&report),
        Format::Github => report::github::render(&report),
        Format::Markdown => report::markdown::render(&report),
        Format::Html => {
            let inventory = nvscan::inspect(scan, &InspectOptions::default(), config)?.inventory;
            report::html::scan(&report, &inventory, survey(scan, config))
        }
    };
    let exit = output::deliver(&text, &report.errors, config, &scan.roots)?;
    also_write(
        || report::sarif::render(&report),
        || report::markdown::render(&report),
        config,
        &scan.roots,
    )?;
    Ok(exit.max(Exit::for_levels(report.findings.iter().map(|finding| finding.level), config)))
}

/// Writes the files of `--sarif` and `--markdown`.
fn also_write(
    sarif: impl Fn() -> String,
    markdown: impl Fn() -> String,
    config: &Config,
    scanned: &[PathBuf],
) -> Result<()> {
    if let Some(path) = &config.settings.sarif {
        output::write(path, &sarif(), scanned)?;
    }
    config.settings.markdown.iter().try_for_each(|path| output::write(path, &markdown(), scanned))
}

fn survey(scan: &'static Scan, config: &Config) -> &'static Change<'static> {
    keep(nvscan::survey(keep(Build::of(scan)), config))
}

/// The format that is asked for, if it is one that `command` can write.
fn format_among(formats: &[Format], config: &Config, command: &str) -> Result<Format> {
    let format = config.settings.format.unwrap_or_default();
    let names = formats.iter().filter_map(|it| Some(it.to_possible_value()?.get_name().to_owned()));
    ensure!(formats.contains(&format), "`nvscan {command}` writes only {}", names.format(", "));
    Ok(format)
}

fn inspect(arguments: Inspect, config: &Config, options: &Options) -> Result<Exit> {
    let formats = [Format::Text, Format::Json, Format::Markdown, Format::Html];
    let format = format_among(&formats, config, "inspect")?;
    let asked = InspectOptions {
        // A page has its own table of kernels.
        kernels: (arguments.kernels && format != Format::Html).then_some(arguments.sort.into()),
        filter: arguments.filter.unwrap_or_default(),
        top: arguments.top.or((format != Format::Json).then_some(TEMPLATES_SHOWN)),
        extract: arguments.extract,
    };
    let purpose = match (&asked.extract, format, asked.kernels) {
        (Some(_), ..) => Purpose::Extract,
        (_, Format::Html, _) => Purpose::Page,
        (.., Some(_)) => Purpose::ListKernels,
        (.., None) => Purpose::Inspect,
    };
    let scan = keep(read(purpose, &arguments.paths, config, options));
    let contents = (format == Format::Html).then(|| survey(scan, config));
    let inspection = keep(nvscan::inspect(scan, &asked, config)?);
    let text = match (contents, format) {
        (Some(contents), _) => report::html::inspection(inspection, contents),
        (None, Format::Json) => report::json::inspection(inspection),
        (None, Format::Markdown) => inspection.render(Style::Markdown),
        (None, _) => inspection.render(Style::Text),
    };
    let exit = if inspection.has_damage { Exit::Findings } else { Exit::Clean };
    Ok(output::deliver(&text, &inspection.report.errors, config, &arguments.paths)?.max(exit))
}

fn take(paths: &[PathBuf], config: &Config, options: &Options) -> Taken<'static> {
    keep(Build::of(keep(read(Purpose::Compare, paths, config, options)))).snapshot(config)
}

fn snapshot(paths: &[PathBuf], config: &Config, options: &Options) -> Result<Exit> {
    format_among(&[Format::Text], config, "snapshot")?;
    let Taken { snapshot, skipped, errors } = keep(take(paths, config, options));
    if !options.quiet {
        output::mention_skipped(skipped);
    }
    match snapshot {
        Some(snapshot) => output::deliver(&snapshot.to_string(), errors, config, paths),
        None => Ok(output::complain_of(errors)),
    }
}

fn diff(old: PathBuf, new: &[PathBuf], config: &Config, options: &Options) -> Result<Exit> {
    if let Some(stored) = new.iter().find(|path| matches!(Taken::read(path), Ok(Some(_)))) {
        bail!("{}: a snapshot can only be the old side, which comes first", stored.display());
    }
    let (before, after) = rayon::join(
        || {
            anyhow::Ok(
                Taken::read(&old)?
                    .unwrap_or_else(|| take(std::slice::from_ref(&old), config, options)),
            )
        },
        || NewSide::of(keep(Build::of(keep(read(Purpose::Compare, new, config, options)))), config),
    );
    let comparison = keep(nvscan::diff(keep(before?), keep(after), config));
    let (report, paths) = (&comparison.report, [&[old], new].concat());
    let text = match config.settings.format.unwrap_or_default() {
        Format::Text => comparison.render(Style::Text),
        Format::Json => report::json::comparison(comparison),
        Format::Sarif => report::sarif::comparison(comparison),
        Format::Github => report::github::comparison(comparison),
        Format::Markdown => comparison.render(Style::Markdown),
        Format::Html => report::html::comparison(comparison),
    };
    let exit = output::deliver(&text, &report.errors, config, &paths)?;
    also_write(
        || report::sarif::comparison(comparison),
        || comparison.render(Style::Markdown),
        config,
        &paths,
    )?;
    let losses = comparison.losses().map(|_| Level::Error);
    let levels = report.findings.iter().map(|finding| finding.level).chain(losses);
    Ok(exit.max(Exit::for_levels(levels, config)))
}

fn doctor(environment: Option<PathBuf>, mut config: Config) -> Result<Exit> {
    let format = format_among(&[Format::Text, Format::Json, Format::Markdown], &config, "doctor")?;
    let diagnosis = nvscan::doctor(environment.as_deref(), &mut config)?;
    let text = match format {
        Format::Json => report::json::diagnosis(&diagnosis),
        Format::Markdown => diagnosis.render(Style::Markdown),
        _ => diagnosis.render(Style::Text),
    };
    let levels = diagnosis.report.findings.iter().map(|finding| finding.level);
    let exit = output::deliver(&text, &diagnosis.report.errors, &config, environment.as_slice())?;
    Ok(exit.max(Exit::for_levels(levels, &config)))
}

/// For the commands that read no configuration, and have one format.
fn deliver_plain(text: &str, settings: &Settings) -> Result<Exit> {
    ensure!(
        settings.format.is_none_or(|it| it == Format::Text),
        "this command has no other --format"
    );
    match &settings.output {
        Some(path) => output::write(path, text, &[])?,
        None => output::print(text)?,
    }
    Ok(Exit::Clean)
}

fn generate(what: Generated) -> Result<String> {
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
    Ok(String::from_utf8(text)?)
}
