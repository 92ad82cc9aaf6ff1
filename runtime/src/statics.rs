//! Models that do not move, handed to a renderer once instead of each frame.
//!
//! A [`StaticBatch`] is a set of placements that come and go together, such as one cell of a world.
//! [`Statics`] holds the batches that are to be drawn. Neither needs a feature or a GPU, so a
//! renderer of the game's own can mirror them.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
//! use lodestone_runtime::{
//!     Assets, Model,
//!     glam::{Mat4, Vec3},
//!     statics::{StaticBatch, Statics},
//! };
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! let flag = assets.load::<Model>("flag.gltf");
//! let mut row = StaticBatch::new();
//! for step in 0..100 {
//!     row.model(&flag, Mat4::from_translation(Vec3::X * step as f32));
//! }
//! let mut statics = Statics::new();
//! let id = statics.insert(row);
//! // In each frame: `list.statics(&statics)`.
//! statics.remove(id);
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use glam::{Affine3A, Mat4, Vec4};
use lodestone_formats::scene::LastingId;

use crate::{Handle, Look, Model};

/// Placements of models in their rest poses. It keeps the models loaded.
///
/// Any thread may fill one. It cannot change once a [`Statics`] has it.
#[derive(Clone, Debug, Default)]
pub struct StaticBatch {
    models: Vec<Handle<Model>>,
    /// Each model's place in `models`, by the address of its slot.
    places: HashMap<usize, u32>,
    placements: Vec<StaticPlacement>,
    /// Of the models and positions, to give batches an order that does not depend on timing.
    fingerprint: DefaultHasher,
}

/// One placement in a [`StaticBatch`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[cfg_attr(not(feature = "render"), allow(dead_code))]
pub struct StaticPlacement {
    /// An index into [`StaticBatch::models`].
    model: u32,
    /// From the model to the world. It may mirror and shear.
    pub transform: Affine3A,
    /// Multiplies the base colour of every material.
    pub tint: Vec4,
    /// Whether the model is drawn into shadow maps.
    pub casts_shadow: bool,
    /// The prop of a mesh world that it shows. A proxy has none.
    pub id: Option<LastingId>,
    /// Whether it stands for a whole cell or more, which the cubes of no one place can light.
    pub(crate) is_proxy: bool,
}

impl StaticBatch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a model's default scene, with the lights that it holds. The model need not be ready.
    pub fn model(
        &mut self,
        model: &Handle<Model>,
        transform: impl Into<Mat4>,
    ) -> &mut StaticPlacement {
        let transform = Affine3A::from_mat4(transform.into());
        (model.id(), transform.translation.to_array().map(f32::to_bits))
            .hash(&mut self.fingerprint);
        let model = *self.places.entry(Arc::as_ptr(&model.slot).addr()).or_insert_with(|| {
            self.models.push(model.clone());
            self.models.len() as u32 - 1
        });
        let placement = StaticPlacement {
            model,
            transform,
            tint: Vec4::ONE,
            casts_shadow: true,
            id: None,
            is_proxy: false,
        };
        self.placements.push_mut(placement)
    }

    /// The distinct models, in the order in which they were first added.
    pub fn models(&self) -> &[Handle<Model>] {
        &self.models
    }

    /// The placements, in the order in which they were added.
    pub fn placements(&self) -> &[StaticPlacement] {
        &self.placements
    }

    /// Each placement with its model.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Handle<Model>, &StaticPlacement)> {
        self.placements.iter().map(|placement| (&self.models[placement.model()], placement))
    }
}

impl StaticPlacement {
    /// The model, as an index into [`StaticBatch::models`].
    pub fn model(&self) -> usize {
        self.model as usize
    }

    /// Multiplies the base colour of every material. Alpha matters to those that blend.
    pub fn tint(&mut self, color: Vec4) -> &mut Self {
        self.tint = color;
        self
    }

    /// Whether the model is drawn into shadow maps. It is by default.
    pub fn casts_shadow(&mut self, casts: bool) -> &mut Self {
        self.casts_shadow = casts;
        self
    }
}

/// Names a batch in a [`Statics`]. No two insertions in a process get the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BatchId {
    fingerprint: u64,
    serial: u64,
}

/// The batches to draw, kept from frame to frame.
///
/// All changes that are made between two frames show together in the second, whatever the upload
/// budget. So one batch can take the place of others without a hole.
#[derive(Clone, Debug, Default)]
pub struct Statics {
    /// Each with whether it is shown.
    batches: BTreeMap<BatchId, (Arc<StaticBatch>, bool)>,
    revision: u64,
    look: Look,
}

impl Statics {
    /// An empty collection.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a batch, which is shown.
    pub fn insert(&mut self, batch: impl Into<Arc<StaticBatch>>) -> BatchId {
        let batch = batch.into();
        self.revision = next_serial();
        let id = BatchId { fingerprint: batch.fingerprint.finish(), serial: self.revision };
        self.batches.insert(id, (batch, true));
        id
    }

    /// Takes a batch out. `None` if it is not here.
    pub fn remove(&mut self, id: BatchId) -> Option<Arc<StaticBatch>> {
        let (batch, _) = self.batches.remove(&id)?;
        self.revision = next_serial();
        Some(batch)
    }

    /// Shows or hides a batch, if it is here. A hidden batch is not drawn, but is uploaded within
    /// the budget and asks for its mips and LODs, so that showing it later costs little.
    pub fn set_shown(&mut self, id: BatchId, shown: bool) {
        if let Some((_, is_shown)) = self.batches.get_mut(&id)
            && std::mem::replace(is_shown, shown) != shown
        {
            self.revision = next_serial();
        }
    }

    /// One batch, shown or hidden.
    pub fn get(&self, id: BatchId) -> Option<&Arc<StaticBatch>> {
        Some(&self.batches.get(&id)?.0)
    }

    /// Whether a batch is here and shown.
    pub fn is_shown(&self, id: BatchId) -> bool {
        self.batches.get(&id).is_some_and(|&(_, is_shown)| is_shown)
    }

    /// Every batch, with whether it is shown, in the order in which they are drawn.
    ///
    /// That order follows from what they hold and not from when they came, so where two surfaces
    /// coincide the same one shows in every run.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (BatchId, &Arc<StaticBatch>, bool)> {
        self.batches.iter().map(|(&id, (batch, is_shown))| (id, batch, *is_shown))
    }

    /// The batches that are shown, in the same order.
    pub fn shown(&self) -> impl Iterator<Item = &Arc<StaticBatch>> {
        self.iter().filter_map(|(_, batch, is_shown)| is_shown.then_some(batch))
    }

    /// The sky, sun, fog, exposure and baked light of the scene that they belong to, which a draw list takes with them.
    pub fn look(&self) -> &Look {
        &self.look
    }

    /// Replaces that look.
    pub fn set_look(&mut self, look: Look) {
        self.look = look;
    }

    /// A number that changes whenever a batch is added, removed, shown or hidden.
    pub fn revision(&self) -> u64 {
        self.revision
    }
}

/// A number that no other call gets, so that one mirror can serve several collections.
fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}
