//! `importer report`: one HTML file about one build.
//!
//! The page gets its facts as JSON, in the shape that `page/data.js` documents, and draws only what
//! is on screen. An asset is known by its *rank*: its place in the order of names. The report reads no
//! kind's data itself: each inspector's [`ReportView`](lodestone_engine::ReportView) says what to show.

mod assets;
mod history;
mod kinds;
mod page;
#[cfg(test)]
mod tests;

use lodestone_engine::{Layout, Pipeline, Registry, Result};
use lodestone_formats::index::Entry;
use serde::Serialize;

#[derive(Serialize)]
struct PageFacts<'a> {
    platform: &'a str,
    identity: String,
    layout: Layout,
    assets: assets::AssetColumns<'a>,
    kinds: Vec<kinds::KindTable>,
    /// `None` if the cache does not know this project.
    history: Option<history::CookHistory>,
}

/// The report on a platform's live build.
pub(crate) fn html(
    pipeline: &Pipeline<'_>,
    registry: &Registry,
    platform: &str,
    on_wait: impl Fn(),
) -> Result<String> {
    let build = pipeline.build(Some(platform), &on_wait)?;
    build.check_index()?;
    let entries: Vec<Entry<'_>> = build.index().entries().collect::<Result<_, _>>()?;
    let mut source_lens = vec![None; entries.len()];
    let history = pipeline.history(Some(platform))?;
    let history =
        history.map(|cook| history::CookHistory::new(&cook, &entries, &mut source_lens, on_wait));
    let history = history.transpose()?;
    let views = registry.report_views();
    let kinds = views.map(|(kind, view)| kinds::KindTable::new(&build, &entries, kind, view));
    Ok(page::with(&PageFacts {
        platform,
        identity: build.index().identity().to_string(),
        layout: pipeline.layout(Some(platform))?,
        assets: assets::AssetColumns::new(&entries, &source_lens),
        kinds: kinds.collect::<Result<_>>()?,
        history,
    }))
}
