//! Keeps the batches of the proxies and of the static models in the world's `Statics`.

use std::{mem::take, ops::Range, sync::Arc};

use glam::Mat4;
use lodestone_formats::AssetId;
use rustc_hash::FxHashMap;

use super::{
    Changes, LastingId,
    resolve::{Owner, resolve},
};
use crate::{
    Bake, BakedLight, Handle, Look, Model,
    kinds::Cell,
    statics::{BatchId, StaticBatch, Statics},
};

/// A batch holds about this many items at most, which bounds the cost of changing one of them.
const RUN_LENGTH: usize = 1024;

/// The batches of a proxy, or of a cell as it was cooked.
pub(super) struct Batches {
    pub asset: AssetId,
    pub cell: Option<Arc<Cell>>,
    /// Each with the cell's items that it is for.
    runs: Vec<(Range<usize>, Arc<StaticBatch>)>,
}

impl Batches {
    pub fn of_proxy(model: &Handle<Model>) -> Self {
        let mut batch = StaticBatch::new();
        batch.model(model, Mat4::IDENTITY).is_proxy = true;
        Self { asset: model.id(), cell: None, runs: vec![(0..0, batch.into())] }
    }

    pub fn of_cell(cell: Arc<Cell>) -> Self {
        let (mut runs, mut start) = (Vec::new(), 0);
        while start < cell.len() {
            let items =
                start..cell.hierarchy_of((start + RUN_LENGTH).min(cell.len()) - 1).items.end;
            start = items.end;
            runs.push((items.clone(), batch_of(&cell, items, &Changes::default())));
        }
        Self { asset: cell.asset, cell: Some(cell), runs }
    }

    /// A cell's are those of its version. A proxy's are the newest, since the renderer follows its reloads.
    fn add_bakes(&self, bakes: &mut Vec<Arc<Bake>>) {
        if let Some(cell) = &self.cell {
            bakes.extend(cell.bakes.iter().cloned());
        } else if let Some(proxy) = self.runs[0].1.models()[0].get() {
            bakes.extend(
                proxy.dependencies().iter().filter_map(|asset| asset.typed::<Bake>()?.get()),
            );
        }
    }
}

fn batch_of(cell: &Cell, items: Range<usize>, changes: &Changes) -> Arc<StaticBatch> {
    let mut batch = StaticBatch::new();
    add_models(&mut batch, cell, items, Owner::Cell(cell.asset), changes);
    batch.into()
}

fn add_models(
    batch: &mut StaticBatch,
    cell: &Cell,
    items: Range<usize>,
    owner: Owner,
    changes: &Changes,
) {
    for now in resolve(cell, items, changes) {
        if now.owner == Some(owner)
            && now.is_active
            && let Some(model) = cell.model(now.item)
            && cell.hierarchy_of(now.item).is_scenery
        {
            batch.model(model, now.transform).tint(now.tint).id = Some(now.id);
        }
    }
}

/// A proxy or a cell that is in the statics.
struct Piece {
    cooked: Arc<Batches>,
    /// One for each run.
    ids: Vec<BatchId>,
    is_shown: bool,
    /// Set only within [`Scenery::follow`].
    is_wanted: bool,
}

impl Piece {
    fn remove_from(self, statics: &mut Statics) {
        for id in self.ids {
            statics.remove(id);
        }
    }
}

#[derive(Default)]
pub(super) struct Scenery {
    statics: Statics,
    pieces: FxHashMap<AssetId, Piece>,
    /// The runs that a change has put out of date, by cell and item.
    stale: Vec<(AssetId, usize)>,
    /// The one batch of all static models that the game has moved.
    strays: Option<BatchId>,
    /// The scene's, with the game's gains and the bakes of the pieces.
    pub baked: Option<BakedLight>,
    /// The revision of the statics and the count of reloads when those bakes were listed.
    bakes_listed_at: Option<(u64, u64)>,
}

impl Scenery {
    /// Takes the baked light of the version of the scene that is shown.
    pub fn set_baked_light(&mut self, light: Option<&BakedLight>) {
        let old = std::mem::replace(&mut self.baked, light.cloned());
        if let Some((new, old)) = self.baked.as_mut().zip(old) {
            new.keep_gains_of(&old);
        }
        self.bakes_listed_at = None;
    }

    /// Gives the statics their look, with the bakes of just the pieces that they hold. So a cell and its light
    /// come and go in the same frame.
    pub fn set_look(&mut self, mut look: Look, reloads: u64) {
        let now = Some((self.statics.revision(), reloads));
        if let Some(light) = &mut self.baked
            && std::mem::replace(&mut self.bakes_listed_at, now) != now
        {
            // The order of a sum of cubes must not depend on that of loading.
            let (mut assets, mut bakes) = (Vec::from_iter(self.pieces.keys().copied()), Vec::new());
            assets.sort_unstable();
            assets.iter().for_each(|asset| self.pieces[asset].cooked.add_bakes(&mut bakes));
            light.streamed = bakes.into();
        }
        *look.baked_light_mut() = Vec::from_iter(self.baked.clone());
        self.statics.set_look(look);
    }

    pub fn statics(&self) -> &Statics {
        &self.statics
    }

    pub fn is_shown(&self, asset: AssetId) -> bool {
        self.pieces.get(&asset).is_some_and(|piece| piece.is_shown)
    }

    pub fn cells(&self) -> impl Iterator<Item = &Arc<Cell>> {
        self.pieces.values().filter_map(|piece| piece.cooked.cell.as_ref())
    }

    /// Makes the statics hold just `wanted`, each shown or hidden.
    pub fn follow<'a>(
        &mut self,
        wanted: impl Iterator<Item = (&'a Arc<Batches>, bool)>,
        changes: &Changes,
    ) {
        let Self { statics, pieces, .. } = self;
        for (cooked, is_shown) in wanted {
            let new = || Piece {
                cooked: cooked.clone(),
                ids: Vec::new(),
                is_shown: true,
                is_wanted: true,
            };
            let piece = pieces.entry(cooked.asset).or_insert_with(new);
            if !Arc::ptr_eq(&piece.cooked, cooked) {
                std::mem::replace(piece, new()).remove_from(statics);
            }
            if piece.ids.is_empty() {
                let runs = 0..cooked.runs.len();
                piece.ids.extend(runs.map(|run| statics.insert(changed_run(cooked, run, changes))));
            }
            if std::mem::replace(&mut piece.is_shown, is_shown) != is_shown {
                piece.ids.iter().for_each(|&id| statics.set_shown(id, is_shown));
            }
            piece.is_wanted = true;
        }
        for (_, piece) in pieces.extract_if(|_, piece| !take(&mut piece.is_wanted)) {
            piece.remove_from(statics);
        }
    }

    /// Has [`Scenery::rebuild`] build the batch of an item again.
    pub fn mark_stale(&mut self, cell: AssetId, item: usize) {
        if let Some(piece) = self.pieces.get(&cell) {
            let run = piece.cooked.runs.partition_point(|(items, _)| items.end <= item);
            self.stale.push((cell, run));
        }
    }

    pub fn mark_all_stale(&mut self) {
        for (&asset, piece) in self.pieces.iter().filter(|(_, piece)| piece.cooked.cell.is_some()) {
            self.stale.extend((0..piece.ids.len()).map(|run| (asset, run)));
        }
    }

    pub fn rebuild(&mut self, changes: &Changes) {
        self.stale.sort_unstable();
        self.stale.dedup();
        for (cell, run) in self.stale.drain(..) {
            if let Some(piece) = self.pieces.get_mut(&cell)
                && let Some(id) = piece.ids.get_mut(run)
            {
                self.statics.remove(*id);
                *id = self.statics.insert(changed_run(&piece.cooked, run, changes));
                self.statics.set_shown(*id, piece.is_shown);
            }
        }
    }

    /// Shows just these moved objects, each with the cell that it was cooked into.
    pub fn set_strays<'a>(
        &mut self,
        strays: impl Iterator<Item = (LastingId, &'a Arc<Cell>)>,
        changes: &Changes,
    ) {
        let mut batch = StaticBatch::new();
        for (id, cell) in strays {
            if let Some(item) = cell.find(id) {
                add_models(
                    &mut batch,
                    cell,
                    cell.hierarchy_of(item).items,
                    Owner::Stray(id),
                    changes,
                );
            }
        }
        let new = (!batch.placements().is_empty()).then(|| self.statics.insert(batch));
        if let Some(old) = std::mem::replace(&mut self.strays, new) {
            self.statics.remove(old);
        }
    }
}

/// A run's batch with the changes. Mostly that is the one that a worker has built.
fn changed_run(cooked: &Batches, run: usize, changes: &Changes) -> Arc<StaticBatch> {
    let (items, batch) = &cooked.runs[run];
    match cooked.cell.as_ref().filter(|_| !changes.is_empty()) {
        Some(cell) if items.clone().any(|item| changes.get(cell.id(item)).is_some()) => {
            batch_of(cell, items.clone(), changes)
        }
        _ => batch.clone(),
    }
}
