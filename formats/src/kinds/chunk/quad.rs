//! Faces and the greedy quads that cover them.

use bytemuck::{Pod, Zeroable};
use rkyv::{Archive, Deserialize, Serialize};

/// What a voxel is made of. A material keeps its id when others are added or removed.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Pod,
    Zeroable,
    Archive,
    Serialize,
    Deserialize,
)]
#[repr(transparent)]
pub struct MaterialId(pub u16);

impl MaterialId {
    /// Empty space.
    pub const AIR: Self = Self(0);
}

/// The direction in which a voxel's face points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Facing {
    PosX,
    NegX,
    PosY,
    NegY,
    PosZ,
    NegZ,
}

impl Facing {
    /// All six, in the order of their numbers.
    pub const ALL: [Self; 6] =
        [Self::PosX, Self::NegX, Self::PosY, Self::NegY, Self::PosZ, Self::NegZ];

    /// The axis of the normal, then the face's `u` and `v` axes. `u × v` is the positive normal.
    #[inline]
    pub const fn axes(self) -> [usize; 3] {
        const AXES: &[[usize; 3]; 3] = &[[0, 1, 2], [1, 2, 0], [2, 0, 1]];
        AXES[self as usize >> 1]
    }

    /// Whether the normal points along its axis.
    #[inline]
    pub const fn is_positive(self) -> bool {
        self as usize & 1 == 0
    }

    /// The outward normal.
    #[inline]
    pub const fn normal(self) -> [i32; 3] {
        let (axis, sign) = (self as usize >> 1, if self.is_positive() { 1 } else { -1 });
        [sign * (axis == 0) as i32, sign * (axis == 1) as i32, sign * (axis == 2) as i32]
    }

    /// Numbers 6 and 7 are refused when a chunk is parsed.
    #[inline]
    fn from_bits(bits: u32) -> Self {
        Self::ALL[(bits as usize & 7).min(5)]
    }
}

/// A rectangle of faces with one material, as the GPU takes it: a `vec2<u32>`.
///
/// ```wgsl
/// let cell = vec3(q.x, q.x >> 5u, q.x >> 10u) & vec3(31u); // the lowest voxel, in the chunk
/// let size = (vec2(q.x >> 15u, q.x >> 20u) & vec2(31u)) + 1u; // along u and v
/// let facing = (q.x >> 25u) & 7u; // +X, -X, +Y, -Y, +Z, -Z
/// let material = q.y & 0xffffu;
/// let first_corner = (q.y >> 16u) | ((q.x >> 28u) << 16u);
/// ```
///
/// With `n = facing >> 1`, `u` is axis `(n + 1) % 3` and `v` is axis `(n + 2) % 3`. The point
/// `(s, t)` of the quad, from `(0, 0)` to `size`, lies at `cell + s·u + t·v`, plus 1 along `n` if
/// `facing` is even. Seen from outside, `(0,0) (1,0) (1,1)` runs counter-clockwise if `facing` is
/// even and clockwise if it is odd.
///
/// An opaque quad owns `(size.x + 1) × (size.y + 1)` [`Corner`](super::Corner)s. That of whole
/// numbers `(s, t)` is `first_corner + t × (size.x + 1) + s`, and light between them is bilinear.
/// A glass quad has no corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Quad([u32; 2]);

impl Quad {
    /// A quad whose lowest voxel is `cell` (each below 32) and whose `size` is from 1 to 32.
    #[inline]
    pub fn new(
        cell: [u32; 3],
        size: [u32; 2],
        facing: Facing,
        material: MaterialId,
        first_corner: u32,
    ) -> Self {
        let place = cell[0] | cell[1] << 5 | cell[2] << 10;
        let shape = (size[0] - 1) << 15 | (size[1] - 1) << 20 | (facing as u32) << 25;
        Self([
            place | shape | (first_corner >> 16) << 28,
            u32::from(material.0) | first_corner << 16,
        ])
    }

    /// The lowest voxel that it covers, in the chunk.
    #[inline]
    pub fn cell(self) -> [u32; 3] {
        [self.0[0] & 31, self.0[0] >> 5 & 31, self.0[0] >> 10 & 31]
    }

    /// Its faces along `u` and `v`.
    #[inline]
    pub fn size(self) -> [u32; 2] {
        [(self.0[0] >> 15 & 31) + 1, (self.0[0] >> 20 & 31) + 1]
    }

    /// The direction in which it points.
    #[inline]
    pub fn facing(self) -> Facing {
        Facing::from_bits(self.0[0] >> 25)
    }

    /// Its voxels' material.
    #[inline]
    pub fn material(self) -> MaterialId {
        MaterialId(self.0[1] as u16)
    }

    /// Where its patch starts in the chunk's corner light.
    #[inline]
    pub fn first_corner(self) -> u32 {
        self.0[1] >> 16 | (self.0[0] >> 28) << 16
    }

    /// How many faces it covers.
    #[inline]
    pub fn face_count(self) -> u32 {
        let [width, height] = self.size();
        width * height
    }

    /// How many corners its patch has, if it is opaque.
    #[inline]
    pub fn corner_count(self) -> u32 {
        let [width, height] = self.size();
        (width + 1) * (height + 1)
    }

    /// Its faces, in the order of their stored light: `u` runs fastest.
    #[inline]
    pub fn faces(self) -> impl Iterator<Item = Face> {
        let [_, u, v] = self.facing().axes();
        let [width, height] = self.size();
        (0..height).flat_map(move |t| {
            (0..width).map(move |s| {
                let mut cell = self.cell().map(|c| c as i32);
                cell[u] += s as i32;
                cell[v] += t as i32;
                Face::new(cell, self.facing())
            })
        })
    }

    pub(super) fn is_valid(self) -> bool {
        let [_, u, v] = self.facing().axes();
        let (cell, [width, height]) = (self.cell(), self.size());
        self.0[0] >> 25 & 7 < 6 && cell[u] + width <= 32 && cell[v] + height <= 32
    }
}

/// One face of one voxel, in a chunk or one step outside it.
///
/// Faces sort by facing, then by layer along the normal, then by `v`, then by `u`. From the lowest,
/// its four bytes are `u`, `v` and the layer, each plus 1, and the facing; see [`Quad`] for the axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Face(u32);

impl Face {
    /// The face of `cell`, whose coordinates are from -1 to 32.
    #[inline]
    pub fn new(cell: [i32; 3], facing: Facing) -> Self {
        let [n, u, v] = facing.axes().map(|axis| (cell[axis] + 1) as u32);
        Self((facing as u32) << 24 | n << 16 | v << 8 | u)
    }

    /// Its voxel, counted from the chunk's lowest corner.
    #[inline]
    pub fn cell(self) -> [i32; 3] {
        let [u, v, n, _] = self.0.to_le_bytes();
        let (n, u, v) = (i32::from(n) - 1, i32::from(u) - 1, i32::from(v) - 1);
        match self.facing() {
            Facing::PosX | Facing::NegX => [n, u, v],
            Facing::PosY | Facing::NegY => [v, n, u],
            Facing::PosZ | Facing::NegZ => [u, v, n],
        }
    }

    /// The direction in which it points.
    #[inline]
    pub fn facing(self) -> Facing {
        Facing::from_bits(self.0 >> 24)
    }

    pub(super) fn is_valid(self) -> bool {
        self.0 >> 24 < 6 && self.cell().iter().all(|&c| c <= 32)
    }
}
