//! The finish pass: smooths the indirect light, adds the direct light and writes the chunk.
//!
//! Only indirect light is smoothed, so that shadows stay sharp. A chunk also stores the light of
//! its border: the faces of its neighbours that touch its own. It smooths those itself, in a window
//! so wide that they come out exactly as they do in the chunks that own them. So chunks meet
//! without a seam, and none waits for another.

use lodestone_formats::{
    chunk::{CHUNK_SIZE, Face, Facing, NewChunk, Probe, Quad, Rgb9e5},
    world::LightGroup,
};
use lodestone_light::{
    GroupLight,
    rgb::{self, Rgb},
    smooth::{self, Links},
    three,
};

use super::bounce::ReceivedLight;
use crate::{
    Bounds,
    bake::scene::{block::Block, surface::Surface},
};

const CHUNK: Bounds = Bounds::new([0; 3], [CHUNK_SIZE as i32; 3]);
const NONE: u32 = u32::MAX;

/// The chunk that is being finished, or one of the 26 around it.
pub(crate) struct Neighbour {
    /// Its origin, counted from that of the chunk.
    pub(crate) offset: [i32; 3],
    pub(crate) surface: Surface,
    pub(crate) light: ReceivedLight,
}

/// A face in the window.
struct WindowFace {
    cell: [i32; 3],
    facing: Facing,
    neighbour: usize,
    face: usize,
}

/// The chunk's blob. `neighbours` includes the chunk itself.
pub(crate) fn finish(block: &Block, neighbours: &[Neighbour], passes: u32) -> Vec<u8> {
    let own = neighbours.iter().find(|neighbour| neighbour.offset == [0; 3]);
    let own = own.expect("a chunk is near itself");
    let mut chunk = NewChunk {
        opaque: own.surface.opaque_quads().to_vec(),
        glass: own.surface.glass_quads().to_vec(),
        ..NewChunk::default()
    };
    add_probes(&mut chunk, own);
    if !chunk.opaque.is_empty() {
        add_faces(&mut chunk, neighbours, passes);
    }
    chunk.to_blob_with_voxels_of(&block.chunk).expect("a chunk is far below 4 GiB")
}

/// Gives each of the chunk's probes its ambient cube. Probes are not smoothed.
fn add_probes(chunk: &mut NewChunk, own: &Neighbour) {
    let (first, probes) = (own.surface.faces().len(), own.surface.probes());
    let shares = (0..).map(|probe| own.light.sun().get(first + 6 * probe));
    let lit = probes
        .iter()
        .zip(shares)
        .map(|(&probe, sun)| Probe { sun: sun.copied().unwrap_or_default(), ..probe });
    chunk.probes = lit.collect();
    let mut light = GroupLight::new(6 * probes.len());
    for group in LightGroup::all() {
        for stored in [own.light.indirect(group), own.light.direct(group)] {
            light.add(group, stored.get(first..).unwrap_or_default(), rgb::WHITE);
        }
    }
    for (group, sides) in light.encode().iter() {
        chunk.cubes.get_mut(group).extend(sides.as_chunks().0);
    }
}

/// Gives the chunk's faces and its border their smoothed light.
fn add_faces(chunk: &mut NewChunk, neighbours: &[Neighbour], passes: u32) {
    // Own faces come first in a chunk's arrays, and the border last.
    let mut stored = find_faces(neighbours, chunk.opaque.iter().flat_map(|quad| quad.faces()));
    let border = find_faces(neighbours, beyond_edges(&chunk.opaque).into_iter());
    chunk.border = border.iter().map(|face| Face::new(face.cell, face.facing)).collect();
    stored.extend(border);

    let groups = LightGroup::all().map(|group| {
        let indirect: Vec<_> = neighbours.iter().map(|near| near.light.indirect(group)).collect();
        let direct: Vec<_> = neighbours.iter().map(|near| near.light.direct(group)).collect();
        (group, indirect, direct)
    });
    let is_lit = |arrays: &[&[Rgb9e5]]| arrays.iter().any(|array| !array.is_empty());
    let groups: Vec<_> = groups.filter(|(_, a, b)| is_lit(a) || is_lit(b)).collect();
    let read = |arrays: &[&[Rgb9e5]], face: &WindowFace| {
        arrays[face.neighbour].get(face.face).map_or(rgb::BLACK, |value| value.rgb())
    };
    let unsmoothed = |indirect| Vec::from_iter(stored.iter().map(|face| read(indirect, face)));
    let mut light: Vec<Vec<Rgb>> = groups.iter().map(|(_, own, _)| unsmoothed(own)).collect();
    if passes > 0 {
        // Faces are only smoothed with others that face the same way. Smooth each group over the
        // whole window, and keep the faces that the chunk stores.
        let mut window = SmoothingWindow::new(neighbours, passes);
        for facing in Facing::ALL {
            let nodes = window.select(facing);
            let links = window.links(&nodes, facing);
            let kept = stored.iter().enumerate().filter(|(_, face)| face.facing == facing);
            let kept: Vec<_> = kept.map(|(nth, face)| (nth, window.node_at(face.cell))).collect();
            for ((_, indirect, _), light) in groups.iter().zip(&mut light) {
                let values = nodes.iter().map(|node| read(indirect, node));
                let values = values.map(|[r, g, b]| [r, g, b, 0.0]).collect();
                let values = smooth::blur(values, &links, passes);
                for &(nth, node) in &kept {
                    light[nth] = three(|channel| values[node as usize][channel]);
                }
            }
            window.deselect(&nodes);
        }
    }
    for ((group, _, direct), light) in groups.iter().zip(light) {
        let sums = stored.iter().zip(light).map(|(face, indirect)| {
            let direct = read(direct, face);
            Rgb9e5::new(three(|channel| direct[channel] + indirect[channel]))
        });
        *chunk.light.get_mut(*group) = sums.collect();
    }

    // The sun's share is direct light, so it is copied as it is.
    let shares: Vec<_> = neighbours.iter().map(|neighbour| neighbour.light.sun()).collect();
    let share = |face: &WindowFace| shares[face.neighbour].get(face.face).copied();
    chunk.sun = stored.iter().map(|face| share(face).unwrap_or_default()).collect();
}

/// The faces that exist at `places`, in that order.
fn find_faces(neighbours: &[Neighbour], places: impl Iterator<Item = Face>) -> Vec<WindowFace> {
    let faces: Vec<_> = neighbours.iter().map(|near| near.surface.faces()).collect();
    let (mut neighbour, mut next) = (0, 0);
    let found = places.filter_map(|place| {
        // A place is mostly the next face of the same chunk, which spares both searches.
        let (cell, facing) = (place.cell(), place.facing());
        let offset = three(|axis| cell[axis] & !31);
        if neighbours[neighbour].offset != offset {
            neighbour = neighbours.iter().position(|near| near.offset == offset)?;
        }
        let wanted = Face::new(three(|axis| cell[axis] & 31), facing);
        if faces[neighbour].get(next) != Some(&wanted) {
            next = faces[neighbour].binary_search(&wanted).ok()?;
        }
        next += 1;
        Some(WindowFace { cell, facing, neighbour, face: next - 1 })
    });
    found.collect()
}

/// The places outside a chunk where a face would share a corner with one of its `quads`, sorted.
pub(crate) fn beyond_edges(quads: &[Quad]) -> Vec<Face> {
    let mut places = Vec::new();
    for quad in quads {
        let [n, u, v] = quad.facing().axes();
        let (cell, [width, height]) = (quad.cell().map(|c| c as i32), quad.size());
        let mut around = Bounds::of_cell(cell).grow(1);
        (around.min[n], around.max[n]) = (cell[n], cell[n] + 1);
        around.max[u] += width as i32 - 1;
        around.max[v] += height as i32 - 1;
        if CHUNK.union(around) != CHUNK {
            let outside = around.cells().filter(|&cell| !CHUNK.contains(cell));
            places.extend(outside.map(|cell| Face::new(cell, quad.facing())));
        }
    }
    places.sort_unstable();
    places.dedup();
    places
}

/// The cells in and around the chunk, with the faces of one facing selected at a time.
struct SmoothingWindow<'a> {
    neighbours: &'a [Neighbour],
    passes: i32,
    bounds: Bounds,
    /// Whether each cell has a face. An opaque cell beside an open one always has, and no other
    /// cell is asked about.
    opaque: Vec<bool>,
    /// For each cell, the number of its face among the selected ones, or [`NONE`].
    nodes: Vec<u32>,
    by_facing: [Vec<WindowFace>; 6],
}

impl<'a> SmoothingWindow<'a> {
    fn new(neighbours: &'a [Neighbour], passes: u32) -> Self {
        let passes = passes as i32;
        let bounds = CHUNK.grow(2 * passes + 3);
        let mut window = Self {
            neighbours,
            passes,
            bounds,
            opaque: vec![false; bounds.volume() as usize],
            nodes: vec![NONE; bounds.volume() as usize],
            by_facing: Default::default(),
        };
        window.collect_faces();
        window
    }

    fn collect_faces(&mut self) {
        // A pass spreads light one cell along `u` and `v`, and up to two along the normal.
        let reaches = Facing::ALL.map(|facing| {
            let (mut reach, n) = (CHUNK.grow(self.passes + 1), facing.axes()[0]);
            (reach.min[n], reach.max[n]) = (-2 * self.passes, CHUNK.max[n] + 2 * self.passes);
            reach
        });
        for (neighbour, Neighbour { offset, surface, .. }) in self.neighbours.iter().enumerate() {
            for (face, stored) in surface.faces().iter().enumerate() {
                let (cell, facing) = (stored.cell(), stored.facing());
                let cell = three(|axis| offset[axis] + cell[axis]);
                let Some(index) = self.bounds.index_of(cell) else {
                    continue;
                };
                self.opaque[index] = true;
                if reaches[facing as usize].contains(cell) {
                    self.by_facing[facing as usize].push(WindowFace {
                        cell,
                        facing,
                        neighbour,
                        face,
                    });
                }
            }
        }
    }

    fn index(&self, cell: [i32; 3]) -> usize {
        self.bounds.index_of(cell).expect("nodes are in the window")
    }

    /// Makes the faces of one facing the ones that cells refer to, and returns them.
    fn select(&mut self, facing: Facing) -> Vec<WindowFace> {
        let nodes = std::mem::take(&mut self.by_facing[facing as usize]);
        for (number, node) in nodes.iter().enumerate() {
            let index = self.index(node.cell);
            self.nodes[index] = number as u32;
        }
        nodes
    }

    fn deselect(&mut self, nodes: &[WindowFace]) {
        for node in nodes {
            let index = self.index(node.cell);
            self.nodes[index] = NONE;
        }
    }

    fn node_at(&self, cell: [i32; 3]) -> u32 {
        self.nodes[self.index(cell)]
    }

    fn links(&self, nodes: &[WindowFace], facing: Facing) -> Links {
        let side = self.bounds.size()[0] as isize;
        let [n, u, v] = facing.axes().map(|axis| side.pow(axis as u32));
        let up = if facing.is_positive() { n } else { -n };
        let link = |own: u32, at: usize, along: isize| {
            let cell = |aside: i32, height: i32| {
                at.wrapping_add_signed(aside as isize * along + height as isize * up)
            };
            let face_at = |height| Some(self.nodes[cell(1, height)]).filter(|&node| node != NONE);
            smooth::neighbour(|aside, height| self.opaque[cell(aside, height)], face_at)
                .unwrap_or(own)
        };
        [u, v].map(|along| {
            let places = (0..).zip(nodes.iter().map(|node| self.index(node.cell)));
            places.map(|(own, at)| [link(own, at, -along), link(own, at, along)]).collect()
        })
    }
}
