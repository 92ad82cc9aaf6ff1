//! Keeps the instance heap equal to the batches of a list's [`Statics`](crate::statics::Statics).
//!
//! A batch is uploaded once, and again only if one of its models or its bakes arrives or is reloaded. A frame
//! in which no batch has changed reads just one array of segments, since after a frame of the game's own
//! work each pointer that it followed would miss the caches.

mod batch;
mod light;
mod segment;

use std::sync::{Arc, Weak};

use glam::Mat4;
use lodestone_formats::model;
use rustc_hash::FxHashMap;

pub(crate) use self::light::AmbientLight;
use self::{batch::UploadedBatch, segment::Segment};
use super::{
    baked::BakedScenes,
    instances::{
        Catalog, Groups, InstanceHeap, InstanceRun, KnownModel, Needs, Part, Records, Sight,
        VisibleInstance,
    },
};
use crate::{
    Assets,
    render::{
        device::{Gpu, KEPT_FRAMES, RenderError},
        frame::{Bounds, DrawContext, ViewSet},
        inputs::{DrawList, Lighting},
    },
    statics::StaticBatch,
};

/// Once a frame has uploaded this many instances, hidden batches wait for the next.
const STAGED_INSTANCES: usize = 2048;

/// What a frame's placements are added to.
pub(crate) struct Gathered<'a> {
    pub groups: &'a mut Groups,
    /// For the GPU to cull. Their keys are groups.
    pub runs: &'a mut Vec<InstanceRun>,
    /// What the CPU has culled.
    pub seen: &'a mut Vec<VisibleInstance>,
}

struct MirroredBatch {
    /// Keeps the address that is this entry's key from being used again.
    source: Weak<StaticBatch>,
    /// Each of the batch's models, if it is ready.
    models: Vec<Option<Arc<KnownModel>>>,
    /// The catalog's version when all of them were found to be ready.
    version: Option<u64>,
    /// Whether `uploaded` was made from those models.
    is_current: bool,
    uploaded: UploadedBatch,
    last_listed: u64,
    /// Frames since a list has had it.
    idle_frames: u32,
}

/// The batches of one list, laid out for frames to read.
#[derive(Default)]
struct Listing {
    /// The revisions of the collections, the catalog's version, the bakes' revision and their step.
    /// `None` while something has yet to be loaded, uploaded or freed.
    source: Option<(Vec<u64>, u64, u64, Option<f32>)>,
    shown: Vec<Segment>,
    hidden: Vec<Segment>,
    replaced: Vec<Arc<Part>>,
    lights: Vec<(model::Light, Mat4)>,
    /// The batches that need visits. Those that are shown have the instances before them.
    visited: Vec<(usize, Option<u32>)>,
}

pub(crate) struct StaticMirror {
    /// By address.
    batches: FxHashMap<usize, MirroredBatch>,
    listing: Listing,
    frame: u64,
    gpu_culls: bool,
}

impl StaticMirror {
    pub fn new(gpu_culls: bool) -> Self {
        Self { batches: FxHashMap::default(), listing: Listing::default(), frame: 0, gpu_culls }
    }

    /// Uploads what is new among the list's batches, and adds the lights of those that are shown.
    pub fn update(
        &mut self,
        gpu: &Gpu,
        assets: &Assets,
        list: &DrawList<'_>,
        (catalog, heap, baked): (&mut Catalog, &mut InstanceHeap, &BakedScenes),
        lighting: &mut Lighting<'_>,
    ) -> Result<(), RenderError> {
        self.frame += 1;
        let revisions = list.statics.iter().map(|statics| statics.revision()).collect();
        let source = (revisions, catalog.version(), baked.revision, baked.cube_step);
        if self.listing.source.as_ref() != Some(&source) {
            self.listing.source = None;
            // Free first, so that what arrives can take the room of what it replaces.
            let has_no_idle = self.free_unlisted(list, heap, baked);
            let is_whole = self.relist(gpu, assets, list, (catalog, heap, baked))?;
            self.listing.source = (has_no_idle && is_whole).then_some(source);
        }
        for (light, transform) in &self.listing.lights {
            lighting.place_from_model(light, *transform);
        }
        Ok(())
    }

    /// Boxes around all that is shown.
    pub fn boxes(&self) -> impl Iterator<Item = Bounds> {
        self.listing.shown.iter().map(|segment| segment.whole.bounds)
    }

    /// Adds the needs of all batches, shown or hidden.
    pub fn add_needs(&self, sight: &Sight<'_>, needs: &mut Needs) {
        // What a lightmapped mesh stands in for needs only its coarsest level, which has to be said.
        self.listing.replaced.iter().for_each(|part| _ = needs.largest(part));
        for segment in self.listing.shown.iter().chain(&self.listing.hidden) {
            segment.raise(needs.largest(&segment.part), &sight.frame.viewport);
        }
    }

    /// Adds the shown batches to the frame.
    pub fn gather(
        &mut self,
        cx: &DrawContext<'_>,
        sight: &Sight<'_>,
        heap: &InstanceHeap,
        light: Option<&AmbientLight<'_>>,
        Gathered { groups, runs, seen }: &mut Gathered<'_>,
    ) {
        // A group needs calls only in the views that may see one of its segments.
        let all_views = &sight.frame.views;
        for segment in &self.listing.shown {
            let group = groups.number(cx, &segment.part, segment.mirrored);
            runs.push(InstanceRun { key: group, ..segment.run });
            if groups[group].views.bits().trailing_ones() < all_views.len() as u32 {
                let views = all_views.seeing(&segment.whole.bounds.relative_to(sight.eye));
                if views != ViewSet::NONE {
                    groups.show(cx.gpu, group, views);
                }
            }
        }

        let listed = seen.len() as u32;
        for &(address, before) in &self.listing.visited {
            let Some(MirroredBatch { uploaded, .. }) = self.batches.get_mut(&address) else {
                continue;
            };
            if let Some(light) = light {
                uploaded.follow_light(cx.gpu, heap, light, before.map(|_| sight), self.frame);
            }
            if let Some(before) = before {
                uploaded.cull_kept(cx, sight, groups, listed + before, seen);
            }
        }
    }

    /// Frees the batches that are gone, and returns whether the list has all the others. A game may
    /// draw something else, such as an inventory, between two frames of its world.
    fn free_unlisted(
        &mut self,
        list: &DrawList<'_>,
        heap: &mut InstanceHeap,
        baked: &BakedScenes,
    ) -> bool {
        for (_, source, _) in list.statics.iter().flat_map(|statics| statics.iter()) {
            if let Some(batch) = self.batches.get_mut(&Arc::as_ptr(source).addr()) {
                batch.last_listed = self.frame;
                if std::mem::take(&mut batch.idle_frames) > 0 {
                    batch.is_current &= !batch.uploaded.forget_light(baked);
                }
            }
        }
        let mut has_no_idle = true;
        self.batches.retain(|_, batch| {
            if batch.last_listed == self.frame {
                return true;
            }
            batch.idle_frames += 1;
            let stays = batch.idle_frames <= KEPT_FRAMES && batch.source.strong_count() > 0;
            if !stays {
                heap.free(batch.uploaded.blocks.clone());
            }
            has_no_idle &= !stays;
            stays
        });
        has_no_idle
    }

    /// Makes the listing anew. Returns whether every batch is uploaded with all its models.
    fn relist(
        &mut self,
        gpu: &Gpu,
        assets: &Assets,
        list: &DrawList<'_>,
        (catalog, heap, baked): (&mut Catalog, &mut InstanceHeap, &BakedScenes),
    ) -> Result<bool, RenderError> {
        let Listing { shown, hidden, replaced, lights, visited, .. } = &mut self.listing;
        shown.clear();
        hidden.clear();
        replaced.clear();
        lights.clear();
        visited.clear();
        let (mut staged, mut before, mut is_whole) = (0, 0, true);
        for (_, source, is_shown) in list.statics.iter().flat_map(|statics| statics.iter()) {
            let address = Arc::as_ptr(source).addr();
            let batch = self.batches.entry(address).or_insert_with(|| MirroredBatch::new(source));
            batch.find_models(source, catalog);
            batch.is_current &= batch.uploaded.fits(baked);

            // What is shown cannot wait, but still counts against the budget.
            if !batch.is_current && (is_shown || staged < STAGED_INSTANCES) {
                let count = batch.instance_count(source);
                let is_granted = assets.claim_upload((count * Records::INSTANCE_BYTES) as u64);
                staged += if is_granted { count } else { STAGED_INSTANCES };
                if is_shown || is_granted {
                    heap.free(std::mem::take(&mut batch.uploaded).blocks);
                    batch.uploaded = UploadedBatch::new(
                        gpu,
                        heap,
                        source,
                        &batch.models,
                        baked,
                        self.gpu_culls,
                    )?;
                    batch.is_current = true;
                }
            }
            is_whole &= batch.is_current && batch.version.is_some();

            let uploaded = &batch.uploaded;
            replaced.extend_from_slice(&uploaded.replaced);
            if uploaded.needs_visits() {
                visited.push((address, is_shown.then_some(before)));
            }
            if is_shown {
                shown.extend_from_slice(&uploaded.segments);
                lights.extend_from_slice(&uploaded.lights);
                before += uploaded.instance_count;
            } else {
                hidden.extend_from_slice(&uploaded.segments);
            }
        }
        Ok(is_whole)
    }
}

impl MirroredBatch {
    fn new(source: &Arc<StaticBatch>) -> Self {
        Self {
            source: Arc::downgrade(source),
            models: vec![None; source.models().len()],
            version: None,
            is_current: false,
            uploaded: UploadedBatch::default(),
            last_listed: 0,
            idle_frames: 0,
        }
    }

    fn find_models(&mut self, source: &StaticBatch, catalog: &mut Catalog) {
        if self.version == Some(catalog.version()) {
            return;
        }
        for (handle, known) in source.models().iter().zip(&mut self.models) {
            let found = handle.get().and_then(|model| catalog.model(&model));
            self.is_current &= found.as_ref().map(Arc::as_ptr) == known.as_ref().map(Arc::as_ptr);
            *known = found;
        }
        self.version = self.models.iter().all(Option::is_some).then_some(catalog.version());
    }

    fn instance_count(&self, source: &StaticBatch) -> usize {
        let models = source.placements().iter().map(|placement| &self.models[placement.model()]);
        models.flatten().map(|model| model.instance_count).sum()
    }
}
