//! `importer diff`, `patch` and `apply`. None of them needs a project.

use std::{fmt::Write as _, path::Path};

use indicatif::HumanBytes;
use lodestone_engine::{
    Build, Plain,
    patch::{self, Diff},
};

use super::{
    Failure,
    args::TwoBuilds,
    counted, note,
    output::{keep_all_but_patches, make_folder_of},
    print,
};

pub(super) fn diff(builds: &TwoBuilds, as_json: bool) -> Result<(), Failure> {
    let [old, new] = open(builds)?;
    let diff = Diff::between(&old, &new)?;
    if as_json {
        return print(serde_json::json!(diff));
    }
    let mut text = String::new();
    for (word, names) in
        [("added  ", &diff.added), ("changed", &diff.changed), ("removed", &diff.removed)]
    {
        for name in names {
            let _ = writeln!(text, "{word} {}", Plain(name));
        }
    }
    let bytes = HumanBytes(diff.bytes);
    print(format_args!("{text}{}; {bytes} is new", summary(&diff)))
}

pub(super) fn make(builds: &TwoBuilds, output: &Path) -> Result<(), Failure> {
    let [old, new] = open(builds)?;
    let diff = Diff::between(&old, &new)?;
    keep_all_but_patches(output)?;
    make_folder_of(output)?;
    let len = HumanBytes(patch::write(&old, &new, output)?);
    let output = output.to_string_lossy();
    print(format_args!("{}: {len}; {}", Plain(&output), summary(&diff)))
}

pub(super) fn apply(file: &Path, folder: &Path) -> Result<(), Failure> {
    let assets = patch::apply(file, folder, || note("waiting for another writer"))?;
    let assets = counted(assets as usize, "asset");
    let folder = folder.to_string_lossy();
    print(format_args!("{}: patched, {assets}", Plain(&folder)))
}

fn open(builds: &TwoBuilds) -> Result<[Build; 2], Failure> {
    Ok([Build::open_named(&builds.old)?, Build::open_named(&builds.new)?])
}

fn summary(diff: &Diff<'_>) -> String {
    format!(
        "{} added, {} changed, {} removed, {} unchanged",
        diff.added.len(),
        diff.changed.len(),
        diff.removed.len(),
        diff.unchanged
    )
}
