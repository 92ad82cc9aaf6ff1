//! Reads voxels, casts rays and finds light, from the full-detail chunks that are resident and
//! the edits over them.

use glam::{DVec3, IVec3, Vec3};
use lodestone_formats::{
    chunk::{CHUNK_SIZE, Chunk, voxel_index},
    edits::ChunkEdit,
    world::{ChunkKey, MaterialId},
};
use lodestone_voxel::{Ambient, Bounds, ambient_at};

use super::{VoxelWorld, edit::builds_a_chunk};
pub use crate::error::NotLoaded;

/// A voxel that is not air. Glass counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Voxel {
    /// It spans `cell..cell + 1`, times the world's voxel size.
    pub cell: IVec3,
    /// What it is made of.
    pub material: MaterialId,
}

/// Where a ray meets the world.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayHit {
    /// What was hit.
    pub voxel: Voxel,
    /// Points out of the face that was hit. Zero if the ray began inside the voxel.
    pub normal: IVec3,
    /// Metres along the ray.
    pub distance: f32,
    /// The point that was hit, in metres.
    pub position: Vec3,
}

impl VoxelWorld {
    /// The material of a cell. Outside the world is air.
    pub fn voxel(&self, cell: IVec3) -> Result<MaterialId, NotLoaded> {
        self.world().ok_or(NotLoaded)?;
        let (key, local) = ChunkKey::containing(cell.to_array());
        self.voxels_of(key).get(local)
    }

    /// The first voxel within `max_distance` metres of `origin` along `direction`.
    ///
    /// The ray passes from cell to cell through faces, so it cannot slip through a diagonal wall.
    pub fn cast_ray(
        &self,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
    ) -> Result<Option<RayHit>, NotLoaded> {
        let world = self.world().ok_or(NotLoaded)?;
        let size = f64::from(world.descriptor().voxel_size);
        let Some(direction) = direction.as_dvec3().try_normalize() else {
            return Ok(None);
        };
        let Some(mut walk) = RayWalk::start(origin.as_dvec3() / size, direction, self.extent())
        else {
            return Ok(None);
        };
        let mut current = None;
        while walk.distance * size <= f64::from(max_distance) && walk.is_inside() {
            let (key, local) = ChunkKey::containing(walk.cell.to_array());
            let chunk = match current {
                Some((known, chunk)) if known == key => chunk,
                _ => current.insert((key, self.voxels_of(key))).1,
            };
            let material = chunk.get(local)?;
            if material != MaterialId::AIR {
                let (cell, distance) = (walk.cell, walk.distance * size);
                return Ok(Some(RayHit {
                    voxel: Voxel { cell, material },
                    normal: walk.normal,
                    distance: distance as f32,
                    position: (origin.as_dvec3() + direction * distance).as_vec3(),
                }));
            }
            walk.step();
        }
        Ok(None)
    }

    /// The voxels that overlap a box given in metres. One that only touches it does not count.
    pub fn voxels_in(
        &self,
        min: Vec3,
        max: Vec3,
    ) -> Result<impl Iterator<Item = Voxel>, NotLoaded> {
        let world = self.world().ok_or(NotLoaded)?;
        let descriptor = world.descriptor();
        let cells = self.extent().intersect(Bounds::new(
            (min / descriptor.voxel_size).floor().as_ivec3().to_array(),
            (max / descriptor.voxel_size).ceil().as_ivec3().to_array(),
        ));
        let blocks = cells.blocks(CHUNK_SIZE as i32);
        // Keys sort by level and then by x, so one run of the list holds every candidate.
        let [first, end] = [blocks.min, blocks.max]
            .map(|corner| descriptor.chunks.partition_point(|c| c.key < ChunkKey::fine(corner)));
        let cooked = descriptor.chunks[first..end].iter();
        let edited = self.edits().chunks_along_x(blocks.min[0]..blocks.max[0]);
        let mut positions: Vec<_> = cooked
            .map(|entry| entry.key.position)
            .chain(edited.map(|(position, _)| position))
            .filter(|&position| blocks.contains(position))
            .collect();
        positions.sort_unstable();
        positions.dedup();

        let mut parts = Vec::new();
        for position in positions {
            let chunk = self.voxels_of(ChunkKey::fine(position));
            let cells = cells.intersect(Bounds::of_cell(position).scale(CHUNK_SIZE as i32));
            let get = move |cell| chunk.get(ChunkKey::containing(cell).1);
            if chunk.cooked.is_err() {
                cells.cells().try_for_each(|cell| get(cell).map(drop))?;
            }
            parts.push(cells.cells().map(move |cell| Voxel {
                cell: IVec3::from_array(cell),
                material: get(cell).unwrap_or_default(),
            }));
        }
        let voxels = parts.into_iter().flatten();
        Ok(voxels.filter(|voxel| voxel.material != MaterialId::AIR))
    }

    /// As much of `motion` as a box can make without entering a voxel, in metres.
    ///
    /// The box moves along Y, then X, then Z, so it slides along floors and walls and passes through
    /// none, however fast it goes. Voxels that it already overlaps do not hold it.
    pub fn slide_box(&self, min: Vec3, max: Vec3, motion: Vec3) -> Result<Vec3, NotLoaded> {
        let size = self.world().ok_or(NotLoaded)?.descriptor().voxel_size;
        // A box that has come to rest on a face may lie a rounding error inside it.
        let rounding = min.abs().max(max.abs()).max_element() * 4.0 * f32::EPSILON;
        let slack = rounding.max(size / 1024.0);
        let mut made = Vec3::ZERO;
        for axis in [1, 0, 2] {
            let wanted = motion[axis];
            if wanted == 0.0 || wanted.is_nan() {
                continue;
            }
            let (mut low, mut high) = (min + made + slack, max + made - slack);
            let front = if wanted > 0.0 { max[axis] } else { min[axis] };
            (low[axis], high[axis]) = (front.min(front + wanted), front.max(front + wanted));
            let gap = |voxel: Voxel| {
                let face = voxel.cell[axis] + i32::from(wanted < 0.0);
                (face as f32 * size - front) * wanted.signum()
            };
            let ahead = self.voxels_in(low, high)?.map(gap);
            let free = ahead.filter(|&gap| gap >= -slack).fold(wanted.abs(), f32::min);
            made[axis] = free.max(0.0).copysign(wanted);
        }
        Ok(made)
    }

    /// The light on an object at `position`, in metres, with the gains applied. It does not come
    /// through walls. `None` while that place is not loaded at full detail.
    ///
    /// This blends many probes, so keep the result until the object moves or
    /// [`revision`](Self::revision) changes.
    pub fn ambient(&self, position: Vec3) -> Option<Ambient> {
        let world = self.world()?;
        let chunk = |key| Some(self.resident_at(self.tree.find(key)?)?.chunk());
        // Where nothing was cooked there is open sky, unless the game has built something.
        let cell = (position / world.descriptor().voxel_size).floor().as_ivec3();
        let (home, _) = ChunkKey::containing(cell.into());
        let edit = self.edits().chunk(home.position);
        if chunk(home).is_none() && edit.is_some_and(|edit| builds_a_chunk(edit)) {
            return None;
        }
        ambient_at(world.descriptor(), self.gains(), position.to_array(), chunk)
    }

    fn voxels_of(&self, key: ChunkKey) -> Voxels<'_> {
        let has_voxels = |&node: &usize| self.tree.nodes[node].cooked.is_some_and(|c| c.voxels > 0);
        let cooked = |node| self.resident_at(node)?.cooked.as_deref();
        let node = self.tree.find(key).filter(has_voxels);
        Voxels {
            cooked: node.map(|node| cooked(node).ok_or(NotLoaded)).transpose(),
            edit: self.edits().chunk(key.position).map(|edit| &**edit),
        }
    }
}

/// One chunk's voxels as they are now, which may be newer than what is drawn.
#[derive(Clone, Copy)]
struct Voxels<'a> {
    /// `None` where only air was cooked.
    cooked: Result<Option<&'a Chunk>, NotLoaded>,
    edit: Option<&'a ChunkEdit>,
}

impl Voxels<'_> {
    fn get(&self, cell: [u32; 3]) -> Result<MaterialId, NotLoaded> {
        match self.edit.and_then(|edit| edit.get(voxel_index(cell))) {
            Some(material) => Ok(material),
            None => Ok(self.cooked?.map_or(MaterialId::AIR, |chunk| chunk.voxel(cell))),
        }
    }
}

/// The cells along a ray, after Amanatides and Woo, "A Fast Voxel Traversal Algorithm". In voxels.
struct RayWalk {
    origin: DVec3,
    direction: DVec3,
    bounds: Bounds,
    cell: IVec3,
    /// Where the ray entered `cell`, and through which face.
    distance: f64,
    normal: IVec3,
}

impl RayWalk {
    /// The first cell of `bounds` on the ray, if there is one.
    fn start(origin: DVec3, direction: DVec3, bounds: Bounds) -> Option<Self> {
        if bounds.is_empty() || !origin.is_finite() {
            return None;
        }
        let (mut enter, mut leave, mut normal) = (0.0, f64::INFINITY, IVec3::ZERO);
        for axis in 0..3 {
            let [low, high] = [bounds.min, bounds.max].map(|c| f64::from(c[axis]) - origin[axis]);
            if direction[axis] == 0.0 {
                if low > 0.0 || high <= 0.0 {
                    return None;
                }
                continue;
            }
            let [a, b] = [low, high].map(|offset| offset / direction[axis]);
            if a.min(b) >= enter {
                enter = a.min(b);
                normal = IVec3::AXES[axis] * -direction[axis].signum() as i32;
            }
            leave = leave.min(a.max(b));
        }
        let cell = (origin + direction * enter).floor().as_ivec3();
        (enter < leave).then(|| Self {
            origin,
            direction,
            bounds,
            cell: cell.clamp(bounds.min.into(), IVec3::from_array(bounds.max) - 1),
            distance: enter,
            normal,
        })
    }

    fn is_inside(&self) -> bool {
        self.bounds.contains(self.cell.to_array())
    }

    fn step(&mut self) {
        let exits = DVec3::from_array([0, 1, 2].map(|axis| {
            let wall = self.cell[axis] + i32::from(self.direction[axis] > 0.0);
            if self.direction[axis] == 0.0 {
                f64::INFINITY
            } else {
                (f64::from(wall) - self.origin[axis]) / self.direction[axis]
            }
        }));
        let axis = exits.min_position();
        self.normal = IVec3::AXES[axis] * -self.direction[axis].signum() as i32;
        self.cell -= self.normal;
        self.distance = exits[axis];
    }
}
