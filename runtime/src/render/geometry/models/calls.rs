//! A frame's draw calls, by the pass that makes them.

use std::ops::Range;

use crate::render::{
    frame::{CAMERA, CullStage, Phase},
    geometry::instances::{Groups, Piece, Shading},
    materials::{Faces, Variant},
};

/// The solid instances that one pass draws. The numbers are those of model/culling.wesl: what is
/// shaded, the two depth passes, and then the shadow maps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct InstanceList(pub usize);

impl InstanceList {
    pub const FORWARD: Self = Self(0);
    pub const EARLY: Self = Self(1);
    pub const LATE: Self = Self(2);

    pub fn all(views: usize) -> impl ExactSizeIterator<Item = Self> {
        (0..views + Self::LATE.0).map(Self)
    }

    pub fn depth(stage: CullStage) -> Self {
        if stage == CullStage::Early { Self::EARLY } else { Self::LATE }
    }

    pub fn of_view(view: usize) -> Self {
        if view == CAMERA { Self::FORWARD } else { Self(Self::LATE.0 + view) }
    }

    pub fn view(self) -> usize {
        self.0.saturating_sub(Self::LATE.0)
    }

    /// How the pass draws a solid piece. `None` if it leaves it out.
    pub fn variant(self, groups: &Groups, shading: Shading) -> Option<Variant> {
        let material = groups.materials[shading.material as usize].traits;
        let phase = match (self, shading.cutout) {
            (Self::FORWARD, false) => Phase::Opaque,
            (Self::FORWARD, true) => Phase::Cutout,
            (Self::EARLY | Self::LATE, false) => Phase::Prepass,
            (Self::EARLY | Self::LATE, true) => return None,
            _ => Phase::Shadow,
        };
        // A lone leaf or sheet casts a shadow whichever side faces the light.
        let is_two_sided = material.double_sided || phase == Phase::Shadow;
        let faces = if is_two_sided { Faces::Both } else { Faces::Front };
        Some(
            Variant::new(phase, material, shading.vertices, faces, shading.mirrored)
                .baked(groups.has_bake),
        )
    }
}

/// How a blended piece is drawn. Back faces come first: that is the right order for anything convex.
pub(super) fn blended_variants(
    groups: &Groups,
    shading: Shading,
) -> impl Iterator<Item = Variant> + use<> {
    let Shading { vertices, mirrored, material, .. } = shading;
    let (material, has_bake) = (groups.materials[material as usize].traits, groups.has_bake);
    let sides = material.double_sided.then_some(Faces::Back).into_iter().chain([Faces::Front]);
    sides.map(move |faces| {
        Variant::new(Phase::Blend, material, vertices, faces, mirrored).baked(has_bake)
    })
}

pub(super) struct Call {
    /// Its first piece. The others need the same state.
    pub piece: Piece,
    pub variant: Variant,
    pub draws: Draws,
}

pub(super) enum Draws {
    /// One level of the piece, for a range of the order that the CPU wrote.
    Direct { lod: u8, instances: Range<u32> },
    /// A range of the draws that the GPU writes.
    Indirect(Range<u32>),
}

#[derive(Default)]
pub(super) struct Calls {
    /// By [`InstanceList`].
    pub solid: Vec<Vec<Call>>,
    /// Furthest first.
    pub blended: Vec<Call>,
    /// Of the first instance of each.
    pub blended_distances: Vec<f32>,
    blended_drawn: usize,
}

impl Calls {
    pub fn reset(&mut self, views: usize) {
        self.solid.iter_mut().for_each(Vec::clear);
        self.solid.resize_with(InstanceList::all(views).len(), Vec::new);
        self.blended.clear();
        self.blended_distances.clear();
        self.blended_drawn = 0;
    }

    pub fn views(&self) -> usize {
        self.solid.len() - InstanceList::LATE.0
    }

    pub fn of(&self, list: InstanceList) -> &[Call] {
        &self.solid[list.0]
    }

    pub fn all(&self) -> impl Iterator<Item = &Call> {
        self.solid.iter().flatten().chain(&self.blended)
    }

    /// The blended calls beyond `distance` that have not been taken yet.
    pub fn take_blended_beyond(&mut self, distance: f32) -> Range<usize> {
        let first = self.blended_drawn;
        let left = self.blended_distances[first..].iter();
        self.blended_drawn += left.take_while(|&&call| call > distance).count();
        first..self.blended_drawn
    }
}
