//! The console's commands that change a world's voxels.

use std::path::PathBuf;

use lodestone_runtime::{
    glam::Vec3,
    voxel::{Edits, MaterialId, VoxelWorld},
};

use crate::{
    ledger::Ledger,
    log::{Level, Log},
};

/// The material that digs, as in a world's source.
pub const AIR: &str = "air";

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Fills a ball with a material. Its centre and its radius are in metres.
    Ball(Vec3, f32, String),
    Undo,
    Clear,
    /// With no file, it is saved where [`Ledger::file`] says.
    Save(Option<PathBuf>),
    Load(PathBuf),
}

impl Edit {
    pub fn run(
        &self,
        world: &mut VoxelWorld,
        ledger: &mut Ledger,
        log: &mut Log,
    ) -> Result<(), String> {
        match self {
            Self::Ball(centre, radius, material) => {
                let placed = world.place(*centre, *radius, material_named(world, material)?);
                placed.map_err(|error| error.to_string())?;
                ledger.record(world);
            }
            Self::Undo => ledger.undo(world)?,
            Self::Clear => {
                world.set_edits(Edits::default());
                ledger.record(world);
            }
            Self::Save(file) => {
                let name = world.handle().name();
                let file = file.clone().unwrap_or_else(|| ledger.file(name));
                ledger.save(name, &file)?;
                log.add(Level::Note, format!("saved {}", file.display()));
            }
            Self::Load(file) => ledger.load(world, file)?,
        }
        Ok(())
    }
}

fn material_named(world: &VoxelWorld, name: &str) -> Result<MaterialId, String> {
    const LISTED: usize = 20;
    if name == AIR {
        return Ok(MaterialId::AIR);
    }
    let materials = world
        .world()
        .map_or(&[][..], |it| &it.descriptor().materials);
    if let Some(material) = materials.iter().find(|it| it.name == name) {
        return Ok(material.id);
    }
    let mut names: Vec<_> = materials
        .iter()
        .take(LISTED)
        .map(|it| &it.name[..])
        .collect();
    names.extend((materials.len() > LISTED).then_some("…"));
    Err(format!(
        "`{name}` is not a material; there are {}",
        names.join(", ")
    ))
}
