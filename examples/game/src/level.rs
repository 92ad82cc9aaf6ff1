//! A scene that is being played.

use lodestone_runtime::{
    Assets, Handle, Scene,
    glam::Vec3,
    render::DrawList,
    scene::{ObjectId, Objects},
    voxel::StreamSettings,
};

use crate::{
    Ground, Input, Keeper, Miner, Result,
    door::{self, Door},
    keeper::{self, Goal},
};

/// On an object of a scene file: `components.exit = { to.lazy_asset = "valley.scene.toml" }`.
#[derive(serde::Deserialize)]
struct Exit {
    to: String,
}

const EXIT_RADIUS: f32 = 1.5;
/// A miner who has fallen this far out of the world starts again.
const DEEPEST: f32 = -60.0;

pub struct Level {
    pub ground: Ground,
    pub miner: Miner,
    pub objects: Objects,
    start: Vec3,
    /// `None` until the ground around the miner has arrived.
    seconds: Option<f32>,
}

impl Level {
    pub(crate) fn new(assets: &Assets, scene: &Handle<Scene>, mut miner: Miner) -> Result<Self> {
        let mut objects = Objects::new();
        objects.register_component::<Door>("door");
        objects.register_component::<Exit>("exit");
        objects.register_component::<Goal>("goal");
        objects.register_component::<Keeper>("keeper");
        objects.spawn_scene(scene)?;
        let start = objects.find("start");
        let start = start.and_then(|start| objects.world_position(start));
        miner.position =
            start.ok_or_else(|| format!("{} has no object called `start`", scene.name()))?;
        let ground = Ground::of_scene(assets, scene)?;
        Ok(Self { ground, start: miner.position, miner, objects, seconds: None })
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.seconds.is_some()
    }

    /// Returns the next level's name when the miner has reached an exit.
    pub(crate) fn update(&mut self, input: Input, seconds: f32) -> Result<Option<String>> {
        let camera = self.miner.camera(self.ground.world());
        let keeper = self.objects.find("keeper");
        match &mut self.ground {
            Ground::Voxels(world) => world.update(camera),
            Ground::Navmesh(navigation) => {
                navigation.update(&[self.miner.position])?;
                if let Some(id) = keeper {
                    keeper::walk(&mut self.objects, id, navigation, seconds)?;
                }
            }
        }
        if !self.has_begun() {
            if !self.ground.is_settled() {
                return Ok(None);
            }
            if let Ground::Voxels(world) = &mut self.ground {
                *world.settings_mut() = StreamSettings::default();
            }
        }
        *self.seconds.get_or_insert(0.0) += seconds;
        self.miner.update(&mut self.ground, input, seconds)?;
        if self.miner.position.y < self.start.y + DEEPEST {
            self.miner.position = self.start;
        }
        let keeper = keeper.and_then(|id| self.objects.world_position(id));
        let walkers = [self.miner.position, keeper.unwrap_or(self.miner.position)];
        door::swing(&mut self.objects, &walkers, seconds);
        self.objects.update(seconds);

        let is_near = |place: Vec3| place.distance(self.miner.position) < EXIT_RADIUS;
        let mut exits = self.objects.query::<(ObjectId, &Exit)>();
        let mut exits = exits.iter();
        let reached = exits.find(|&(id, _)| self.objects.world_position(id).is_some_and(is_near));
        Ok(reached.map(|(_, exit)| exit.to.clone()))
    }

    pub(crate) fn draw_list(&mut self) -> DrawList<'_> {
        let mut list = DrawList::new(self.miner.camera(self.ground.world()));
        list.time(self.seconds.unwrap_or(0.0));
        if let Some(world) = self.ground.world() {
            list.world(world);
        }
        self.objects.draw(&mut list);
        self.miner.draw(&mut list);
        list
    }
}
