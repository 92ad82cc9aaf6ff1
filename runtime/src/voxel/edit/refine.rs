//! A refine, which also mixes the light that it gives.

use std::{collections::BTreeMap, sync::Arc};

use lodestone_voxel::{
    Gains,
    bake::relight::{RelightStep, Relighter, Relit, Terrain},
};

use super::{job::WorkerJob, store::EditSnapshot};
use crate::{
    Assets,
    voxel::{priority::WorldWork, resident::Premixed},
};

/// [`Relighter::refine`], or [`Relighter::refine_or_sketch`].
type Relight = fn(&Relighter, Arc<dyn Terrain>, Vec<[i32; 3]>) -> RelightStep<Relit>;

#[derive(Default)]
pub(super) struct Refined {
    /// Without its chunks.
    pub relit: Relit,
    pub chunks: BTreeMap<[i32; 3], Premixed>,
}

pub(super) fn start(
    assets: &Assets,
    snapshot: Arc<EditSnapshot>,
    gains: Gains,
    relight: Relight,
) -> WorkerJob<Refined> {
    WorkerJob::start(assets, WorldWork::Refine, snapshot.store.clone(), move || {
        let lighting = relight(&snapshot.store.relighter, snapshot.clone(), snapshot.positions());
        lighting.and_then(move |mut relit| {
            RelightStep::start(move |workers| async move {
                let mix = move |(position, chunk)| (position, Premixed::new(chunk, gains));
                let chunks = workers.map(std::mem::take(&mut relit.chunks), mix).await;
                Refined { relit, chunks: BTreeMap::from_iter(chunks) }
            })
        })
    })
}
