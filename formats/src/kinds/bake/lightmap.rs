//! Lightmaps, and how one is found from a mesh and its place.

use bytemuck::{Pod, Zeroable};

use crate::{AssetId, kinds::space::finite, scene::LastingId};

/// Lightmaps are sorted along this direction, on which no two points of a grid coincide.
const SORTED_ALONG: [f32; 3] = [0.547_723, 0.316_228, 0.774_597];

/// The light of one mesh in one place.
///
/// A mesh that is too large for a page has several, which differ only in `lightmapped` and their rectangles.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Lightmap {
    /// The mesh as the object's model names it.
    pub mesh: AssetId,
    /// The mesh to draw in its place, or in that of a part of it. It has a
    /// [`lightmap_size`](crate::mesh::Mesh::lightmap_size), and the same space and submeshes. It may be `mesh`.
    pub lightmapped: AssetId,
    /// The object that shows the model.
    pub object: LastingId,
    /// The model's node.
    pub node: u32,
    /// Which of that node's instances it is; 0 if it has none.
    pub instance: u32,
    /// From the mesh's space to the scene's: the three axes, and then the origin.
    pub transform: [[f32; 3]; 4],
    /// An index into [`Bake::pages`](super::Bake::pages).
    pub page: u32,
    /// The light of its front faces.
    pub front: Rectangle,
    /// That of its back faces, which is `front` again if they have none of their own.
    pub back: Rectangle,
}

/// Where a lightmap lies in its page. A lightmap UV is at `origin + size × uv` texels from the page's top left
/// corner, where the first texel's centre is at a half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Rectangle {
    /// Its top left corner.
    pub origin: [f32; 2],
    /// Its width and height.
    pub size: [f32; 2],
}

impl Lightmap {
    fn key(&self) -> (AssetId, f32) {
        (self.mesh, along(self.transform[3]))
    }

    fn owner(&self) -> (AssetId, LastingId, u32, u32) {
        (self.mesh, self.object, self.node, self.instance)
    }
}

fn along([x, y, z]: [f32; 3]) -> f32 {
    // The last term turns a negative zero into a positive one.
    x * SORTED_ALONG[0] + y * SORTED_ALONG[1] + z * SORTED_ALONG[2] + 0.0
}

pub(super) fn sort(lightmaps: &mut [Lightmap]) {
    lightmaps.sort_by(|a, b| {
        let by_place = a.mesh.cmp(&b.mesh).then(a.key().1.total_cmp(&b.key().1));
        by_place.then((a.owner(), a.lightmapped).cmp(&(b.owner(), b.lightmapped)))
    });
}

pub(super) fn are_valid(lightmaps: &[Lightmap], pages: usize) -> bool {
    let is_valid = |lightmap: &Lightmap| {
        (lightmap.page as usize) < pages
            && finite(lightmap.transform.as_flattened())
            && finite(bytemuck::cast_slice(&[lightmap.front, lightmap.back]))
    };
    lightmaps.iter().all(is_valid) && lightmaps.is_sorted_by(|a, b| a.key() <= b.key())
}

pub(super) fn find<'a>(
    lightmaps: &'a [Lightmap],
    mesh: AssetId,
    transform: &[[f32; 3]; 4],
) -> &'a [Lightmap] {
    // The cook and a game multiply transforms in different orders, and a moved scene's are undone first.
    let largest = |values: &[f32]| values.iter().fold(0.0, |most, value| value.abs().max(most));
    let (axes, origin) = (transform[..3].as_flattened(), transform[3]);
    let slack = [largest(axes) * 1e-3, 0.004 + largest(&origin) * 1e-6];
    let error = |lightmap: &Lightmap| {
        let pairs = lightmap.transform.as_flattened().iter().zip(transform.as_flattened());
        let errors = pairs.enumerate().map(|(at, (a, b))| (a - b).abs() / slack[at / 9]);
        errors.fold(0.0, f32::max)
    };

    let [low, high] = [-2.0, 2.0].map(|side| (mesh, along(origin) + side * slack[1]));
    let first = lightmaps.partition_point(|lightmap| lightmap.key() < low);
    let near = &lightmaps[first..];
    let near = &near[..near.partition_point(|lightmap| lightmap.key() <= high)];
    let (mut best, mut least): (&[Lightmap], _) = (&[], 1.0);
    for of_one in near.chunk_by(|a, b| a.owner() == b.owner()) {
        let error = error(&of_one[0]);
        if error < least {
            (best, least) = (of_one, error);
        }
    }
    best
}
