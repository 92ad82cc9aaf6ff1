//! The draw list's models, which become instances anew each frame.

use std::{ops::Range, sync::Arc};

use glam::{Affine3A, Vec3};

use crate::{
    animation::Pose,
    render::{
        device::RenderError,
        frame::{CAMERA, DrawContext},
        geometry::{
            baked::{BakedScenes, MeshLight, Placing},
            instances::{Catalog, InstanceHeap, KnownModel, Needs, Records, Sight},
            statics::Gathered,
        },
        inputs::{Ambient, Lighting, ModelDraw},
    },
};

/// A placement of a model that is ready.
pub(crate) struct ResolvedDraw<'a> {
    draw: &'a ModelDraw<'a>,
    model: Arc<KnownModel>,
    pose: Option<&'a Pose>,
}

/// Finds the placements whose models are ready, and adds the lights that they hold.
pub(super) fn resolve<'a>(
    catalog: &mut Catalog,
    draws: &'a [ModelDraw<'a>],
    lighting: &mut Lighting<'_>,
) -> Vec<ResolvedDraw<'a>> {
    let mut resolved = Vec::with_capacity(draws.len());
    resolved.extend(draws.iter().filter_map(|draw| {
        let asset = draw.model.get()?;
        // A game may still hold a pose of the model as it was before a hot reload.
        let pose = draw.pose.as_deref().filter(|pose| pose.fits(asset.descriptor()));
        let model = catalog.model(&asset)?;
        for (light, in_model) in model.lights(pose) {
            lighting.place_from_model(light, draw.transform * in_model);
        }
        Some(ResolvedDraw { draw, model, pose })
    }));
    resolved
}

#[derive(Default)]
pub(super) struct ListedModels {
    /// What the frame's instances take of the heap.
    pub blocks: Range<u32>,
    records: Records,
    /// The address of the part and the level of each instance of the last frame, seen or not.
    last_lods: Vec<(usize, u8)>,
    lods: Vec<(usize, u8)>,
}

impl ListedModels {
    /// Uploads the instances that some view sees, and adds them to a frame that has no others yet.
    pub fn gather(
        &mut self,
        cx: &DrawContext<'_>,
        (draws, needs): (&[ResolvedDraw<'_>], &mut Needs),
        sight: &Sight<'_>,
        heap: &mut InstanceHeap,
        (baked, in_world): (&BakedScenes, &mut dyn FnMut(Vec3) -> Option<Ambient>),
        Gathered { groups, runs, seen }: &mut Gathered<'_>,
    ) -> Result<(), RenderError> {
        let Self { records, last_lods, lods, .. } = self;
        std::mem::swap(lods, last_lods);
        lods.clear();
        for ResolvedDraw { draw, model, pose } in draws {
            let (transform, tint) = (&Affine3A::from_mat4(draw.transform), draw.tint);
            let placing =
                Placing { model, transform, pose: *pose, tint, casts_shadow: draw.casts_shadow };
            // The first object of the placement's lattice, and whether that has its light.
            let mut shared = None;
            baked.place(&placing, |mut placed, light| {
                let (part, cullable) = (placed.part, &mut placed.cullable);
                let group = groups.number(cx, part, placed.mirrored);

                // An instance is taken to be the one that had its place in the last list.
                let address = Arc::as_ptr(part).addr();
                if let Some(&(_, lod)) = last_lods.get(lods.len()).filter(|last| last.0 == address)
                {
                    cullable.set_lod(lod);
                }
                let distance = sight.pick_lod(&groups[group], cullable);
                lods.push((address, cullable.lod()));
                let largest = needs.largest(part);
                *largest = largest.max(cullable.scale / distance);

                if let MeshLight::Lightmap { replaced, .. } = light {
                    needs.largest(replaced);
                }

                let Some(visible) = sight.look(cx.gpu, groups, group, cullable) else { return };
                // The GPU must not decide again, by a rounding, that it is an artist's wrong level.
                cullable.show_within(Vec3::ZERO, 0.0..f32::MAX);
                let object = match light {
                    MeshLight::Lightmap { object, .. } => records.push_object(*object),
                    MeshLight::Cubes { lattice, is_shared } => {
                        shared.take_if(|_| !is_shared);
                        let (first, is_lit) = shared
                            .get_or_insert_with(|| (records.push_lattice(lattice, tint), false));
                        // What only casts a shadow needs no light.
                        if baked.cube_step.is_some()
                            && visible.views.contains(CAMERA)
                            && !std::mem::replace(is_lit, true)
                        {
                            let light_at = &mut |position| baked.ambient(position, in_world);
                            lattice.fill(&mut records.objects[*first..], &baked.open_sky, light_at);
                        }
                        *first
                    }
                };
                seen.push(visible);
                records.push(group, &placed, object);
            });
        }

        let uploaded = records.upload(cx.gpu, heap)?;
        for ((sequence, visible), number) in (0..).zip(seen.iter_mut()).zip(uploaded.numbers) {
            *visible = visible.numbered(number, sequence);
        }
        runs.extend(uploaded.runs);
        self.blocks = uploaded.blocks;
        Ok(())
    }
}
