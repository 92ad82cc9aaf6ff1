//! One static batch in the heap, and the little that the CPU keeps of it.

use std::{ops::Range, sync::Arc};

use glam::Mat4;
use lodestone_formats::model;
use rustc_hash::FxHashMap;

use super::{
    light::{AmbientLight, BatchLight},
    segment::{Segment, Spot},
};
use crate::{
    render::{
        device::{Gpu, RenderError},
        frame::{Bounds, DrawContext, ViewSet},
        geometry::{
            baked::{BakedScenes, MeshLight, Placing},
            instances::{
                Cullable, Groups, InstanceHeap, KnownModel, Lattice, Object, Part, Records, Sight,
                VisibleInstance,
            },
        },
    },
    statics::StaticBatch,
};

/// An instance that the CPU culls: one that blends and has to be sorted, or any if the GPU cannot.
struct KeptInstance {
    cullable: Cullable,
    segment: u32,
    /// Its place in the batch, and its number in the heap.
    sequence: u32,
    number: u32,
}

#[derive(Default)]
pub(super) struct UploadedBatch {
    pub blocks: Range<u32>,
    pub lights: Vec<(model::Light, Mat4)>,
    pub segments: Vec<Segment>,
    pub instance_count: u32,
    bounds: Option<Bounds>,
    kept: Vec<KeptInstance>,
    /// The parts with levels that lightmapped ones stand in for.
    pub replaced: Vec<Arc<Part>>,
    /// The [`BakedScenes::cube_step`] that it was made with, and the keys of the bakes that have its lightmaps.
    cube_step: Option<f32>,
    bakes: Vec<u64>,
    /// Whether any of its meshes has no lightmap, and the [`BakedScenes::revision`] that it was made at.
    lacks_lightmaps: bool,
    bakes_seen: u64,
    /// The light of those meshes.
    cubes: BatchLight,
}

impl UploadedBatch {
    /// Uploads a batch's instances.
    pub fn new(
        gpu: &Gpu,
        heap: &mut InstanceHeap,
        source: &StaticBatch,
        models: &[Option<Arc<KnownModel>>],
        baked: &BakedScenes,
        gpu_culls: bool,
    ) -> Result<Self, RenderError> {
        let mut batch =
            Self { cube_step: baked.cube_step, bakes_seen: baked.revision, ..Self::default() };
        let mut records = Records::with_capacity(source.placements().len());
        let (mut places, mut segments) = (FxHashMap::default(), Vec::new());
        for placement in source.placements() {
            let Some(model) = &models[placement.model()] else { continue };
            let transform = Mat4::from(placement.transform);
            let lights = model.lights(None);
            batch.lights.extend(lights.map(|(light, in_model)| (*light, transform * in_model)));

            let (tint, casts_shadow) = (placement.tint, placement.casts_shadow);
            let placing =
                Placing { model, transform: &placement.transform, pose: None, tint, casts_shadow };
            let mut shared = None;
            baked.place(&placing, |placed, light| {
                let (part, cullable) = (placed.part, placed.cullable);
                let entry = places.entry((Arc::as_ptr(part).addr(), placed.mirrored));
                let segment = *entry.or_insert_with(|| {
                    segments.push((part.clone(), placed.mirrored, Vec::new()));
                    segments.len() as u32 - 1
                });
                let spot = *segments[segment as usize].2.push_mut(Spot::new(&cullable, part));
                let object = match light {
                    MeshLight::Lightmap { object, replaced, key } => {
                        batch.note_lightmap(replaced, key);
                        records.push_object(*object)
                    }
                    MeshLight::Cubes { lattice, is_shared } if baked.cube_step.is_some() => {
                        batch.lacks_lightmaps = true;
                        let middle = || Lattice::new(&model.bounds, &placement.transform, None);
                        let lattice = &if placement.is_proxy { middle() } else { *lattice };
                        shared.take_if(|_| !is_shared);
                        let first =
                            *shared.get_or_insert_with(|| records.push_lattice(lattice, tint));
                        // The middle of a proxy may lie in any of the rooms of its cell.
                        if !placement.is_proxy || baked.is_empty() {
                            batch.cubes.push(lattice, first, spot.bounds);
                        }
                        first
                    }
                    // With no baked light, placements in a row that have one tint share an object.
                    MeshLight::Cubes { .. } => {
                        let object = Object::new(tint, None);
                        if records.objects.last() != Some(&object) {
                            records.objects.push(object);
                        }
                        records.objects.len() - 1
                    }
                };
                if part.has_blended || !gpu_culls {
                    let sequence = records.len() as u32;
                    batch.kept.push(KeptInstance { cullable, segment, sequence, number: 0 });
                }
                records.push(segment, &placed, object);
            });
        }

        // Only now is it known where everything lies in the heap.
        batch.instance_count = records.len() as u32;
        if !batch.cubes.is_empty() {
            batch.cubes.objects.clone_from(&records.objects);
        }
        let uploaded = records.upload(gpu, heap)?;
        for kept in &mut batch.kept {
            kept.number = uploaded.numbers[kept.sequence as usize];
        }
        batch.cubes.first_object = uploaded.first_object;
        for ((part, mirrored, spots), run) in segments.into_iter().zip(uploaded.runs) {
            batch.segments.push(Segment::new(part, mirrored, run, &spots));
        }
        let boxes = batch.segments.iter().map(|segment| segment.whole.bounds);
        let bounds = boxes.reduce(|all, next| all.union(&next));
        Ok(Self { blocks: uploaded.blocks, bounds, ..batch })
    }

    fn note_lightmap(&mut self, replaced: &Arc<Part>, key: u64) {
        if !self.bakes.contains(&key) {
            self.bakes.push(key);
        }
        if replaced.has_levels()
            && self.replaced.last().is_none_or(|last| !Arc::ptr_eq(last, replaced))
        {
            self.replaced.push(replaced.clone());
        }
    }

    /// Whether its lightmaps are still there, and no bake has come that may have more for it.
    pub fn fits(&self, baked: &BakedScenes) -> bool {
        let may_gain = |arrived: &Bounds| self.bounds.is_some_and(|own| own.touches(arrived));
        self.cube_step == baked.cube_step
            && self.bakes.iter().all(|&key| baked.is_shown(key))
            && !(self.lacks_lightmaps && baked.arrived.iter().any(may_gain))
    }

    /// Whether a frame has to look at more of it than its segments.
    pub fn needs_visits(&self) -> bool {
        !self.cubes.is_empty() || !self.kept.is_empty()
    }

    /// For a batch that was in no list for a while, and so has missed the world's changes. Returns whether it may
    /// have missed a bake too.
    pub fn forget_light(&mut self, baked: &BakedScenes) -> bool {
        self.cubes.forget();
        self.lacks_lightmaps && self.bakes_seen != baked.revision
    }

    /// Notes where the world's light has changed, and renews what `sight` sees of that.
    pub fn follow_light(
        &mut self,
        gpu: &Gpu,
        heap: &InstanceHeap,
        light: &AmbientLight<'_>,
        sight: Option<&Sight<'_>>,
        frame: u64,
    ) {
        let Some(bounds) = &self.bounds else { return };
        self.cubes.expire(&light.expired, frame);
        if let Some(sight) = sight {
            self.cubes.renew(gpu, heap, light, sight, bounds, frame);
        }
    }

    /// Culls the instances that the CPU keeps. `sequence` is that of the batch's first instance.
    pub fn cull_kept(
        &mut self,
        cx: &DrawContext<'_>,
        sight: &Sight<'_>,
        groups: &mut Groups,
        sequence: u32,
        seen: &mut Vec<VisibleInstance>,
    ) {
        let Some(bounds) = self.bounds else { return };
        let may_be_seen = sight.frame.views.seeing(&bounds.relative_to(sight.eye)) != ViewSet::NONE;
        for kept in &mut self.kept {
            let Segment { part, mirrored, .. } = &self.segments[kept.segment as usize];
            let group = groups.number(cx, part, *mirrored);
            sight.pick_lod(&groups[group], &mut kept.cullable);
            if may_be_seen && let Some(visible) = sight.look(cx.gpu, groups, group, &kept.cullable)
            {
                seen.push(visible.numbered(kept.number, sequence + kept.sequence));
            }
        }
    }
}
