//! Cubes as Bevy's skies. Bevy negates Z before it samples one, and Lodestone does not.

use bevy::{
    prelude::*,
    render::render_resource::{
        TextureDataOrder, TextureDimension, TextureViewDescriptor, TextureViewDimension,
    },
};

use super::numbers::of_light;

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
    painted_mips(side, 1, |_, direction| radiance(direction))
}

/// The same with mips, where `radiance` takes the mip too.
pub(crate) fn painted_mips(
    side: u32,
    mips: u32,
    radiance: impl Fn(u32, Vec3) -> [f32; 3],
) -> Image {
    let mut texels = Vec::new();
    for (mip, face) in (0..mips).flat_map(|mip| (0..6).map(move |face| (mip, face))) {
        let side = side >> mip;
        let along = |index: u32| (2 * index + 1) as f32 / side as f32 - 1.0;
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
            texels.push(radiance(mip, direction).into());
        }
    }
    let mut image = of_light([side, side, 6], TextureDimension::D2, texels);
    (image.texture_descriptor.mip_level_count, image.data_order) =
        (mips, TextureDataOrder::MipMajor);
    image.texture_view_descriptor =
        Some(TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..default() });
    image
}
