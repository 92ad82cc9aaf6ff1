//! A cooked world in a baked scene, which gets a copy of it that is lit with its meshes and lamps.

use lodestone_engine::{Context, Result};
use lodestone_formats::{
    AssetId, Descriptor, Kind,
    chunk::{Chunk, ChunkLayout},
    world::{ChunkEntry, LightGroup, World},
};
use lodestone_light::mesh::{Given, Instance, Level, Solution};
use lodestone_voxel::bake::{Furnished, WorldInScene, chunk_name, relight::WorldScenery};

/// The world that a scene stands in.
pub struct SceneWorld {
    name: String,
    world: WorldInScene,
    textures: Vec<String>,
    threads: usize,
}

/// That world, lit together with the scene.
pub struct RelitWorld<'a> {
    own: &'a SceneWorld,
    furnished: Furnished,
}

impl SceneWorld {
    /// Reads the cooked world called `name`, with all of its chunks.
    pub fn load(cx: &Context<'_>, name: &str) -> Result<Self> {
        let asset = cx.asset(name)?;
        let world = World::from_blob(&asset.blob()?)?;
        let chunks = world
            .chunks
            .iter()
            .map(|entry| Ok(Chunk::from_blob(cx.asset(&chunk_name(name, entry.key))?.blob()?)?));
        let chunks = chunks.collect::<Result<_>>()?;
        let mut textures = asset.dependencies;
        textures.retain(|name| asset.streamed.binary_search(name).is_err());
        let world = WorldInScene::new(world, chunks);
        Ok(Self { name: name.into(), world, textures, threads: cx.threads() })
    }

    /// Its descriptor.
    pub fn descriptor(&self) -> &World {
        self.world.world()
    }

    /// The instances that stand for it in a level with `meshes`. Their light is given.
    pub fn instances(&self, meshes: &[Instance]) -> Vec<Instance> {
        self.world.instances(meshes, self.threads)
    }

    /// Lights it and a `level` that holds its [instances](Self::instances). `solve` is called more than
    /// once, to solve that level with the light of those given.
    pub fn solve(
        &self,
        cx: &Context<'_>,
        level: &Level,
        solve: impl FnMut(&Given<'_>) -> Result<Solution>,
    ) -> Result<(Solution, RelitWorld<'_>)> {
        let (solution, furnished) = self.world.solve(level, cx.threads(), solve)?;
        Ok((solution, RelitWorld { own: self, furnished }))
    }
}

impl RelitWorld<'_> {
    /// Emits it as the part called `name`, with the chunks that differ. It shares the others with the
    /// world that it was made from. `lights` names the scene's light groups.
    pub fn emit(
        self,
        cx: &mut Context<'_>,
        name: &str,
        lights: Vec<(String, LightGroup)>,
    ) -> Result<()> {
        let mut world = self.own.descriptor().clone();
        world.scene_lights = lights;
        let mut chunks = Vec::new();
        for entry in &mut world.chunks {
            let Some(chunk) = self.furnished.chunks.get(&entry.key) else {
                chunks.push(chunk_name(&self.own.name, entry.key));
                continue;
            };
            let [x, y, z] = entry.key.position;
            let own = format!("{name}/chunk/{}/{x}_{y}_{z}", entry.key.level);
            *entry = ChunkEntry::new(entry.key, AssetId::of(&own), chunk, entry.voxels);
            cx.emit(&own, ChunkLayout::KIND, chunk.blob().bytes().to_vec());
            chunks.push(own);
        }
        let scenery = WorldScenery::name(name);
        cx.emit(&scenery, Kind::RAW, self.furnished.scenery.to_vec());
        let emitted = cx.emit(name, World::KIND, world.to_blob()?);
        for needed in self.own.textures.iter().chain([&scenery]) {
            emitted.needs(needed);
        }
        for chunk in chunks {
            emitted.streams(chunk);
        }
        Ok(())
    }
}
