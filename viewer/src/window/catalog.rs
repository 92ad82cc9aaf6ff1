//! Every asset of the build, with its dependencies both ways, kept up to date on a thread.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use lodestone_runtime::{AssetId, AssetInfo, Assets, Kind, Result, formats::file};

const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// An asset's place in a [`Catalog`].
pub type Row = usize;

#[derive(Default)]
pub struct Catalog {
    /// In the order of their names.
    assets: Vec<AssetInfo>,
    lower_names: Vec<String>,
    is_file: Vec<bool>,
    rows: HashMap<AssetId, Row>,
    users: Vec<Vec<Row>>,
    /// The kinds of which there is an asset.
    pub kinds: BTreeSet<Kind>,
}

impl Catalog {
    pub fn new(assets: Vec<AssetInfo>) -> Self {
        let rows: HashMap<_, _> = assets.iter().map(|asset| asset.id).zip(0..).collect();
        let mut users = vec![Vec::new(); assets.len()];
        for (row, asset) in assets.iter().enumerate() {
            let used = asset.needs.iter().chain(&asset.streams);
            for &used in used.filter_map(|id| rows.get(id)) {
                users[used].push(row);
            }
        }
        // A file's own name may hold a `#`.
        let is_file = |asset: &AssetInfo| {
            let mut owners = asset.name.match_indices('#').map(|(at, _)| &asset.name[..at]);
            !owners.any(|owner| rows.contains_key(&AssetId::of(owner)))
        };
        Self {
            is_file: assets.iter().map(is_file).collect(),
            lower_names: assets.iter().map(|asset| asset.name.to_lowercase()).collect(),
            kinds: assets.iter().map(|asset| asset.kind).collect(),
            assets,
            rows,
            users,
        }
    }

    pub fn assets(&self) -> &[AssetInfo] {
        &self.assets
    }

    pub fn row(&self, id: AssetId) -> Option<Row> {
        self.rows.get(&id).copied()
    }

    /// What an asset needs, and then what it streams.
    pub fn uses(&self, row: Row) -> Vec<Row> {
        let rows = |ids: &[AssetId]| {
            let mut rows: Vec<_> = ids.iter().filter_map(|&id| self.row(id)).collect();
            rows.sort_unstable();
            rows
        };
        let asset = &self.assets[row];
        [rows(&asset.needs), rows(&asset.streams)].concat()
    }

    /// What needs or streams an asset.
    pub fn users(&self, row: Row) -> &[Row] {
        &self.users[row]
    }

    /// Whether an asset is a whole source file, and not a part of one.
    pub fn is_file(&self, row: Row) -> bool {
        self.is_file[row]
    }

    /// The wanted assets whose names hold every word of `query`, whatever the case.
    pub fn search(&self, query: &str, is_wanted: impl Fn(Row) -> bool) -> Vec<Row> {
        let query = query.to_lowercase();
        let words: Vec<_> = query.split_whitespace().collect();
        let matches = |&row: &Row| {
            let name = &self.lower_names[row];
            is_wanted(row) && words.iter().all(|word| name.contains(word))
        };
        (0..self.assets.len()).filter(matches).collect()
    }
}

/// Makes a catalog of each build that is published, off the thread that draws.
pub struct CatalogWatcher {
    catalogs: mpsc::Receiver<Result<Catalog>>,
    /// Dropping the sender stops the thread.
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl CatalogWatcher {
    pub fn start(assets: Assets, built: &Path) -> Self {
        let current = built.join(file::CURRENT);
        let (sender, catalogs) = mpsc::channel();
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut listed = None;
            loop {
                // A cook that changes nothing loaded brings no event, so look at the folder.
                let live = fs::read(&current).ok();
                if live != listed && assets.refresh().is_ok() {
                    listed = live;
                    let _ = sender.send(assets.list("", None).map(Catalog::new));
                }
                if stopped.recv_timeout(WATCH_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        Self { catalogs, running: Some((stop, thread)) }
    }

    /// The newest catalog, if there is one since the last call.
    pub fn take(&self) -> Option<Result<Catalog>> {
        self.catalogs.try_iter().last()
    }
}

impl Drop for CatalogWatcher {
    /// Waits, so that the thread does not free GPU resources while the process exits.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
