//! The methods by which a game changes a world's voxels, and what they refuse.

use glam::{IVec3, Vec3};
use lodestone_formats::{
    chunk::{CHUNK_SIZE, CHUNK_VOLUME},
    edits::{ChunkEdit, Edits},
    world::{MAX_COORDINATE, MaterialId},
};
use lodestone_voxel::Bounds;

use super::VoxelWorld;
use crate::{Error, voxel::edit::brush};

/// The most chunks that the box around one edit may touch.
const MAX_CHUNKS: u64 = 4096;

/// Why an edit was refused. Nothing was changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EditError {
    /// The world's list of materials has not loaded yet.
    #[error("the world has not loaded; wait for `VoxelWorld::world`, and see `VoxelWorld::errors`")]
    NotLoaded,
    /// The world has no material with this id.
    #[error("the world has no material with id {}; declare it under [materials]", .0.0)]
    UnknownMaterial(MaterialId),
    /// A place is too far from the origin or is not a number, or a radius is negative.
    #[error(
        "an edit must lie within {MAX_COORDINATE} voxels of the origin, with a radius of 0 or more"
    )]
    OutOfRange,
    /// The box around the edit touches this many chunks.
    #[error("the edit spans {0} chunks, and one may span {MAX_CHUNKS}; make it in parts")]
    TooLarge(u64),
    /// An inserted chunk has this many voxels.
    #[error("a chunk has {CHUNK_VOLUME} voxels, not {0}")]
    NotAChunk(usize),
}

impl From<EditError> for Error {
    fn from(error: EditError) -> Self {
        Self::invalid(error.to_string())
    }
}

/// Edits. None waits for a chunk: each works wherever the camera is, and outside the cooked world.
impl VoxelWorld {
    /// Turns to air the voxels whose centres are within `radius` of `centre`, in metres.
    pub fn dig(&mut self, centre: Vec3, radius: f32) -> Result<(), EditError> {
        self.place(centre, radius, MaterialId::AIR)
    }

    /// Sets the voxels whose centres are within `radius` of `centre`, in metres.
    pub fn place(
        &mut self,
        centre: Vec3,
        radius: f32,
        material: MaterialId,
    ) -> Result<(), EditError> {
        let world = self.world().ok_or(EditError::NotLoaded)?;
        let size = f64::from(world.descriptor().voxel_size);
        let ball = brush::Ball::new(centre.as_dvec3() / size, f64::from(radius) / size);
        let ball = ball.ok_or(EditError::OutOfRange)?;
        self.write(ball.bounds(), &[material], |chunk| ball.paint(chunk, material))
    }

    /// Sets one voxel.
    pub fn set_voxel(&mut self, cell: IVec3, material: MaterialId) -> Result<(), EditError> {
        let end = cell.checked_add(IVec3::ONE).ok_or(EditError::OutOfRange)?;
        self.fill(cell, end, material)
    }

    /// Sets the voxels from `min` up to but not including `max`.
    pub fn fill(&mut self, min: IVec3, max: IVec3, material: MaterialId) -> Result<(), EditError> {
        let bounds = Bounds::new(min.into(), max.into());
        self.write(bounds, &[material], |chunk| brush::paint_box(bounds, chunk, material))
    }

    /// Sets all 32³ voxels from `32 × position` on: X runs fastest, then Y, then Z. Use it for
    /// terrain that the game generates, which is then meshed, lit and saved like any edit.
    pub fn insert_chunk(
        &mut self,
        position: IVec3,
        voxels: &[MaterialId],
    ) -> Result<(), EditError> {
        if voxels.len() != CHUNK_VOLUME {
            return Err(EditError::NotAChunk(voxels.len()));
        }
        let edit = brush::whole(voxels);
        let mut materials: Vec<_> = edit.runs().map(|(_, material)| material).collect();
        materials.sort_unstable();
        materials.dedup();
        let position = position.clamp(IVec3::splat(-MAX_COORDINATE), IVec3::splat(MAX_COORDINATE));
        let bounds = Bounds::of_cell(position.into()).scale(CHUNK_SIZE as i32);
        self.write(bounds, &materials, |_| edit.clone())
    }

    /// All that has been written, for a saved game: see [`Edits::to_bytes`].
    pub fn edits(&self) -> &Edits {
        &self.editor.edits
    }

    /// Replaces all edits, even before the world has loaded. Only the chunks whose edits differ
    /// are lit again, so a clone of earlier edits makes an undo.
    ///
    /// The world may have been patched since they were saved. Materials are then found by name, or
    /// failing that by id; [`errors`](Self::errors) names any that is gone. It also says if they
    /// were made in a world of another name, until [`Edits::set_world`] declares that right.
    pub fn set_edits(&mut self, edits: Edits) {
        let Some(world) = self.world().cloned() else {
            self.editor.edits = edits;
            return;
        };
        let old = std::mem::replace(&mut self.editor.edits, edits);
        if self.editor.edits.is_empty() && !old.is_empty() {
            // The cooked light comes back as it was, with no work.
            self.editor.restart(&self.assets, &world, &self.tree)
        } else {
            self.editor.relight_differences(&world, &old)
        }
    }

    /// A box of voxels with only air outside it.
    pub(in crate::voxel) fn extent(&self) -> Bounds {
        self.editor.extent
    }

    pub(in crate::voxel) fn edit_mismatches(&self) -> impl Iterator<Item = Error> {
        let name = self.handle().name();
        let other =
            self.edits().world().filter(|&made_in| self.world().is_some() && made_in != name);
        let other = other.map(|other| {
            format!(
                "its edits were made in `{other}`; load its own, or call `Edits::set_world` if it \
                 was renamed"
            )
        });
        let is_gone =
            |id| self.world().is_some_and(|world| world.descriptor().material(id).is_none());
        let gone = self.edits().materials().filter(move |&(id, _)| is_gone(id));
        let gone = gone.map(|(_, name)| {
            format!(
                "its edits hold `{name}`, which is not one of its materials any more; \
                 declare that again, or those voxels stay black"
            )
        });
        let messages = other.into_iter().chain(gone);
        messages.map(move |message| Error::invalid(message).of_asset(name))
    }

    /// Checks an edit within `bounds`, and makes it. `paint` gives its voxels in each chunk.
    fn write(
        &mut self,
        bounds: Bounds,
        materials: &[MaterialId],
        paint: impl Fn([i32; 3]) -> ChunkEdit,
    ) -> Result<(), EditError> {
        let world = self.world().ok_or(EditError::NotLoaded)?.clone();
        let solids = materials.iter().filter(|&&id| id != MaterialId::AIR);
        let find = |&id| world.descriptor().material(id).ok_or(EditError::UnknownMaterial(id));
        let solids = solids.map(find).collect::<Result<Vec<_>, _>>()?;
        let allowed = Bounds::new([-MAX_COORDINATE; 3], [MAX_COORDINATE; 3]);
        if allowed.union(bounds) != allowed {
            return Err(EditError::OutOfRange);
        }
        let chunks = bounds.blocks(CHUNK_SIZE as i32);
        if chunks.volume() > MAX_CHUNKS {
            return Err(EditError::TooLarge(chunks.volume()));
        }

        self.editor.paint(bounds, &solids, paint);
        if self.edits().world().is_none() && !self.edits().is_empty() {
            let name = self.handle().name().to_owned();
            self.editor.edits.set_world(&name);
        }
        Ok(())
    }
}
