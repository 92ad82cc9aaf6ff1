//! Each vertex attribute in the form that the settings ask for.

use crate::{
    document::{Column, Target::Vertices},
    settings::Settings,
};

const UV_SETS: [&str; 3] = ["TEXCOORD_0", "TEXCOORD_1", "TEXCOORD_2"];

/// Floats, or whole steps of a grid.
pub(super) fn positions(positions: &[[f32; 3]], are_steps: bool) -> Column {
    let items = positions.iter().copied();
    if !are_steps {
        return Column::new("POSITION", Vertices, items);
    }
    let items = items.map(|[x, y, z]| [x as u16, y as u16, z as u16, 0]);
    Column::new("POSITION", Vertices, items).padded()
}

pub(super) fn normals(normals: &[[f32; 3]], settings: &Settings) -> Column {
    if !settings.quantizes {
        return Column::new("NORMAL", Vertices, normals.iter().copied());
    }
    let padded: Vec<_> = normals.iter().map(|&[x, y, z]| [x, y, z, 0.0]).collect();
    directions("NORMAL", &padded, settings).padded()
}

pub(super) fn tangents(tangents: &[[f32; 4]], settings: &Settings) -> Column {
    if !settings.quantizes {
        return Column::new("TANGENT", Vertices, tangents.iter().copied());
    }
    directions("TANGENT", tangents, settings)
}

fn directions(content: &'static str, vectors: &[[f32; 4]], settings: &Settings) -> Column {
    if settings.compresses {
        let items = meshopt::encode_filter_oct::<i8>(vectors, 8);
        return Column::new(content, Vertices, items).normalized().filtered("OCTAHEDRAL");
    }
    let items = vectors.iter().map(|vector| vector.map(|value| (value * 127.0).round() as i8));
    Column::new(content, Vertices, items).normalized()
}

/// No form needs a texture transform to be read, so a game can put any material on the mesh.
pub(super) fn uvs(set: usize, uvs: &[[f32; 2]], tiling_bits: u32, settings: &Settings) -> Column {
    let (content, items) = (UV_SETS[set], uvs.iter().copied());
    if settings.quantizes && settings.compresses {
        let step = libm::scalbnf(1.0, -((settings.uv_bits + tiling_bits) as i32));
        return Column::exponential(content, Vertices, items, step);
    }
    let fits = || tiling_bits <= 4 && uvs.as_flattened().iter().all(|uv| (0.0..=1.0).contains(uv));
    if settings.quantizes && fits() {
        let items = items.map(|uv| uv.map(|value| (value * 65535.0).round() as u16));
        return Column::new(content, Vertices, items).normalized();
    }
    Column::new(content, Vertices, items)
}

/// These keep their 16 bits under any settings, or they would stray into other charts.
pub(super) fn lightmap_uvs(set: usize, uvs: Vec<[u16; 2]>) -> Column {
    Column::new(UV_SETS[set], Vertices, uvs).normalized()
}

pub(super) fn colors(colors: &[[u16; 4]], settings: &Settings) -> Column {
    let items = colors.iter().copied();
    if !settings.quantizes {
        Column::new("COLOR_0", Vertices, items.map(shares))
    } else if settings.compresses {
        Column::new("COLOR_0", Vertices, items.map(|color| color.map(narrow))).normalized()
    } else {
        Column::new("COLOR_0", Vertices, items).normalized()
    }
}

/// The joints and the weights.
pub(super) fn influences(mut influences: Vec<[[u16; 4]; 2]>, settings: &Settings) -> [Column; 2] {
    let weights = if settings.quantizes {
        let narrowed = influences.iter_mut().map(|[joints, weights]| {
            // Weights must still sum to one, and glTF wants joint 0 where one has become zero.
            let mut narrowed = weights.map(narrow);
            let largest = (0..4).max_by_key(|&slot| weights[slot]).unwrap_or(0);
            narrowed[largest] = 0;
            narrowed[largest] = narrowed.into_iter().fold(255, u8::saturating_sub);
            *joints = std::array::from_fn(|slot| if narrowed[slot] > 0 { joints[slot] } else { 0 });
            narrowed
        });
        Column::new("WEIGHTS_0", Vertices, narrowed).normalized()
    } else {
        Column::new("WEIGHTS_0", Vertices, influences.iter().map(|&[_, weights]| shares(weights)))
    };
    let joints = influences.iter().map(|&[joints, _]| joints);
    let joints = if joints.clone().flatten().all(|joint| joint < 256) {
        Column::new("JOINTS_0", Vertices, joints.map(|joints| joints.map(|joint| joint as u8)))
    } else {
        Column::new("JOINTS_0", Vertices, joints)
    };
    [joints, weights]
}

fn shares(values: [u16; 4]) -> [f32; 4] {
    values.map(|value| f32::from(value) / 65535.0)
}

/// From 65,535ths to 255ths.
fn narrow(value: u16) -> u8 {
    ((u32::from(value) + 128) / 257) as u8
}
