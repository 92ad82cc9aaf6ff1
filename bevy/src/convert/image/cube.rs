//! Cubes as Bevy's skies. Bevy negates Z before it samples one, and Lodestone does not.

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::render_resource::{
        Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension,
    },
};
use lodestone_runtime::formats::chunk::Rgb9e5;

/// Mirrors in Z one mip of a cube of plain texels, whose faces have `side` of them along an edge.
pub(super) fn mirror(faces: &mut [u8], side: usize) {
    let (face_len, row_len) = (faces.len() / 6, faces.len() / 6 / side);
    for (number, face) in faces.chunks_exact_mut(face_len).enumerate() {
        // Z runs down the top and the bottom, and along the rows of the other faces.
        if matches!(number, 2 | 3) {
            reverse_runs(face, row_len);
        } else {
            face.chunks_exact_mut(row_len).for_each(|row| reverse_runs(row, row_len / side));
        }
    }
    let (front, back) = faces[4 * face_len..].split_at_mut(face_len);
    front.swap_with_slice(back);
}

fn reverse_runs(bytes: &mut [u8], run_len: usize) {
    bytes.reverse();
    bytes.chunks_exact_mut(run_len).for_each(<[u8]>::reverse);
}

/// A small cube in which Bevy finds `radiance` of each direction.
pub(crate) fn painted(side: u32, radiance: impl Fn(Vec3) -> [f32; 3]) -> Image {
    let along = |index: u32| (2 * index + 1) as f32 / side as f32 - 1.0;
    let mut data = Vec::new();
    for face in 0..6 {
        for (s, t) in (0..side * side).map(|at| (along(at % side), along(at / side))) {
            let faces = [
                [1.0, -t, -s],
                [-1.0, -t, s],
                [s, 1.0, t],
                [s, -1.0, -t],
                [s, -t, 1.0],
                [-s, -t, -1.0],
            ];
            let direction = (Vec3::from(faces[face]) * vec3(1.0, 1.0, -1.0)).normalize();
            data.extend_from_slice(bytemuck::bytes_of(&Rgb9e5::new(radiance(direction))));
        }
    }
    let size = Extent3d { width: side, height: side, depth_or_array_layers: 6 };
    let (format, usage) = (TextureFormat::Rgb9e5Ufloat, RenderAssetUsages::RENDER_WORLD);
    let mut image = Image::new(size, TextureDimension::D2, data, format, usage);
    image.texture_view_descriptor =
        Some(TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..default() });
    image.sampler = bevy::image::ImageSampler::linear();
    image
}
