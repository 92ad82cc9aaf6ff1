//! A device and a renderer for tests to draw with.

use std::{
    path::Path,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use lodestone_runtime::{
    Assets,
    glam::Vec3,
    render::{self, Camera, DrawList, FrameStats, Offscreen, Renderer, Settings, ToneMap},
    wgpu,
};
use lodestone_tests::{Picture, srgb};

/// The side of a test's frame, unless it sets another.
pub const SIDE: u32 = 64;

pub struct Machine {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    renderer: Mutex<Renderer>,
}

/// Tests share one renderer, because compiling its pipelines takes longer than drawing with them.
static CAPABLE: LazyLock<Machine> = LazyLock::new(|| Machine::new(render::device_descriptor));
static PLAIN: LazyLock<Machine> = LazyLock::new(|| Machine::new(|_| Default::default()));
static WITHOUT_COMPUTE: LazyLock<Machine> = LazyLock::new(|| {
    Machine::new(|_| {
        let mut request = wgpu::DeviceDescriptor::default();
        request.required_limits.max_compute_workgroups_per_dimension = 0;
        request
    })
});

static CRAMPED: LazyLock<Machine> = LazyLock::new(|| {
    Machine::new(|_| {
        let mut request = wgpu::DeviceDescriptor::default();
        request.required_limits.max_storage_buffer_binding_size = 1 << 20;
        request
    })
});

impl Machine {
    fn new(request: fn(&wgpu::Adapter) -> wgpu::DeviceDescriptor<'static>) -> Self {
        let instance = wgpu::Instance::default();
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()));
        let adapter = adapter.expect("no adapter: install a Vulkan driver, such as lavapipe");
        let device = pollster::block_on(adapter.request_device(&request(&adapter)));
        let (device, queue) = device.unwrap();
        Self { renderer: Renderer::new(&device, &queue).unwrap().into(), device, queue }
    }
}

pub struct Rig {
    pub machine: &'static Machine,
    pub assets: Assets,
    /// No tone map, and small shadow maps.
    pub settings: Settings,
    pub size: [u32; 2],
    /// Of the last frame.
    pub stats: FrameStats,
}

impl Rig {
    /// A rig with no assets.
    pub fn new() -> Self {
        Self::on(&CAPABLE, Assets::builder().workers(1).build())
    }

    /// The same on a device whose storage buffers end at 1 MiB.
    pub fn cramped() -> Self {
        Self::on(&CRAMPED, Assets::builder().workers(1).build())
    }

    /// A rig with a cooked build.
    pub fn open(built: &Path) -> Self {
        Self::on(&CAPABLE, Assets::open(built).unwrap())
    }

    /// The same on a device with wgpu's default limits and no optional feature.
    pub fn open_plain(built: &Path) -> Self {
        Self::on(&PLAIN, Assets::open(built).unwrap())
    }

    /// The same on a device that can run no compute shader.
    pub fn open_without_compute(built: &Path) -> Self {
        Self::on(&WITHOUT_COMPUTE, Assets::open(built).unwrap())
    }

    /// A rig on the capable device, on the plain one and on that without compute shaders.
    pub fn on_every_device(assets: impl Fn() -> Assets) -> [Self; 3] {
        [&CAPABLE, &PLAIN, &WITHOUT_COMPUTE].map(|machine| Self::on(machine, assets()))
    }

    fn on(machine: &'static Machine, assets: Assets) -> Self {
        assets.attach_gpu(&machine.device, &machine.queue);
        let mut settings = Settings::default();
        settings.tone_map = ToneMap::None;
        settings.shadow_size = 512;
        Self { machine, assets, settings, size: [SIDE; 2], stats: FrameStats::default() }
    }

    /// The shared renderer, with this rig's settings.
    pub fn renderer(&self) -> MutexGuard<'static, Renderer> {
        let locked = self.machine.renderer.lock();
        let mut renderer = locked.unwrap_or_else(PoisonError::into_inner);
        *renderer.settings_mut() = self.settings.clone();
        renderer
    }

    pub fn draw(&mut self, list: &DrawList<'_>) -> Picture {
        self.draw_on(&mut self.renderer(), list)
    }

    /// For frames in a row that no other test may come between.
    pub fn draw_on(&mut self, renderer: &mut Renderer, list: &DrawList<'_>) -> Picture {
        self.assets.settle();
        let picture = self.capture(|encoder, target| {
            let drawn = renderer.render(&self.assets, list, encoder, target);
            drawn.unwrap();
        });
        self.stats = *renderer.stats();
        picture
    }

    pub fn capture(
        &self,
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::TextureView),
    ) -> Picture {
        let (Machine { device, queue, .. }, [width, height]) = (self.machine, self.size);
        let target = Offscreen::new(device, width, height);
        let mut encoder = device.create_command_encoder(&Default::default());
        record(&mut encoder, target.view());
        queue.submit([encoder.finish()]);
        Picture::from_rgba(width, height, &target.read(device, queue).unwrap())
    }
}

/// An empty list whose square frame spans exactly −2 to 2 of the plane z = 0, seen from +Z.
pub fn facing<'a>() -> DrawList<'a> {
    let distance = 2.0 / 30f32.to_radians().tan();
    DrawList::new(Camera::looking_at(Vec3::Z * distance, Vec3::ZERO))
}

/// The pixel of a [`facing`] frame that shows (x, y, 0).
#[track_caller]
pub fn at(picture: &Picture, x: f32, y: f32) -> [u8; 3] {
    let pixel = |metres: f32| ((metres + 2.0) / 4.0 * picture.size()[0] as f32) as u32;
    picture.pixel(pixel(x), pixel(-y))
}

/// Linear light as the levels that a frame should hold.
pub fn levels(light: impl Into<[f32; 3]>) -> [u8; 3] {
    light.into().map(srgb)
}
