//! What each kind shows of its assets, as its inspector gives it.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use lodestone_engine::{Build, Fact, ReportView, Result};
use lodestone_formats::{Kind, index::Entry};
use rayon::prelude::*;
use serde::Serialize;

/// Only so many distinct assets of a kind get a picture, which keeps those to about 10 MB of the page.
const MOST_PICTURES: usize = 4000;
/// Up to this many get larger ones.
const FEW_PICTURES: usize = 1000;

#[derive(Serialize)]
pub(super) struct KindTable {
    kind: String,
    #[serde(flatten)]
    view: ReportView,
    labels: Vec<&'static str>,
    /// For each asset of the kind, by rank, its fact under each label.
    rows: Vec<Vec<Option<Fact>>>,
    /// Image files in base 64, by rank. Of assets with the same blob, only the first has one.
    pictures: BTreeMap<usize, String>,
}

impl KindTable {
    pub fn new(build: &Build, entries: &[Entry<'_>], kind: Kind, view: ReportView) -> Result<Self> {
        let ranks: Vec<_> = (0..entries.len()).filter(|&rank| entries[rank].kind == kind).collect();
        let facts = ranks.par_iter().map(|&rank| view.facts_of(build, &entries[rank]));
        let facts: Vec<_> = facts.collect::<Result<_>>()?;
        let mut labels = Vec::new();
        let rows = facts.into_iter().map(|facts| row(facts, &mut labels)).collect();
        Ok(Self {
            kind: kind.to_string(),
            pictures: pictures(build, entries, ranks, &view)?,
            view,
            labels,
            rows,
        })
    }
}

/// Puts each fact in its label's column, and adds the labels that are new.
fn row(facts: Vec<Fact>, labels: &mut Vec<&'static str>) -> Vec<Option<Fact>> {
    let mut row = vec![None; labels.len()];
    for fact in facts {
        if let Some(column) = labels.iter().position(|&label| label == fact.label()) {
            row[column] = Some(fact);
        } else {
            labels.push(fact.label());
            row.push(Some(fact));
        }
    }
    row
}

fn pictures(
    build: &Build,
    entries: &[Entry<'_>],
    mut ranks: Vec<usize>,
    view: &ReportView,
) -> Result<BTreeMap<usize, String>> {
    let mut blobs = HashSet::new();
    ranks.retain(|&rank| blobs.insert(entries[rank].hash));
    ranks.sort_by_key(|&rank| Reverse(entries[rank].len));
    ranks.truncate(MOST_PICTURES);
    let side = if ranks.len() <= FEW_PICTURES { 128 } else { 64 };
    let picture = |rank: usize| {
        let file = view.picture_of(build, &entries[rank], side).transpose()?;
        Some(file.map(|file| (rank, BASE64_STANDARD.encode(file))))
    };
    ranks.into_par_iter().filter_map(picture).collect()
}
