//! A world's materials: their ids, their light groups and their names.

use std::collections::{BTreeMap, HashMap};

use lodestone_engine::{Context, Error, Result, suggest::did_you_mean};
use lodestone_formats::{
    AssetId,
    world::{LightGroup, MaterialId, VoxelMaterial},
};

use super::{
    manifest::{Material, Name, WorldManifest},
    textures::Tile,
};

/// The materials of one world.
#[derive(Default)]
pub(super) struct WorldMaterials {
    by_id: BTreeMap<MaterialId, VoxelMaterial>,
    by_name: HashMap<String, MaterialId>,
    emitters: usize,
    /// The names of the textures' assets.
    pub textures: Vec<String>,
}

impl WorldMaterials {
    /// The materials that `manifest` declares.
    pub fn declare(cx: &mut Context<'_>, manifest: &WorldManifest) -> Result<Self> {
        let mut declared: Vec<_> = manifest.materials.iter().collect();
        declared.sort_by_key(|(name, _)| name.span().start);
        let mut materials = Self::default();

        // Ids are settled first: chosen ones, and then the rest in an order that moving a line
        // does not change.
        let mut by_claim = declared.clone();
        by_claim.sort_by_key(|(name, material)| (material.id.is_none(), name.get_ref()));
        for (name, material) in by_claim {
            let id = match material.id {
                Some(id) => MaterialId(id.0 as u16),
                None => materials.free_id(name.get_ref())?,
            };
            if let Some(other) = materials.by_id.get(&id) {
                let message = format!("{name} has id {}, as {} does", id.0, other.name);
                let error = Error::new("world-material", message).help("give each its own id");
                return Err(cx.error_at(name.span(), error));
            }
            materials.add(VoxelMaterial::matte(id, name.get_ref(), [0.0; 3]));
        }

        for (name, material) in declared {
            let refuse = |cx: &Context<'_>, message: &str, help: &str| {
                let error = Error::new("world-material", format!("`{name}` {message}"));
                Err(cx.error_at(name.span(), error.help(help)))
            };
            if name.get_ref() == "air" {
                return refuse(cx, "is built in, and carves", "give this one another name");
            }
            if material.glass && material.emit.0 != [0.0; 3] {
                return refuse(cx, "is glass and emits", "put an emitter behind the glass");
            }
            if material.glass
                && [&material.texture, &material.top, &material.bottom]
                    .iter()
                    .any(|file| file.is_some())
            {
                return refuse(cx, "is glass and has a texture", "remove one of the two");
            }
            let id = materials.by_name[name.get_ref()];
            let color = material.color.map_or([1.0; 3], |color| color.0);
            let (textures, texture_mean) = materials.cook_textures(cx, material)?;
            let mut voxel = VoxelMaterial::matte(id, name.get_ref(), color);
            voxel.textures = textures;
            voxel.texture_mean = texture_mean;
            voxel.emit = material.emit.0;
            voxel.glass = material.glass;
            materials.add(voxel);
        }
        Ok(materials)
    }

    /// The textures of the top, the sides and the bottom, and the mean colour of the first two.
    fn cook_textures(
        &mut self,
        cx: &mut Context<'_>,
        keys: &Material,
    ) -> Result<([Option<AssetId>; 3], [f32; 3])> {
        let mut cook = |file: &Option<Name>| file.as_ref().map(|f| Tile::cook(cx, f)).transpose();
        let side = cook(&keys.texture)?;
        let (top, bottom) =
            (cook(&keys.top)?.or(side.clone()), cook(&keys.bottom)?.or(side.clone()));
        let tiles = [top, side, bottom];
        let [top, side, _] =
            tiles.each_ref().map(|tile| tile.as_ref().map_or([1.0; 3], |t| t.mean));
        let mean = [0, 1, 2].map(|c| (top[c] + side[c]) / 2.0);
        self.textures.extend(tiles.iter().flatten().map(|tile| tile.asset.clone()));
        let ids = tiles.map(|tile| tile.map(|tile| AssetId::of(&tile.asset)));
        Ok((ids, mean))
    }

    /// Adds or replaces a material, and gives it the next light group if it emits.
    pub fn add(&mut self, mut material: VoxelMaterial) {
        if material.emit != [0.0; 3] {
            material.group = Some(LightGroup::of_emitter(self.emitters));
            self.emitters += 1;
        }
        self.by_name.insert(material.name.clone(), material.id);
        self.by_id.insert(material.id, material);
    }

    /// The id for a new material: a hash of its name, so that it does not depend on the others,
    /// or in a clash the next that is free.
    pub fn free_id(&self, name: &str) -> Result<MaterialId> {
        let [low, high, ..] = *blake3::hash(name.as_bytes()).as_bytes();
        let first = u16::from_le_bytes([low, high]);
        let mut ids = (0..=u16::MAX).map(|step| MaterialId(first.wrapping_add(step)));
        let is_free = |id: &MaterialId| *id != MaterialId::AIR && !self.by_id.contains_key(id);
        ids.find(is_free).ok_or_else(|| {
            Error::new("world-too-large", "it has more than 65535 materials")
                .help("map the colours of .vox files to shared materials with `materials`")
        })
    }

    pub fn id_of(&self, name: &str) -> Option<MaterialId> {
        self.by_name.get(name).copied()
    }

    /// The id of a material that a layer names.
    pub fn find(&self, cx: &Context<'_>, name: &Name) -> Result<MaterialId> {
        let air = (name.get_ref() == "air").then_some(MaterialId::AIR);
        air.or(self.id_of(name.get_ref())).ok_or_else(|| {
            let known = self.by_id.values().map(|material| material.name.as_str());
            let help =
                did_you_mean(name.get_ref(), known.chain(["air"]), "declare it under [materials]");
            let error = Error::new("world-material", format!("there is no material `{name}`"));
            cx.error_at(name.span(), error.help(help))
        })
    }

    /// The materials, sorted by id.
    pub fn list(&self) -> Vec<VoxelMaterial> {
        self.by_id.values().cloned().collect()
    }
}
