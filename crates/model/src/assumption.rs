//! A guess about something that files cannot show.

/// It may lower a finding to a note, and never removes one. The prose is Markdown.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Assumption {
    pub id: &'static str,
    /// What is taken to be so, as a clause.
    pub assumes: &'static str,
    /// What in the files suggests it.
    pub evidence: &'static str,
    /// What a user can state in its place.
    pub declaration: &'static str,
}

impl serde::Serialize for Assumption {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}
