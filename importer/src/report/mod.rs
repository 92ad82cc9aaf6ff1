//! `importer report`: one HTML file about one build.
//!
//! The page gets its facts as JSON, in the shape that `page/data.js` documents, and draws only what
//! is on screen. An asset is known by its *rank*: its place in the order of names.

mod assets;
mod history;
mod meshes;
mod page;
mod textures;

use lodestone_engine::{Build, Pipeline, Result};
use lodestone_formats::index::Entry;
use serde::Serialize;

#[derive(Serialize)]
struct Facts<'a> {
    platform: &'a str,
    identity: String,
    assets: assets::Table<'a>,
    textures: Vec<textures::Row>,
    meshes: Vec<meshes::Row>,
    /// `None` if the cache does not know this project.
    history: Option<history::Facts>,
}

/// The report on a platform's live build.
pub(crate) fn html(
    pipeline: &Pipeline<'_>,
    platform: &str,
    on_wait: impl FnOnce(),
) -> Result<String> {
    let build = Build::open(pipeline.output(Some(platform))?)?;
    build.check_index()?;
    let entries: Vec<Entry<'_>> = build.index().entries().collect::<Result<_, _>>()?;
    let mut source_lens = vec![None; entries.len()];
    let history = pipeline.history(Some(platform))?;
    let history =
        history.map(|cook| history::Facts::new(&cook, &entries, &mut source_lens, on_wait));
    let history = history.transpose()?;
    Ok(page::with(&Facts {
        platform,
        identity: build.index().identity().to_string(),
        assets: assets::Table::new(&entries, &source_lens),
        textures: textures::rows(&build, &entries)?,
        meshes: meshes::rows(&build, &entries)?,
        history,
    }))
}

/// `value` with three significant digits, which keeps the page short.
fn rounded(value: f32) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(0.0)
}
