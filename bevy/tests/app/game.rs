//! A real Bevy app with no window, which the tests and the benchmark step by hand.

use std::{
    path::Path,
    sync::{
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use bevy::{
    app::{PluginsState, TerminalCtrlCHandlerPlugin},
    asset::RecursiveDependencyLoadState,
    camera::{RenderTarget, ScalingMode},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    log::{Level, LogPlugin},
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        gpu_readback::{Readback, ReadbackComplete},
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{PipelineCache, PollType, TextureFormat, TextureUsages},
        renderer::RenderDevice,
        settings::{WgpuFeatures, WgpuLimits, WgpuSettings, WgpuSettingsPriority},
    },
    window::ExitCondition,
    winit::WinitPlugin,
};
use image::RgbaImage;
use lodestone_bevy::LodestonePlugin;
use lodestone_testkit::Project;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

/// An empty project, driven by the importer that `LODESTONE_IMPORTER` names.
pub fn project(pipeline: &str) -> Project {
    let importer = std::env::var_os("LODESTONE_IMPORTER");
    Project::new(importer.expect("LODESTONE_IMPORTER is not set; use scripts/test-bevy"), pipeline)
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub gpu: bool,
    pub watch: bool,
    /// Asks for ASTC and for no more than WebGL2's limits, so that Bevy uses no compute shaders.
    pub phone: bool,
}

impl Options {
    pub const GPU: Self = Self { gpu: true, watch: false, phone: false };
}

#[derive(Deref, DerefMut)]
pub struct Game(App);

impl Game {
    /// Cooks the project and opens its `desktop` build, with its folder `assets` behind that.
    pub fn of(project: &Project, options: Options) -> Self {
        project.cook();
        let plugin = LodestonePlugin::open(project.built("desktop")).unwrap();
        Self::new(Some(plugin), &project.path("assets"), options)
    }

    pub fn new(lodestone: Option<LodestonePlugin>, folder: &Path, options: Options) -> Self {
        static HAS_LOGGER: AtomicBool = AtomicBool::new(false);
        let mut renderer = WgpuSettings::default();
        renderer.backends = renderer.backends.filter(|_| options.gpu);
        if options.phone {
            renderer.priority = WgpuSettingsPriority::WebGL2;
            renderer.features = WgpuFeatures::TEXTURE_COMPRESSION_ASTC;
            renderer.limits = WgpuLimits::downlevel_webgl2_defaults();
        }
        let mut plugins = DefaultPlugins
            .set(LogPlugin { level: Level::WARN, ..default() })
            .set(WindowPlugin {
                primary_window: None,
                exit_condition: ExitCondition::DontExit,
                ..default()
            })
            .set(AssetPlugin {
                file_path: folder.display().to_string(),
                watch_for_changes_override: Some(options.watch),
                ..default()
            })
            .set(RenderPlugin {
                render_creation: renderer.into(),
                synchronous_pipeline_compilation: true,
                ..default()
            })
            .disable::<WinitPlugin>()
            .disable::<TerminalCtrlCHandlerPlugin>()
            .disable::<PipelinedRenderingPlugin>();
        if HAS_LOGGER.swap(true, Relaxed) {
            plugins = plugins.disable::<LogPlugin>();
        }
        let mut app = App::new();
        if let Some(lodestone) = lodestone {
            app.add_plugins(lodestone);
        }
        app.add_plugins(plugins);
        while app.plugins_state() == PluginsState::Adding {
            thread::sleep(Duration::from_millis(1));
        }
        app.finish();
        app.cleanup();
        app.update();
        Self(app)
    }

    pub fn server(&self) -> AssetServer {
        self.world().resource::<AssetServer>().clone()
    }

    pub fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.update());
    }

    /// Runs frames until `is_done`.
    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !is_done(self) {
            assert!(start.elapsed() < PATIENCE, "it never happened");
            // A spinning main thread would take a core from the loaders.
            thread::sleep(Duration::from_millis(1));
            self.update();
        }
    }

    /// Waits for an asset and all that it needs. The error is Bevy's, as text.
    #[track_caller]
    pub fn wait<A: Asset>(&mut self, handle: Handle<A>) -> Result<Handle<A>, String> {
        let server = self.server();
        let state = || server.recursive_dependency_load_state(&handle);
        self.until(|_| state().is_loaded() || state().is_failed());
        match state() {
            RecursiveDependencyLoadState::Failed(error) => Err(error.to_string()),
            _ => Ok(handle),
        }
    }

    #[track_caller]
    pub fn load<A: Asset>(&mut self, name: &str) -> Result<Handle<A>, String> {
        let handle = self.server().load(name.to_owned());
        self.wait(handle)
    }

    pub fn get<A: Asset>(&self, handle: &Handle<A>) -> &A {
        self.world().resource::<Assets<A>>().get(handle).unwrap()
    }

    /// Loads a model or a scene and spawns it, with the scenes nested in it.
    #[track_caller]
    pub fn spawn(&mut self, name: &str) -> Entity {
        let root = WorldAssetRoot(self.load(name).unwrap());
        let entity = self.world_mut().spawn(root).id();
        self.frames(6);
        entity
    }

    pub fn despawn(&mut self, entity: Entity) {
        self.world_mut().despawn(entity);
    }

    /// A copy of this component of every entity that has it.
    pub fn all<C: Component + Clone>(&mut self) -> Vec<C> {
        self.world_mut().query::<&C>().iter(self.world()).cloned().collect()
    }

    /// The component of the one entity that has it and this name.
    #[track_caller]
    pub fn named<C: Component + Clone>(&mut self, name: &str) -> C {
        let mut query = self.world_mut().query::<(&Name, &C)>();
        let found = query.iter(self.world()).filter(|(own, _)| own.as_str() == name);
        let found: Vec<C> = found.map(|(_, component)| component.clone()).collect();
        assert_eq!(found.len(), 1, "entities called {name}");
        found[0].clone()
    }

    /// A camera that draws `side` × `side` pixels, with no tone mapping, on a clear ground.
    pub fn camera(&mut self, side: u32, place: Transform, projection: Projection) -> Entity {
        let mut target = Image::new_target_texture(side, side, TextureFormat::Rgba8UnormSrgb, None);
        target.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        let target = self.world_mut().resource_mut::<Assets<Image>>().add(target);
        let camera = Camera { clear_color: Color::NONE.into(), ..default() };
        let plain = (Tonemapping::None, DebandDither::Disabled, Msaa::Off);
        let target = RenderTarget::Image(target.into());
        self.world_mut().spawn((Camera3d::default(), camera, target, plain, place, projection)).id()
    }

    /// A camera that sees just the square from −1 to 1 in X and Y, from +Z.
    pub fn flat_camera(&mut self, side: u32) -> Entity {
        let scaling_mode = ScalingMode::FixedVertical { viewport_height: 2.0 };
        let lens = OrthographicProjection { scaling_mode, ..OrthographicProjection::default_3d() };
        self.camera(side, Transform::from_xyz(0.0, 0.0, 5.0), lens.into())
    }

    pub fn picture(&mut self, camera: Entity) -> RgbaImage {
        self.frames(2);
        // On a lesser device Bevy queues pipelines whose shaders it never loads.
        let mut counts = Vec::new();
        self.until(|game| {
            let pipelines = game.sub_app(RenderApp).world().resource::<PipelineCache>();
            let waiting = pipelines.waiting_pipelines().count();
            counts.push(waiting);
            waiting == 0 || counts.ends_with(&[waiting; 8])
        });
        let target = self.world().get::<RenderTarget>(camera).unwrap();
        let target = target.as_image().unwrap().clone();
        let (side, (sender, receiver)) = (self.get(&target).width(), mpsc::channel());
        let send = move |read: On<ReadbackComplete>| drop(sender.send(read.data.clone()));
        let reader = self.world_mut().spawn(Readback::texture(target)).observe(send).id();
        let mut bytes = None;
        self.until(|game| {
            // Frames must not pile up in the queue of a slow device.
            game.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely()).unwrap();
            bytes = receiver.try_recv().ok();
            bytes.is_some()
        });
        self.despawn(reader);
        RgbaImage::from_raw(side, side, bytes.unwrap()).unwrap()
    }
}
