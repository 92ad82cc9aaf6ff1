//! Triangles and their attributes as floats: what readers produce and mesh jobs take.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use glam::{Mat3, Mat4, Vec3};
use lodestone_engine::Result;
use serde::{Serialize, Serializer};

use super::errors::{check_indices, check_numbers, check_size};

/// Vertex attributes. Each list is empty, or as long as `positions`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vertices {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub tangents: Vec<[f32; 4]>,
    pub uvs: Vec<Vec<[f32; 2]>>,
    pub colors: Vec<[f32; 4]>,
    pub influences: Vec<Influences>,
    /// For each vertex, its row of [`Primitive::morphs`].
    pub morph_rows: Vec<u32>,
}

/// Triangles that take one material.
#[derive(Clone, Debug, Default)]
pub(crate) struct Primitive {
    pub indices: Vec<u32>,
    pub vertices: Vertices,
    /// Rows of the offsets that morph targets give one vertex. Most targets move few vertices, and
    /// rows let a vertex be copied or compared by one number.
    pub morphs: Vec<Vec<Delta>>,
    /// Whether targets that bring no normals should get them from their shape.
    pub derive_morph_normals: bool,
}

/// What one morph target adds to one vertex.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Delta {
    pub target: u32,
    pub position: [f32; 3],
    pub normal: [f32; 3],
}

/// The joints that move a vertex, heaviest first. Unused places are zero.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Influences {
    pub joints: [u16; 4],
    /// They sum to 65,535.
    pub weights: [u16; 4],
}

impl Influences {
    /// Wholly bound to `joint`.
    pub fn rigid(joint: u16) -> Self {
        Self { joints: [joint, 0, 0, 0], weights: [u16::MAX, 0, 0, 0] }
    }

    /// The four heaviest of `all`, and the share of the weight that was dropped; `None` if no joint
    /// has any weight.
    pub fn heaviest(all: &mut Vec<(u16, f32)>) -> Option<(Self, f32)> {
        all.retain(|&(_, weight)| weight > 0.0);
        all.sort_by_key(|&(joint, _)| joint);
        all.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += next.1;
            }
            same
        });
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let sum = |pairs: &[(u16, f32)]| pairs.iter().map(|pair| f64::from(pair.1)).sum::<f64>();
        let kept = &all[..all.len().min(4)];
        let total = sum(kept);
        let mut influences = Self::rigid(kept.first()?.0);
        for (place, &(joint, weight)) in kept.iter().enumerate().skip(1) {
            let weight = (f64::from(weight) / total * 65535.0).round() as u16;
            if weight > 0 {
                influences.joints[place] = joint;
                influences.weights[place] = weight;
                influences.weights[0] -= weight;
            }
        }
        Some((influences, (1.0 - total / sum(all)) as f32))
    }

    /// The joints that have weight, each with its share.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, f32)> {
        let pairs = self.joints.into_iter().zip(self.weights);
        pairs
            .filter(|&(_, weight)| weight > 0)
            .map(|(joint, weight)| (usize::from(joint), f32::from(weight) / 65535.0))
    }
}

/// Runs `$body` with `$list` bound to each attribute's list in turn.
macro_rules! each_list {
    ($vertices:expr, $list:ident => $body:expr) => {{
        each_list!(@ $vertices, $list, $body, positions normals tangents colors influences morph_rows);
        for $list in &mut $vertices.uvs {
            $body;
        }
    }};
    (@ $vertices:expr, $list:ident, $body:expr, $($field:ident)*) => {$({
        let $list = &mut $vertices.$field;
        $body;
    })*};
}

impl Vertices {
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// The vertices at `order`.
    pub fn gather(&self, order: &[u32]) -> Self {
        Self {
            positions: gather(&self.positions, order),
            normals: gather(&self.normals, order),
            tangents: gather(&self.tangents, order),
            uvs: self.uvs.iter().map(|set| gather(set, order)).collect(),
            colors: gather(&self.colors, order),
            influences: gather(&self.influences, order),
            morph_rows: gather(&self.morph_rows, order),
        }
    }

    /// The same, freeing each list before the next is copied.
    pub fn reorder(mut self, order: &[u32]) -> Self {
        each_list!(self, list => *list = gather(list, order));
        self
    }

    /// Appends a copy of `vertex` and returns its index.
    pub fn duplicate(&mut self, vertex: u32) -> u32 {
        each_list!(self, list => list.extend(list.get(vertex as usize).copied()));
        self.len() as u32 - 1
    }

    /// Appends `other`. An attribute that only one side has is neutral on the other.
    fn append(&mut self, other: Self) {
        let lens = (self.len(), other.len());
        fn join<T: Clone>(list: &mut Vec<T>, more: Vec<T>, lens: (usize, usize), neutral: T) {
            if lens.0 == 0 {
                *list = more;
            } else if !list.is_empty() || !more.is_empty() {
                list.resize(lens.0, neutral.clone());
                list.extend(more);
                list.resize(lens.0 + lens.1, neutral);
            }
        }
        join(&mut self.positions, other.positions, lens, [0.0; 3]);
        join(&mut self.normals, other.normals, lens, [0.0; 3]);
        join(&mut self.tangents, other.tangents, lens, [0.0; 4]);
        join(&mut self.colors, other.colors, lens, [1.0; 4]);
        let rigid = Influences::rigid(0);
        join(&mut self.influences, other.influences, lens, rigid);
        join(&mut self.morph_rows, other.morph_rows, lens, NO_ROW);
        let sets = self.uvs.len().max(other.uvs.len());
        self.uvs.resize(sets, Vec::new());
        let mut more = other.uvs.into_iter();
        for set in &mut self.uvs {
            join(set, more.next().unwrap_or_default(), lens, [0.0; 2]);
        }
    }

    /// Each attribute that is present, as bytes.
    pub fn lists(&self) -> Vec<(&'static str, &[u8])> {
        let mut lists = vec![
            ("position", bytemuck::cast_slice(&self.positions)),
            ("normal", bytemuck::cast_slice(&self.normals)),
            ("tangent", bytemuck::cast_slice(&self.tangents)),
            ("colour", bytemuck::cast_slice(&self.colors)),
            ("influence", bytemuck::cast_slice(&self.influences)),
            ("morph", bytemuck::cast_slice(&self.morph_rows)),
        ];
        lists.extend(self.uvs.iter().map(|set| ("UV", bytemuck::cast_slice(set))));
        lists.retain(|(_, bytes): &(_, &[u8])| !bytes.is_empty());
        lists
    }
}

/// The morph row of a vertex that no target moves.
const NO_ROW: u32 = u32::MAX;

impl Primitive {
    /// The offsets that morph targets give `vertex`.
    pub fn deltas(&self, vertex: usize) -> &[Delta] {
        let row = self.vertices.morph_rows.get(vertex);
        row.and_then(|&row| self.morphs.get(row as usize)).map_or(&[], Vec::as_slice)
    }

    /// Refuses what would be unsafe or senseless to optimize. Everything after it, meshoptimizer
    /// included, relies on this and on the [repair](crate::normalize::repair) of the other attributes.
    pub fn check(&self) -> Result<()> {
        let vertices = &self.vertices;
        check_size(vertices.len(), self.indices.len())?;
        check_indices(&self.indices, vertices.len())?;
        check_numbers(vertices.positions.as_flattened(), "a vertex position")?;
        let mut deltas = self.morphs.iter().flatten();
        deltas.try_for_each(|delta| check_numbers(&delta.position, "a morph target's offset"))
    }

    /// Appends the triangles of `other`.
    pub fn append(&mut self, mut other: Self) {
        let (first_vertex, first_row) = (self.vertices.len() as u32, self.morphs.len() as u32);
        if self.indices.is_empty() && first_vertex == 0 {
            *self = other;
            return;
        }
        for row in &mut other.vertices.morph_rows {
            *row = row.saturating_add(first_row);
        }
        let indices = other.indices.iter();
        self.indices.extend(indices.map(|index| index + first_vertex));
        self.vertices.append(other.vertices);
        self.morphs.append(&mut other.morphs);
        self.derive_morph_normals |= other.derive_morph_normals;
    }

    /// Makes vertices with equal offsets share a row, so that they can be welded.
    pub fn share_morph_rows(&mut self) {
        let mut first = HashMap::<&[u32], u32>::new();
        for row in &mut self.vertices.morph_rows {
            if let Some(deltas) = self.morphs.get(*row as usize) {
                *row = *first.entry(bytemuck::cast_slice(deltas)).or_insert(*row);
            }
        }
    }

    /// Moves the geometry. A mirror also reverses the winding, so that it stays right side out.
    pub fn transform(&mut self, matrix: Mat4) {
        let linear = Mat3::from_mat4(matrix);
        let mirror = if linear.determinant() < 0.0 { -1.0 } else { 1.0 };
        // The cofactors turn normals as the inverse transpose does, and exist at zero scale too.
        let [x, y, z] = [linear.x_axis, linear.y_axis, linear.z_axis];
        let cofactors = Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * mirror;
        let size = cofactors.to_cols_array().iter().map(|v| v * v).sum::<f32>();
        let turn = cofactors * (3.0 / size.max(f32::MIN_POSITIVE * 4.0)).sqrt();
        for position in &mut self.vertices.positions {
            *position = matrix.transform_point3((*position).into()).into();
        }
        for normal in &mut self.vertices.normals {
            *normal = (turn * Vec3::from(*normal)).normalize_or_zero().into();
        }
        for tangent in &mut self.vertices.tangents {
            let along = (linear * Vec3::from_slice(tangent)).normalize_or_zero();
            *tangent = along.extend(tangent[3] * mirror).into();
        }
        for delta in self.morphs.iter_mut().flatten() {
            delta.position = (linear * Vec3::from(delta.position)).into();
            delta.normal = (turn * Vec3::from(delta.normal)).into();
        }
        if mirror < 0.0 {
            self.reverse_winding();
        }
    }

    pub fn reverse_winding(&mut self) {
        for triangle in self.indices.as_chunks_mut::<3>().0 {
            triangle.swap(1, 2);
        }
    }

    /// Roughly the bytes that it takes.
    pub fn bytes(&self) -> u64 {
        let vertices: usize = self.vertices.lists().iter().map(|(_, bytes)| bytes.len()).sum();
        let deltas: usize = self.morphs.iter().map(Vec::len).sum();
        (vertices + self.indices.len() * 4 + deltas * size_of::<Delta>()) as u64
    }
}

/// A job's key needs the content only as a hash.
impl Serialize for Primitive {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut hasher = blake3::Hasher::new();
        let mut add = |name: &str, bytes: &[u8]| {
            hasher.update(name.as_bytes());
            hasher.update(&(bytes.len() as u64).to_le_bytes());
            hasher.update(bytes);
        };
        add("indices", bytemuck::cast_slice(&self.indices));
        for (name, bytes) in self.vertices.lists() {
            add(name, bytes);
        }
        for row in &self.morphs {
            add("row", bytemuck::cast_slice(row));
        }
        (hasher.finalize().as_bytes(), self.derive_morph_normals).serialize(serializer)
    }
}

/// The items of `list` at `order`; nothing if the list is empty.
pub(crate) fn gather<T: Copy>(list: &[T], order: &[u32]) -> Vec<T> {
    if list.is_empty() {
        return Vec::new();
    }
    order.iter().map(|&index| list[index as usize]).collect()
}

/// Renumbers `indices` from zero in order of first use, and returns the old number of each new one.
pub(crate) fn compact(indices: &mut [u32], vertex_count: usize) -> Vec<u32> {
    // One more than the new number, so that the table starts as untouched zero pages.
    let mut numbers = vec![0u32; vertex_count];
    let mut order = Vec::new();
    for index in indices {
        let number = &mut numbers[*index as usize];
        if *number == 0 {
            order.push(*index);
            *number = order.len() as u32;
        }
        *index = *number - 1;
    }
    order
}
