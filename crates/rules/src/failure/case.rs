//! A failed step, while its cause is looked for.

use nvscan_model::tables::{self, Removal};
use nvscan_model::{
    Builder, Command, Complaint, Failure, Finding, Installation, Level, Location, Message, Scan,
    Version,
};

use crate::phrases::shorten;
use crate::site::Site;

const UNNAMED: &str = "the target";

pub struct Case<'a> {
    pub scan: &'a Scan,
    pub failure: &'a Failure,
    pub site: Site<'a>,
    /// What no finding explains yet.
    pub open: Vec<&'a Complaint>,
}

impl<'a> Case<'a> {
    /// The first open complaint from which `read` makes something, and that.
    pub fn find<T>(&self, read: impl Fn(&'a Complaint) -> Option<T>) -> Option<(&'a Complaint, T)> {
        self.open.iter().find_map(|&complaint| Some((complaint, read(complaint)?)))
    }

    /// The first that says one of `patterns`, and what stands for that one's first `…`.
    pub fn says(&self, patterns: &[&str]) -> Option<(&'a Complaint, &'a str)> {
        self.find(|complaint| complaint.says_any(patterns))
    }

    /// The first error in a source file, and that file. Later errors often only follow from it.
    pub fn first_in_source(&self) -> Option<(&'a Complaint, &'a str)> {
        self.find(|complaint| match &complaint.message {
            Message::InSource(file) => Some(&**file),
            _ => None,
        })
    }

    /// The name of what the step was to build.
    pub fn product(&self) -> &'a str {
        let target = self.failure.target.as_deref().and_then(|it| it.rsplit(['/', ':']).next());
        let named =
            self.site.command.filter(|it| it.invocation.output.is_some() || target.is_none());
        let name = named.map(Command::product).or(target.filter(|it| *it != "all"));
        let name = name.unwrap_or(UNNAMED);
        // Cargo puts a hash after the crate's name.
        name.rsplit_once('-')
            .filter(|_| self.site.builder == Builder::Cargo)
            .map_or(name, |it| it.0)
    }

    /// "`app` did not link", or without a name for it, "the link failed".
    pub fn link_failed(&self) -> String {
        self.named_product()
            .map_or("the link failed".to_owned(), |it| format!("`{it}` did not link"))
    }

    pub fn named_product(&self) -> Option<&'a str> {
        Some(self.product()).filter(|it| *it != UNNAMED)
    }

    pub fn is_by_clang(&self) -> bool {
        let is_clangs = |line: &str| {
            line.contains("clang") && (line.contains(": error") || line.contains(": warning"))
        };
        self.site.tool() == Some(nvscan_model::Tool::Clang)
            || self.failure.context.lines().any(is_clangs)
    }

    /// The toolkit that the step used.
    pub fn toolkit(&self) -> Option<&'a Installation> {
        let toolkits = &self.site.around.toolkits;
        let bin = self.site.command.and_then(|it| it.toolkit.as_ref()).map(|it| &it.bin);
        let own = toolkits.iter().find(|it| bin.is_some_and(|bin| it.bin.as_ref() == Some(bin)));
        own.or(toolkits.first())
    }

    /// Its release.
    pub fn release(&self) -> Option<Version> {
        let own = self.site.command.and_then(|command| command.toolkit.as_ref()?.version);
        own.or(self.failure.cuda).or_else(|| self.toolkit()?.version)
    }

    /// The removal of what `list` has under `name`, unless the step's release is known to be older.
    pub fn removal(
        &self,
        list: fn(&Removal) -> &Vec<String>,
        name: &str,
    ) -> Option<&'static Removal> {
        tables::removal(list, name).filter(|it| self.release().is_none_or(|own| own >= it.release))
    }

    /// "CUDA 12.8", or "this toolkit".
    pub fn release_name(&self) -> String {
        self.release().map_or("this toolkit".to_owned(), |release| format!("CUDA {release}"))
    }

    /// How to build with a release for which `fits` holds, and that is `described`.
    pub fn with_release(&self, fits: impl Fn(Version) -> bool, described: &str) -> String {
        let toolkits = self.site.around.toolkits.iter();
        let fitting = toolkits.filter(|it| it.is_complete() && it.version.is_some_and(&fits));
        // Another major release brings changes of its own.
        let major = self.release().map(|release| release.0);
        match fitting.min_by_key(|it| it.version.map(|release| release.0) != major) {
            Some(toolkit) => self.site.using_toolkit(&crate::site::shown(&toolkit.root)),
            None => format!("build with {described}"),
        }
    }

    /// Whether the step compiles a source as CUDA.
    pub fn compiles_cuda(&self) -> bool {
        let is_cuda = |file: &str| file.contains(".cu") || file.contains("tmpxft_");
        // Other compilers put a colon before the line's number.
        let is_nvccs = |text: &str| text.contains("): error");
        let by_command = self.site.command.is_some_and(|it| {
            it.invocation.tool == nvscan_model::Tool::Nvcc
                || it.invocation.sources.iter().any(|it| is_cuda(it))
        });
        by_command
            || self.failure.target.as_deref().is_some_and(is_cuda)
            || self.site.command.is_none()
                && self.failure.complaints.iter().any(|it| is_cuda(&it.text) || is_nvccs(&it.text))
    }

    /// An error that `complaint` shows. `subject` tells it from the rule's others.
    pub fn error(
        &self,
        complaint: &Complaint,
        subject: &str,
        message: impl Into<String>,
    ) -> Finding {
        let link = self.site.command.filter(|it| it.invocation.links()).map(Command::location);
        let step = link.filter(|it| it.span != complaint.location.span);
        Finding::new(Level::Error, subject, message)
            .at([failed_at(complaint)]
                .into_iter()
                .chain(step.map(|it| it.label("the step that failed"))))
            .symptom(shorten(complaint.headline()))
            .shared()
    }
}

pub fn failed_at(complaint: &Complaint) -> Location {
    complaint.location.clone().label("the error")
}
