//! From an edit to its final light, in a game that draws 60 frames a second.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use lodestone_runtime::{
    Assets,
    glam::{IVec3, Vec3, vec3},
    render::{self, Camera, DrawList, Offscreen, Renderer},
    voxel::{ChunkKey, ChunkState, Edits, RelightOn, VoxelWorld},
    wgpu,
};
use lodestone_testkit::bench::{Figure, heading, hills, median};
use lodestone_tests::{HILLS, Picture, machine, repository};

const CAVE: &str = "cave.world.toml";
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);

pub fn run(size: [u32; 2]) {
    let project = crate::project();
    for name in [CAVE, "cave"] {
        project.copy(&repository("assets-src").join(name), name);
    }
    project.write(HILLS, hills(256));
    project.cook();
    let built = project.built("desktop");

    let camera = Camera::from_yaw_pitch(vec3(1.0, 3.0, 14.0), 2.0, 6.0);
    let mut game = Game::new(&built, CAVE, camera, size);
    heading("A lamp in the sample's cave");
    let (corner, amber) = (IVec3::new(14, 8, 30), game.world.material("amber").unwrap());
    let [workers, gpu] = game.compare(3, |world, _| {
        world.fill(corner, corner + 2, amber).unwrap();
        corner
    });
    Figure::new("Its final light", gpu.final_ms, "ms")
        .faster_than("the workers", workers.final_ms)
        .record();
    Figure::new("That time", gpu.final_ms, "ms").at_most(100.0);
    Figure::new("The longest frame meanwhile", gpu.longest_ms, "ms").at_most(16.7);
    let apart = gpu.picture.difference(&workers.picture);
    Figure::new("Its picture against the workers'", apart.into(), "levels").at_most(1.0);

    dig("Digs in the sample's cave", &mut game);
    let mut game = Game::new(&built, HILLS, camera, size);
    game.camera.position = under_ground(&game.world);
    dig("Digs in a plain cave", &mut game);
}

/// Digs 12 holes with a radius of three voxels, all around the camera.
fn dig(name: &str, game: &mut Game) {
    heading(name);
    let eye = game.camera.position;
    let [workers, gpu] = game.compare(12, |world, nth| {
        let (sin, cos) = (nth as f32 * 2.4).sin_cos();
        let hit = world.cast_ray(eye, vec3(sin, -0.6, cos), 200.0).unwrap().unwrap();
        world.dig(hit.position, 3.0 * world.world().unwrap().descriptor().voxel_size).unwrap();
        hit.voxel.cell
    });
    Figure::new("Their final light", gpu.final_ms, "ms")
        .faster_than("the workers", workers.final_ms)
        .record();
    Figure::new("The frames from the mesh to that", gpu.frames_after_mesh, "frames").at_most(1.0);
}

/// A place in the hills that has rock all around it, a few metres off.
fn under_ground(world: &VoxelWorld) -> Vec3 {
    let mut random = fastrand::Rng::with_seed(1);
    let mut places = std::iter::repeat_with(|| {
        vec3(64.0, 16.0, 64.0)
            + vec3(random.f32() * 128.0, random.f32() * 40.0, random.f32() * 128.0)
    });
    let is_roomy = |place: &Vec3| {
        let reach = |way| world.cast_ray(*place, way, 40.0).ok().flatten().map(|hit| hit.distance);
        Vec3::AXES.iter().flat_map(|&axis| [axis, -axis]).all(|way| reach(way) > Some(4.0))
    };
    places.find(is_roomy).unwrap()
}

struct Game {
    assets: Assets,
    world: VoxelWorld,
    camera: Camera,
    renderer: Renderer,
    device: (wgpu::Device, wgpu::Queue),
    target: Offscreen,
    size: [u32; 2],
}

/// The medians of some edits, the longest of their frames, and the picture after the last.
struct Outcome {
    final_ms: f64,
    frames_after_mesh: f64,
    longest_ms: f64,
    picture: Picture,
}

impl Game {
    fn new(built: &Path, world: &str, camera: Camera, size: [u32; 2]) -> Self {
        let adapter = machine::adapter();
        let request = adapter.request_device(&render::device_descriptor(&adapter));
        let (device, queue) = pollster::block_on(request).unwrap();
        let assets = Assets::open(built).unwrap();
        assets.attach_gpu(&device, &queue);
        let mut world = VoxelWorld::new(&assets, assets.load(world));
        world.settings_mut().detail_distance = f32::INFINITY;
        world.settle(camera);
        let renderer = Renderer::new(&device, &queue).unwrap();
        let target = Offscreen::new(&device, size[0], size[1]);
        Self { assets, world, camera, renderer, device: (device, queue), target, size }
    }

    /// Makes `count` edits, each in the world as it was cooked: on the workers, and on the GPU.
    /// `edit` gives a voxel that it has changed.
    fn compare(
        &mut self,
        count: usize,
        edit: impl Fn(&mut VoxelWorld, usize) -> IVec3,
    ) -> [Outcome; 2] {
        [RelightOn::Workers, RelightOn::Device].map(|on| {
            self.world.settings_mut().relight_on = on;
            // The first edit reads chunks and compiles shaders, so it is shown apart.
            let first = self.follow(|world| edit(world, 0));
            let (before, mut from_gpu) = (self.world.relight_profile(), 0);
            let all = (0..count).map(|nth| {
                let times = self.follow(|world| edit(world, nth));
                from_gpu += self.world.stats().gpu_relights;
                times
            });
            let all: Vec<_> = all.collect();
            println!("  {on:?}: ms to final light, frames after the mesh, longest frame");
            println!("    the first {first:.1?}, then {all:.1?}; {from_gpu} from the GPU");
            if on == RelightOn::Device {
                crate::print_stages(&before, &self.world.relight_profile(), count);
            }
            self.world.settle(self.camera);
            self.draw();
            let rgba = self.target.read(&self.device.0, &self.device.1).unwrap();
            Outcome {
                final_ms: median(all.iter().map(|times| times[0])),
                frames_after_mesh: median(all.iter().map(|times| times[1])),
                longest_ms: all.iter().map(|times| times[2]).fold(0.0, f64::max),
                picture: Picture::from_rgba(self.size[0], self.size[1], &rgba),
            }
        })
    }

    /// Draws until an edit's final light has begun to fade in everywhere.
    fn follow(&mut self, edit: impl FnOnce(&mut VoxelWorld) -> IVec3) -> [f64; 3] {
        self.world.set_edits(Edits::default());
        self.world.settle(self.camera);
        self.draw();
        let start = Instant::now();
        let key = ChunkKey::containing(edit(&mut self.world).into()).0;
        let (mut frame, mut after_mesh, mut longest) = (0, -1.0, Duration::ZERO);
        loop {
            thread::sleep((start + FRAME * frame).saturating_duration_since(Instant::now()));
            let began = Instant::now();
            self.draw();
            (frame, longest) = (frame + 1, longest.max(began.elapsed()));
            let edited = self.world.resident().find(|chunk| chunk.key() == key);
            after_mesh +=
                f64::from(edited.is_some_and(|chunk| chunk.state() != ChunkState::Cooked));
            let stats = self.world.stats();
            if after_mesh >= 0.0 && stats.pending_edits == 0 && stats.pending == 0 {
                return [
                    start.elapsed().as_secs_f64() * 1e3,
                    after_mesh,
                    longest.as_secs_f64() * 1e3,
                ];
            }
        }
    }

    /// Updates, draws, and waits until the GPU has done all that was submitted.
    fn draw(&mut self) {
        self.assets.update();
        self.world.update(self.camera);
        let mut list = DrawList::new(self.camera);
        list.world(&self.world);
        let mut encoder = self.device.0.create_command_encoder(&Default::default());
        self.renderer.render(&self.assets, &list, &mut encoder, self.target.view()).unwrap();
        self.device.1.submit([encoder.finish()]);
        machine::finish(&self.device);
    }
}
