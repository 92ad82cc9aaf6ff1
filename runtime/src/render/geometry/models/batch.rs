//! Sorts what is seen into instanced draw calls.

use std::ops::Range;

use super::resolve::{Part, Resolver};
use crate::render::{
    frame::{CAMERA, Frame, ViewSet},
    materials::VertexLayout,
};

/// A shadow may stray by this many texels for each pixel that a LOD may. The filter is wider.
const SHADOW_ERROR: f32 = 2.0;

/// A call of this many triangles, which cover a few pixels each, takes longer to draw twice than to
/// shade where it is hidden. Such calls skip the prepass until they cover this share of the picture.
const MANY_TRIANGLES: f32 = 10_000.0;
const FEW_PIXELS: f32 = 4.0;
const UNSORTED_SHARE: f32 = 0.12;

/// What instances must share to be drawn together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InstanceGroup {
    /// An index into [`Resolver::parts`].
    pub part: u32,
    pub mirrored: bool,
    pub lod: u8,
}

/// An instance that some view sees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VisibleInstance {
    pub group: InstanceGroup,
    pub instance: u32,
    pub views: ViewSet,
    /// From the camera to the middle of the mesh.
    pub distance: f32,
    /// From the mesh's units to metres.
    pub scale: f32,
    /// About how many pixels its box covers.
    pub pixels: f32,
}

/// What a draw call depends on, the costliest to change first. Cut-outs sort after what is opaque,
/// which hides some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DrawKey {
    pub cutout: bool,
    pub vertices: VertexLayout,
    pub mirrored: bool,
    pub mesh: u32,
    pub lod: u32,
    pub material: u32,
    pub submesh: u32,
}

/// One draw call.
pub(crate) struct Batch {
    pub key: DrawKey,
    /// A range of [`Batches::order`].
    pub instances: Range<u32>,
    /// Of its first instance, if it blends.
    pub distance: f32,
    /// Whether the depth prepass would cost more than it saves.
    pub skips_prepass: bool,
}

#[derive(Default)]
pub(crate) struct Batches {
    /// Instances in the order in which they are drawn. A mesh's submeshes share one range.
    pub order: Vec<u32>,
    /// What each view sees that is opaque or cut out.
    pub solid: Vec<Vec<Batch>>,
    /// What blends, furthest last.
    pub blended: Vec<Batch>,
}

impl Batches {
    pub fn fill(
        &mut self,
        resolver: &Resolver,
        seen: &mut [VisibleInstance],
        frame: &Frame,
        lod_error: f32,
    ) {
        self.order.clear();
        self.solid.iter_mut().for_each(Vec::clear);
        self.solid.resize_with(frame.views.len(), Vec::new);
        // The bits of a positive float sort as it does, so the nearest of a group come first.
        seen.sort_by_cached_key(|visible| {
            let InstanceGroup { part, mirrored, lod } = visible.group;
            let distance = u64::from(visible.distance.to_bits() >> 8);
            u64::from(part) << 33 | u64::from(mirrored) << 32 | u64::from(lod) << 24 | distance
        });
        let seen_by = |view| seen.iter().filter(move |visible| visible.views.contains(view));
        let shown: Vec<_> = seen_by(CAMERA).collect();
        self.fill_camera(resolver, &shown, frame.viewport.size);

        // A caster may take a coarser level than the camera sees, so each map has its own groups.
        let mut casters = Vec::new();
        for (index, view) in frame.views.shadows() {
            let allowed = view.texel.unwrap_or(0.0) * SHADOW_ERROR * lod_error;
            casters.clear();
            casters.extend(seen_by(index).map(|visible| {
                let lod = resolver.coarsest_lod(visible.group.part, allowed / visible.scale);
                let lod = visible.group.lod.max(lod);
                (InstanceGroup { lod, ..visible.group }, visible.instance)
            }));
            casters.sort_by_key(|&(group, _)| group);
            for members in casters.chunk_by(|a, b| a.0 == b.0) {
                let instances = members.iter().map(|&(_, instance)| instance);
                self.add(resolver, index, members[0].0, instances, false);
            }
        }
        for batches in &mut self.solid {
            batches.sort_by_key(|batch| batch.key);
        }
    }

    fn fill_camera(
        &mut self,
        resolver: &Resolver,
        shown: &[&VisibleInstance],
        [width, height]: [u32; 2],
    ) {
        let groups = shown.chunk_by(|a, b| a.group == b.group).map(|members| {
            let InstanceGroup { part, lod, .. } = members[0].group;
            let each = resolver.mesh_of(part).lods[usize::from(lod)].index_count / 3;
            let pixels: f32 = members.iter().map(|visible| visible.pixels).sum();
            (members, pixels, each as f32 * members.len() as f32)
        });
        let mut groups: Vec<_> = groups.collect();
        // The groups with the fewest pixels for each triangle gain most by skipping the prepass.
        groups.sort_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)));

        let mut pixels_left = width as f32 * height as f32 * UNSORTED_SHARE;
        let mut blended = Vec::new();
        for (members, pixels, triangles) in groups {
            let skips =
                triangles > MANY_TRIANGLES && pixels < pixels_left.min(triangles * FEW_PIXELS);
            if skips {
                pixels_left -= pixels;
            }
            let (group, instances) =
                (members[0].group, members.iter().map(|visible| visible.instance));
            self.add(resolver, CAMERA, group, instances, skips);
            for key in keys(resolver, group, true) {
                blended.extend(members.iter().map(|&seen| (key, seen)));
            }
        }
        self.fill_blended(blended);
    }

    /// Adds a call for each of a group's submeshes that does not blend.
    fn add(
        &mut self,
        resolver: &Resolver,
        view: usize,
        group: InstanceGroup,
        instances: impl Iterator<Item = u32>,
        skips_prepass: bool,
    ) {
        let start = self.order.len() as u32;
        self.order.extend(instances);
        self.solid[view].extend(keys(resolver, group, false).map(|key| Batch {
            key,
            instances: start..self.order.len() as u32,
            distance: 0.0,
            skips_prepass,
        }));
    }

    fn fill_blended(&mut self, mut pieces: Vec<(DrawKey, &VisibleInstance)>) {
        pieces.sort_by(|(_, a), (_, b)| {
            let furthest_first = b.distance.total_cmp(&a.distance);
            furthest_first.then(a.instance.cmp(&b.instance))
        });
        self.blended.clear();
        // Only neighbours in that order can share a call.
        for alike in pieces.chunk_by(|a, b| a.0 == b.0).rev() {
            let start = self.order.len() as u32;
            self.order.extend(alike.iter().map(|(_, visible)| visible.instance));
            self.blended.push(Batch {
                key: alike[0].0,
                instances: start..self.order.len() as u32,
                distance: alike[0].1.distance,
                skips_prepass: true,
            });
        }
    }
}

/// A key for each of a group's submeshes that blends, or for each that does not.
fn keys(resolver: &Resolver, group: InstanceGroup, blends: bool) -> impl Iterator<Item = DrawKey> {
    let Part { mesh, materials, skinned, .. } = &resolver.parts[group.part as usize];
    let ready = &resolver.meshes[*mesh as usize];
    let ranges = &ready.descriptor().lods[usize::from(group.lod)].ranges;
    let submeshes = (0..).zip(materials.iter().zip(ranges));
    submeshes.filter_map(move |(submesh, (material, range))| {
        let material = material.filter(|_| range.count > 0)?;
        let traits = resolver.materials[material as usize].traits;
        (traits.blends == blends).then_some(DrawKey {
            cutout: traits.cutout,
            vertices: ready.vertices.deformed_by(*skinned),
            mirrored: group.mirrored,
            mesh: *mesh,
            lod: group.lod.into(),
            material,
            submesh,
        })
    })
}
