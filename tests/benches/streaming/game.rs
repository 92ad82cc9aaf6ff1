//! A game's frame, and what it cost.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use lodestone_runtime::{
    Assets,
    glam::Vec3,
    render::{Camera, DrawList, Offscreen, Renderer},
    voxel::{ChunkKey, Viewpoint, VoxelWorld},
    wgpu,
};
use lodestone_tests::HILLS;

/// A quarter of the default.
pub const UPLOAD_BUDGET: u64 = 2 << 20;

pub struct Game {
    pub assets: Assets,
    pub world: VoxelWorld,
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    target: Offscreen,
}

pub struct Frame {
    /// The time of the dig and of both updates.
    pub streaming: Duration,
    /// As the renderer counts it.
    pub uploaded: u64,
    pub counted_memory: u64,
    pub pool: u64,
    /// The process's memory but for mapped files; 0 where that is not known.
    pub heap: u64,
    pub has_detail: bool,
}

impl Game {
    pub fn new(built: &Path, memory_budget: u64, eye: Vec3) -> Self {
        let (device, queue) = wgpu::Device::noop(&Default::default());
        let assets = Assets::builder().upload_budget(UPLOAD_BUDGET).open(built).unwrap();
        assets.attach_gpu(&device, &queue);
        let mut game = Self {
            world: VoxelWorld::new(&assets, assets.load(HILLS)),
            renderer: Renderer::new(&device, &queue).unwrap(),
            target: Offscreen::new(&device, 64, 64),
            assets,
            device,
            queue,
        };
        game.world.settings_mut().memory_budget = memory_budget;
        game.settle(eye);
        game.frame(eye, Vec3::X, false);
        game
    }

    pub fn settle(&mut self, eye: Vec3) -> Viewpoint {
        let viewpoint = Viewpoint::new(eye, Vec3::X);
        self.world.settle(viewpoint);
        viewpoint
    }

    pub fn ground(&self, eye: Vec3) -> Option<Vec3> {
        let hit = self.world.cast_ray(eye, Vec3::NEG_Y, 100.0);
        Some(hit.ok()??.position)
    }

    pub fn frame(&mut self, eye: Vec3, forward: Vec3, digs: bool) -> Frame {
        let start = Instant::now();
        if let Some(ground) = digs.then(|| self.ground(eye + forward * 20.0)).flatten() {
            self.world.dig(ground, 3.0).unwrap();
        }
        self.assets.update();
        self.world.update(Viewpoint::new(eye, forward));
        let streaming = start.elapsed();

        let mut list = DrawList::new(Camera::looking_at(eye, eye + forward));
        list.world(&self.world);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let drawn = self.renderer.render(&self.assets, &list, &mut encoder, self.target.view());
        drawn.unwrap();
        self.queue.submit([encoder.finish()]);

        let home = ChunkKey::containing(eye.floor().as_ivec3().into()).0;
        let is_cooked = self.world.world().unwrap().descriptor().chunk(home).is_some();
        let is_drawn = self.world.resident().any(|it| it.key() == home && it.is_drawn());
        Frame {
            streaming,
            uploaded: self.renderer.stats().uploaded_bytes,
            counted_memory: self.world.stats().memory,
            pool: self.renderer.stats().chunk_memory,
            heap: heap().unwrap_or(0),
            has_detail: is_drawn || !is_cooked,
        }
    }
}

fn heap() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|it| it.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
