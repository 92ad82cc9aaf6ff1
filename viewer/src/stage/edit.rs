//! The console's commands that change a world's voxels.

use std::path::PathBuf;

use lodestone_runtime::{
    glam::Vec3,
    voxel::{Edits, MaterialId, VoxelWorld},
};

use super::edit_history::EditHistory;
use crate::log::{Level, Log};

/// The material that digs, as in a world's source.
pub const AIR: &str = "air";

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Fills a ball with a material. Its centre and its radius are in metres.
    Ball(Vec3, f32, String),
    Undo,
    Clear,
    /// With no file, it is saved where [`EditHistory::file`] says.
    Save(Option<PathBuf>),
    Load(PathBuf),
}

impl Edit {
    pub fn run(
        &self,
        world: &mut VoxelWorld,
        edit_history: &mut EditHistory,
        log: &mut Log,
    ) -> Result<(), String> {
        match self {
            Self::Ball(centre, radius, material) => {
                let placed = world.place(*centre, *radius, material_named(world, material)?);
                placed.map_err(|error| error.to_string())?;
                edit_history.record(world);
            }
            Self::Undo => edit_history.undo(world)?,
            Self::Clear => {
                world.set_edits(Edits::default());
                edit_history.record(world);
            }
            Self::Save(file) => {
                let name = world.handle().name();
                let file = file.clone().unwrap_or_else(|| edit_history.file(name));
                edit_history.save(name, &file)?;
                log.add(Level::Note, format!("saved {}", file.display()));
            }
            Self::Load(file) => edit_history.load(world, file)?,
        }
        Ok(())
    }
}

fn material_named(world: &VoxelWorld, name: &str) -> Result<MaterialId, String> {
    const LISTED: usize = 20;
    if name == AIR {
        return Ok(MaterialId::AIR);
    }
    let materials = world.world().map_or(&[][..], |world| &world.descriptor().materials);
    if let Some(material) = materials.iter().find(|material| material.name == name) {
        return Ok(material.id);
    }
    let mut names: Vec<_> =
        materials.iter().take(LISTED).map(|material| &material.name[..]).collect();
    names.extend((materials.len() > LISTED).then_some("…"));
    Err(format!("`{name}` is not a material; there are {}", names.join(", ")))
}
