//! `importer mv`.

use std::path::Path;

use lodestone_engine::{Pipeline, Plain};

use super::{Failure, counted, note, print};

pub(super) fn rename(
    pipeline: &Pipeline<'_>,
    from: &Path,
    to: &Path,
    is_dry_run: bool,
) -> Result<(), Failure> {
    let planned = pipeline.plan_move(from, to)?;
    if !is_dry_run {
        planned.apply(|| note("waiting for a cook to finish"))?;
    }
    let mut lines = Vec::new();
    for (file, rewrite) in planned.rewrites() {
        lines.push(format!("{file}:{}: {} -> {}", rewrite.line, rewrite.old, rewrite.new));
    }
    let (from, to, count) = (planned.from(), planned.to(), counted(lines.len(), "reference"));
    lines.push(if is_dry_run {
        format!("would move {from} to {to}, and rewrite {count}")
    } else {
        format!("moved {from} to {to}, and rewrote {count}")
    });
    lines
        .extend(planned.notes().map(|(file, message)| format!("not rewritten: {file}: {message}")));
    lines.push("asset names in the game's own code are yours to change".into());
    lines.iter().try_for_each(|line| print(Plain(line)))
}
