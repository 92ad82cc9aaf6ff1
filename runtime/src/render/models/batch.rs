//! Sorts what is seen into instanced draw calls.

use std::ops::Range;

use super::{
    resolve::{Part, Resolver},
    variant::Vertices,
};
use crate::render::frame::{CAMERA, MAX_VIEWS};

/// What instances must share to be drawn together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Group {
    /// An index into [`Resolver::parts`].
    pub part: u32,
    pub lod: u8,
    pub mirrored: bool,
}

/// An instance that some view sees.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seen {
    pub group: Group,
    pub instance: u32,
    /// A bit for each view that sees it.
    pub views: u8,
    /// From the camera to the middle of the mesh.
    pub distance: f32,
}

/// What a draw call depends on, the costliest to change first. Cut-outs sort after what is opaque,
/// which hides some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DrawKey {
    pub cutout: bool,
    pub vertices: Vertices,
    pub mirrored: bool,
    pub mesh: u32,
    pub lod: u32,
    pub material: u32,
    pub submesh: u32,
}

/// One draw call.
pub(super) struct Batch {
    pub key: DrawKey,
    /// A range of [`Batches::order`].
    pub instances: Range<u32>,
    /// Of its first instance.
    pub distance: f32,
}

#[derive(Default)]
pub(super) struct Batches {
    /// Instances in the order in which they are drawn. A mesh's submeshes share one range.
    pub order: Vec<u32>,
    /// What each view sees that is opaque or cut out.
    pub solid: [Vec<Batch>; MAX_VIEWS],
    /// What blends, furthest last.
    pub blended: Vec<Batch>,
}

impl Batches {
    pub fn fill(&mut self, resolver: &Resolver, seen: &mut [Seen], views: usize) {
        self.order.clear();
        self.solid.iter_mut().for_each(Vec::clear);
        // The bits of a positive float sort as it does, so the nearest of a group come first.
        seen.sort_by_cached_key(|it| {
            let Group {
                part,
                lod,
                mirrored,
            } = it.group;
            let distance = u64::from(it.distance.to_bits() >> 8);
            u64::from(part) << 33 | u64::from(lod) << 25 | u64::from(mirrored) << 24 | distance
        });
        let mut blended = Vec::new();
        for members in seen.chunk_by(|a, b| a.group == b.group) {
            let seen_by = |view| members.iter().filter(move |it| it.views >> view & 1 == 1);
            let keys = |blends| keys(resolver, members[0].group, blends);
            for (view, batches) in self.solid.iter_mut().enumerate().take(views) {
                let start = self.order.len() as u32;
                self.order.extend(seen_by(view).map(|it| it.instance));
                let instances = start..self.order.len() as u32;
                if !instances.is_empty() {
                    batches.extend(keys(false).map(|key| Batch {
                        key,
                        instances: instances.clone(),
                        distance: members[0].distance,
                    }));
                }
            }
            for key in keys(true) {
                blended.extend(seen_by(CAMERA).map(|seen| (key, seen)));
            }
        }
        for batches in &mut self.solid {
            batches.sort_by_key(|batch| batch.key);
        }
        self.fill_blended(blended);
    }

    fn fill_blended(&mut self, mut pieces: Vec<(DrawKey, &Seen)>) {
        pieces.sort_by(|(_, a), (_, b)| {
            (b.distance.total_cmp(&a.distance)).then(a.instance.cmp(&b.instance))
        });
        self.blended.clear();
        for alike in pieces.chunk_by(|a, b| a.0 == b.0).rev() {
            let start = self.order.len() as u32;
            self.order.extend(alike.iter().map(|(_, it)| it.instance));
            self.blended.push(Batch {
                key: alike[0].0,
                instances: start..self.order.len() as u32,
                distance: alike[0].1.distance,
            });
        }
    }
}

/// A key for each of a group's submeshes that blends, or for each that does not.
fn keys(resolver: &Resolver, group: Group, blends: bool) -> impl Iterator<Item = DrawKey> {
    let Part {
        mesh,
        materials,
        skinned,
    } = &resolver.parts[group.part as usize];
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
