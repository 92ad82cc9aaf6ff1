//! From the light on a chunk's faces to the light at their corners, which is what gets drawn.

use lodestone_formats::chunk::{CHUNK_SIZE, Chunk, Corner, Face, Facing, Quad, Rgb9e5, SunShare};
use lodestone_light::rgb;
use rustc_hash::FxHashMap;

use crate::Gains;

/// A layer's faces and the ring of border faces around them.
const SIDE: usize = CHUNK_SIZE + 2;

/// Irradiance, the sun's share, 1 where there is a face, and padding. Sums of these average.
type Sample = [f32; 8];
const PRESENT: usize = 6;

/// Mixes a chunk's light groups into the corners that its opaque quads point at.
///
/// Call it on a worker when a chunk loads, and again when the gain of a group that the chunk holds
/// changes.
pub fn corner_light(chunk: &Chunk, gains: &Gains) -> Vec<Corner> {
    let groups: Vec<_> = chunk
        .groups()
        .map(|group| (chunk.light(group), gains.get(group)))
        .filter(|(light, _)| !light.is_empty())
        .collect();
    let (sun, border) = (chunk.sun(), chunk.border());
    let sample = |face: usize| -> Sample {
        let mut light = [0.0; 3];
        for &(group, gain) in &groups {
            rgb::add_scaled(&mut light, group[face].rgb(), gain);
        }
        let sun = sun.get(face).map_or([0.0; 3], |share| share.rgb());
        let [[r, g, b], [sun_r, sun_g, sun_b]] = [light, sun];
        [r, g, b, sun_r, sun_g, sun_b, 1.0, 0.0]
    };

    // One layer at a time, lay the faces and the border out in a flat grid, where each corner finds
    // its four faces by index.
    let mut corners = Vec::with_capacity(chunk.corner_count());
    let mut layer = vec![[0.0; 8]; SIDE * SIDE];
    let mut filled = Vec::new();
    let mut next_face = 0;
    let same_layer = |a: &Quad, b: &Quad| layer_of_quad(*a) == layer_of_quad(*b);
    for quads in chunk.opaque_quads().chunk_by(same_layer) {
        let key = layer_of_quad(quads[0]);
        let own = quads.iter().flat_map(|quad| quad.faces()).map(|face| {
            next_face += 1;
            (face, next_face - 1)
        });
        let first = border.partition_point(|&face| layer_of(face) < key);
        let around = border[first..]
            .iter()
            .copied()
            .take_while(|&face| layer_of(face) == key)
            .zip(chunk.face_count() + first..);
        for (face, index) in own.chain(around) {
            let place = place_of(face.cell(), face.facing());
            layer[place] = sample(index);
            filled.push(place);
        }
        for quad in quads {
            push_patch(&mut corners, *quad, &layer);
        }
        for place in filled.drain(..) {
            layer[place] = [0.0; 8];
        }
    }
    corners
}

/// Corners for the quads of `new` that look as `old` does, to fade from. `shown` gives the corners
/// of `old` by number. Faces that only `new` has keep their light from `corners`.
pub fn carried_light(
    old: &Chunk,
    shown: impl Fn(usize) -> Corner,
    new: &Chunk,
    corners: &[Corner],
) -> Vec<Corner> {
    if old.opaque_quads() == new.opaque_quads() {
        return (0..corners.len()).map(shown).collect();
    }
    let by_face: FxHashMap<_, _> = corners_by_face(old).collect();
    let mut carried = corners.to_vec();
    for (face, places) in corners_by_face(new) {
        for (place, &from) in places.into_iter().zip(by_face.get(&face).into_iter().flatten()) {
            carried[place] = shown(from);
        }
    }
    carried
}

/// Each opaque face, with the numbers of its four corners.
fn corners_by_face(chunk: &Chunk) -> impl Iterator<Item = (Face, [usize; 4])> {
    chunk.opaque_quads().iter().flat_map(|quad| {
        let width = quad.size()[0] as usize;
        quad.faces().enumerate().map(move |(nth, face)| {
            let first = quad.first_corner() as usize + nth + nth / width;
            (face, [0, 1, width + 1, width + 2].map(|step| first + step))
        })
    })
}

fn layer_of(face: Face) -> (Facing, i32) {
    (face.facing(), face.cell()[face.facing().axes()[0]])
}

fn layer_of_quad(quad: Quad) -> (Facing, i32) {
    (quad.facing(), quad.cell()[quad.facing().axes()[0]] as i32)
}

fn place_of(cell: [i32; 3], facing: Facing) -> usize {
    let [_, u, v] = facing.axes();
    (cell[v] + 1) as usize * SIDE + (cell[u] + 1) as usize
}

fn push_patch(corners: &mut Vec<Corner>, quad: Quad, layer: &[Sample]) {
    let start = place_of(quad.cell().map(|c| c as i32), quad.facing());
    let [width, height] = quad.size().map(|n| n as usize);
    for t in 0..=height {
        for s in 0..=width {
            // The four faces at this corner. Flipping bit 0 or 1 of an index crosses an edge.
            let last = start + t * SIDE + s;
            let faces = [last - SIDE - 1, last - SIDE, last - 1, last].map(|place| &layer[place]);
            let own = usize::from(s < width) | usize::from(t < height) << 1;
            // A face that touches only at the corner may be on the far side of a diagonal wall.
            let joined = faces[own ^ 1][PRESENT] + faces[own ^ 2][PRESENT] > 0.0;
            let sum: Sample = if joined {
                std::array::from_fn(|i| faces.iter().map(|face| face[i]).sum())
            } else {
                *faces[own]
            };
            let mean = sum.map(|value| value / sum[PRESENT]);
            corners.push(Corner {
                irradiance: Rgb9e5::new([mean[0], mean[1], mean[2]]),
                sun: SunShare::new([mean[3], mean[4], mean[5]]),
            });
        }
    }
}
