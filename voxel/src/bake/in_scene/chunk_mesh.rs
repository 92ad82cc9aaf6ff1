//! A chunk as an instance of a level, so that the rays of lightmaps meet voxels as they meet
//! any other triangles.

use std::sync::Arc;

use glam::{IVec3, Mat4, Vec2, Vec3};
use lodestone_formats::{
    BlobHash,
    chunk::{Chunk, Quad},
    world::{ChunkKey, VoxelMaterial, World},
};
use lodestone_light::{
    mesh::{Geometry, Instance, Lightmap, Material, Mesh, Opacity, Texel},
    rgb,
};

/// The width of a chunk's lightmap, which has a pixel for each face.
const WIDTH: u32 = 256;

/// The id of a chunk's instance.
pub(super) fn id(key: ChunkKey) -> u64 {
    let [x, y, z] = key.position;
    let hash = BlobHash::of(bytemuck::bytes_of(&[x, y, z, key.level.into()]));
    bytemuck::pod_read_unaligned(&hash.as_bytes()[..8])
}

/// Its receivers are the chunk's faces, in the order of their light. Unless it `emits`, its emissive
/// voxels are matte.
pub(super) fn instance(world: &World, key: ChunkKey, chunk: &Chunk, emits: bool) -> Instance {
    let (mut geometry, palette) = (Geometry::default(), chunk.palette());
    let (pixels, height) = shelve(chunk.opaque_quads());
    let size = Vec2::new(WIDTH as f32, height as f32);
    let mut lightmap = Lightmap {
        size: [WIDTH, height],
        numbers: vec![u32::MAX; (WIDTH * height) as usize],
        ..Lightmap::default()
    };
    for (nth, quad) in chunk.opaque_quads().iter().chain(chunk.glass_quads()).enumerate() {
        let (facing, [across, down]) = (quad.facing(), quad.size());
        let [n, u, v] = facing.axes().map(|axis| Vec3::AXES[axis]);
        let corner =
            Vec3::from(quad.cell().map(|c| c as f32)) + n * f32::from(facing.is_positive());
        let [x, y] = pixels.get(nth).copied().unwrap_or_default();
        let (first, triangle) = (geometry.positions.len() as u32, geometry.triangles.len() as u32);
        for [s, t] in [[0, 0], [across, 0], [across, down], [0, down]] {
            geometry.positions.push(corner + u * s as f32 + v * t as f32);
            lightmap.uvs.push(Vec2::new((x + s) as f32, (y + t) as f32) / size);
        }
        let order =
            if facing.is_positive() { [[0, 1, 2], [0, 2, 3]] } else { [[0, 2, 1], [0, 3, 2]] };
        geometry.triangles.extend(order.map(|corners| corners.map(|corner| first + corner)));
        let slot = palette.iter().position(|&id| id == quad.material()).unwrap_or(0);
        geometry.slots.extend([slot as u32; 2]);
        for face in (0..across * down).filter(|_| nth < pixels.len()) {
            let (x, y) = (x + face % across, y + face / across);
            lightmap.numbers[(y * WIDTH + x) as usize] = lightmap.texels.len() as u32;
            lightmap.texels.push(Texel {
                pixel: [x as u16, y as u16],
                triangle,
                weights: [0.0; 2],
            });
        }
    }
    geometry.lightmap = lightmap;
    let materials = palette.iter().map(|&id| material(world.material(id), emits)).collect();
    let transform = Mat4::from_translation(IVec3::from(key.origin()).as_vec3() * world.voxel_size)
        * Mat4::from_scale(Vec3::splat(key.cell_size() as f32 * world.voxel_size));
    let mesh = Arc::new(Mesh::new(geometry));
    Instance { is_given: true, ..Instance::new(id(key), mesh, materials, transform) }
}

/// A place in the lightmap for each quad, and the height that they take.
fn shelve(quads: &[Quad]) -> (Vec<[u32; 2]>, u32) {
    let mut tallest_first = Vec::from_iter(0..quads.len());
    tallest_first.sort_by_key(|&nth| std::cmp::Reverse(quads[nth].size()[1]));
    let (mut places, mut next, mut height) = (vec![[0; 2]; quads.len()], [0, 0], 1);
    for nth in tallest_first {
        let [across, down] = quads[nth].size();
        if next[0] + across > WIDTH {
            next = [0, height];
        }
        places[nth] = next;
        next[0] += across;
        height = height.max(next[1] + down);
    }
    (places, height)
}

fn material(voxel: Option<&VoxelMaterial>, emits: bool) -> Material {
    let Some(voxel) = voxel else { return Material::matte(rgb::BLACK) };
    // Glass filters a ray once, and has a face on the way in and one on the way out.
    if voxel.glass {
        return Material { opacity: Opacity::Glass, ..Material::matte(voxel.color.map(f32::sqrt)) };
    }
    match voxel.group.filter(|_| emits) {
        Some(group) => Material { emit: voxel.emit, group, ..Material::matte(voxel.albedo()) },
        None => Material::matte(voxel.albedo()),
    }
}
