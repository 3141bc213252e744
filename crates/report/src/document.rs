//! Headings, sentences and tables, written as plain text or as Markdown.

use std::fmt::Write;

use itertools::Itertools;

use crate::Report;
use crate::escape::{markdown, plain};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Text,
    Markdown,
}

pub struct Document {
    pub style: Style,
    pub text: String,
}

impl Document {
    pub fn new(style: Style) -> Self {
        Self { style, text: String::new() }
    }

    fn escaped(&self, text: &str) -> String {
        if self.style == Style::Text { plain(text) } else { markdown(text) }
    }

    pub fn heading(&mut self, title: &str) {
        let title = self.escaped(title);
        _ = match self.style {
            Style::Text => writeln!(self.text, "\x1b[1m{title}\x1b[0m"),
            Style::Markdown => writeln!(self.text, "### {title}\n"),
        };
    }

    pub fn paragraph(&mut self, text: &str) {
        _ = writeln!(self.text, "{}\n", self.escaped(text));
    }

    pub fn findings(&mut self, report: &Report) {
        self.text += &match self.style {
            Style::Text => crate::text::findings(report),
            Style::Markdown => crate::markdown::findings(report),
        };
    }

    /// A column whose title starts with `>` is aligned to the right. An empty table is left out.
    pub fn table<const N: usize>(
        &mut self,
        heading: &str,
        titles: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows = rows.into_iter().map(|row| row.map(|cell| self.escaped(&cell))).collect_vec();
        if rows.is_empty() {
            return;
        }
        self.heading(heading);
        let is_right = titles.map(|title| title.starts_with('>'));
        let titles = titles.map(|title| title.trim_start_matches('>').to_owned());
        if self.style == Style::Markdown {
            let rule = is_right.map(|is_right| if is_right { "--:" } else { "---" }.to_owned());
            [titles, rule]
                .iter()
                .chain(&rows)
                .for_each(|row| _ = writeln!(self.text, "| {} |", row.join(" | ")));
        } else {
            let all = || [&titles].into_iter().chain(&rows);
            let widths: [usize; N] = std::array::from_fn(|column| {
                all().map(|row| row[column].chars().count()).max().unwrap_or(0)
            });
            for row in all() {
                let mut cells =
                    row.iter().zip(widths).zip(is_right).map(|((cell, width), is_right)| {
                        let padding = " ".repeat(width - cell.chars().count());
                        if is_right { padding + cell } else { format!("{cell}{padding}") }
                    });
                _ = writeln!(self.text, "  {}", cells.join("  ").trim_end());
            }
        }
        self.text.push('\n');
    }
}

/// "812 B", "3.4 KiB" or "1.2 GiB".
pub fn bytes(count: u64) -> String {
    match count.checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{count} B"),
        power => format!(
            "{:.1} {}iB",
            count as f64 / (1_u64 << (10 * power)) as f64,
            &"KMGTPE"[power as usize - 1..power as usize]
        ),
    }
}

/// A bar that is full when `value` is `most`.
pub fn bar(value: u64, most: u64) -> String {
    const WIDTH: u128 = 16;
    let eighths = (u128::from(value) * WIDTH * 8).div_ceil(most.max(1).into()) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}
