//! What the index says of every asset.

use std::collections::HashMap;

use lodestone_formats::{EdgeKind, Kind, index::Entry};
use serde::Serialize;

/// A column for each fact, by rank, which is far shorter and quicker to parse than rows.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AssetColumns<'a> {
    kind_names: Vec<String>,
    name: Vec<&'a str>,
    /// How much of the name is its source's, in UTF-16 units.
    source_length: Vec<usize>,
    kind: Vec<usize>,
    bytes: Vec<u64>,
    stored: Vec<u64>,
    /// How far back the first asset with the same blob is.
    twin: Vec<usize>,
    edge_count: Vec<usize>,
    /// Twice the target's rank, plus one if it is streamed.
    edges: Vec<usize>,
}

impl<'a> AssetColumns<'a> {
    /// `source_lens` holds the length of each asset's source's name, where that is known.
    pub fn new(entries: &[Entry<'a>], source_lens: &[Option<usize>]) -> Self {
        let mut ranks = vec![0; entries.len()];
        for (rank, entry) in entries.iter().enumerate() {
            ranks[entry.position as usize] = rank;
        }
        let mut table = Self::default();
        let mut kinds: Vec<Kind> = Vec::new();
        let mut firsts = HashMap::new();
        for (rank, (entry, source_len)) in entries.iter().zip(source_lens).enumerate() {
            let kind = kinds.iter().position(|&kind| kind == entry.kind);
            table.kind.push(kind.unwrap_or_else(|| {
                kinds.push(entry.kind);
                kinds.len() - 1
            }));
            let source_len = source_len.or_else(|| entry.name.find('#'));
            let source = &entry.name[..source_len.unwrap_or(entry.name.len())];
            table.name.push(entry.name);
            table.source_length.push(source.encode_utf16().count());
            table.bytes.push(entry.len);
            table.stored.push(entry.location.stored_len);
            table.twin.push(rank - *firsts.entry(entry.hash).or_insert(rank));
            let before = table.edges.len();
            table.edges.extend(entry.edges().filter_map(|edge| {
                let target = ranks.get(edge.target as usize)?;
                Some(2 * target + usize::from(edge.kind == EdgeKind::Streamed))
            }));
            table.edge_count.push(table.edges.len() - before);
        }
        table.kind_names = kinds.iter().map(Kind::to_string).collect();
        table
    }
}
