//! The output of `nvscan diff`.

use nvscan_inventory::{Change, FileChange, GpuChange};

use crate::document::{Document, Style, bytes, or_dash};
use crate::inspect::{part_of, shortened};
use crate::summary::count;
use crate::{Report, markdown, text};

const MAX_FILES: usize = 40;
const MAX_KERNELS: usize = 10;

/// The result of `nvscan diff`.
pub struct Comparison {
    /// `None` if a side could not be read.
    pub change: Option<Change>,
    /// Of the new side, with the findings that are new.
    pub report: Report,
}

pub fn render(Comparison { change, report }: &Comparison, style: Style) -> String {
    let Some(change) = change else {
        return "Not compared: a side could not be read.\n".to_owned();
    };
    let mut document = Document::new(style);
    let row = |gpu: &GpuChange| {
        [
            gpu.arch.to_string(),
            gpu.names.join(", "),
            from_to(gpu.support.map(|support| support.to_string())),
            from_to(gpu.driver.map(or_dash)),
            verdict(gpu.lost, gpu.floor_raised).to_owned(),
        ]
    };
    document.table("GPUs", ["Target", "GPU", "Runs", "Driver", ""], change.gpus.iter().map(row));
    let files = change.gpus.iter().flat_map(|gpu| gpu.files.iter().map(move |file| (gpu, file)));
    let row = |(gpu, file): (&GpuChange, &FileChange)| {
        let kernels =
            if file.kernels_lost.is_empty() { &file.kernels_raised } else { &file.kernels_lost };
        let example =
            kernels.first().map(|first| format!("{}, as {}", kernels.len(), shortened(first)));
        [
            gpu.arch.to_string(),
            shortened(&file.file),
            from_to(file.support.map(|support| support.to_string())),
            from_to(file.driver.map(or_dash)),
            verdict(file.lost, file.floor_raised).to_owned(),
            example.unwrap_or_default(),
        ]
    };
    let title = part_of("Files that got worse", MAX_FILES, files.clone().count());
    document.table(
        &title,
        ["Target", "File", "Runs", "Driver", "", "Kernels"],
        files.take(MAX_FILES).map(row),
    );

    let [old_bytes, new_bytes] = change.stored_bytes;
    let growth = format!(
        "{}{}",
        if new_bytes < old_bytes { '-' } else { '+' },
        bytes(new_bytes.abs_diff(old_bytes))
    );
    let rows = [
        ("architectures dropped", change.architectures_dropped.join(" ")),
        ("architectures added", change.architectures_added.join(" ")),
        ("stored bytes", format!("{} ({growth})", from_to(change.stored_bytes.map(bytes)))),
        (
            "kernels",
            format!(
                "{} (+{}, -{})",
                from_to(change.kernels.map(|number| number.to_string())),
                change.kernels_added.len(),
                change.kernels_removed.len()
            ),
        ),
    ];
    document.table(
        "Device code",
        ["What", "Change"],
        rows.into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| [name.to_owned(), value]),
    );
    for (title, kernels) in
        [("Kernels added", &change.kernels_added), ("Kernels removed", &change.kernels_removed)]
    {
        document.table(
            &part_of(title, MAX_KERNELS, kernels.len()),
            ["Kernel"],
            kernels.iter().take(MAX_KERNELS).map(|name| [shortened(name)]),
        );
    }
    document.findings(report);
    document.text +=
        &if style == Style::Text { text::caveats(report) } else { markdown::caveats(report) };

    let number =
        |is_so: fn(&GpuChange) -> bool| change.gpus.iter().filter(|gpu| is_so(gpu)).count();
    let (lost, raised) = (
        count(number(|gpu| gpu.lost), "GPU"),
        count(number(|gpu| gpu.floor_raised), "driver floor"),
    );
    document.text
        + &format!(
            "{lost} lost, {raised} raised, {}.\n",
            count(report.findings.len(), "new finding")
        )
}

fn verdict(is_lost: bool, is_floor_raised: bool) -> &'static str {
    match (is_lost, is_floor_raised) {
        (true, _) => "lost",
        (false, true) => "floor raised",
        (false, false) => "",
    }
}

fn from_to([old, new]: [String; 2]) -> String {
    if old == new { old } else { format!("{old} → {new}") }
}
