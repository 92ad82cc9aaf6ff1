//! One frame, as a game would make it: update the assets, stream the world, list what is seen, draw.

mod darkness;
pub mod edit;
pub mod edit_history;
pub mod glyph_sheet;
mod navmesh_overlay;
mod placed_model;
pub mod placed_models;
pub mod stats;
pub mod streamed_scene;
pub mod subject;
pub mod texture_controls;
mod waveform;

use std::time::{Duration, Instant};

use lodestone_runtime::{
    AssetId, AssetInfo, Assets, Change, ErrorKind, Event, Kind, State, UntypedHandle,
    render::{Camera, Renderer},
    wgpu,
};

use self::{
    edit::Edit, edit_history::EditHistory, stats::FrameLog, streamed_scene::StreamedScene,
    subject::Subject,
};
use crate::{
    cli::args::{Args, Distances, Switch},
    error::{Error, Result},
    graphics::Graphics,
    log::{Level, Log},
};

/// Opens the build and finds the asset to show.
pub fn open(args: &Args, watch: bool) -> Result<(Assets, AssetInfo)> {
    let assets =
        Assets::builder().watch(watch).gpu_memory_budget(args.budget_bytes()).open(&args.built);
    let assets = assets.map_err(Error::NoBuild)?;
    let asset = subject::find(&assets, args)?;
    Ok((assets, asset))
}

pub struct Stage {
    pub assets: Assets,
    pub subject: Subject,
    pub camera: Camera,
    pub lamp: bool,
    pub renderer: Renderer,
    pub graphics: Graphics,
    pub log: Log,
    pub edit_history: EditHistory,
    pub recording: FrameLog,
    /// The asset that replaces the subject once it has loaded.
    opening: Option<UntypedHandle>,
    distances: Distances,
    /// Whether models are opened as scenes.
    as_scene: bool,
    /// Whether an asset's clips start as soon as it is opened.
    pub plays_on_opening: bool,
    /// The picture's size in pixels.
    pub size: [u32; 2],
    /// What the last update took, and the edits since the last frame.
    update_time: Duration,
    edit_time: Duration,
    /// The bytes of assets that the last update uploaded.
    uploaded: u64,
    /// The revisions of the assets, the world and the cells at the last update.
    revisions: [Option<u64>; 3],
    /// The first level, cell or proxy that could not be loaded. Something coarser stands in for it.
    pub damage: Option<lodestone_runtime::Error>,
}

impl Stage {
    /// Waits until the asset and all that it needs have loaded. A world's chunks come later.
    pub fn new(args: &Args, assets: Assets, asset: &AssetInfo, graphics: Graphics) -> Result<Self> {
        graphics.attach(&assets);
        assets.expect_needs();
        let loading = subject::load(&assets, asset.id, args.as_scene);
        // Shaders compile while the workers load.
        let mut renderer = Renderer::new(&graphics.device, &graphics.queue)?;
        *renderer.settings_mut() = args.render_settings();
        let subject = Subject::new(&assets, loading, args.distances)?;
        let mut stage = Self {
            camera: subject.opening_camera(args.size),
            assets,
            subject,
            lamp: args.lamp == Switch::On,
            renderer,
            graphics,
            log: Log::default(),
            edit_history: EditHistory::default(),
            recording: FrameLog::new(args.stats.is_some()),
            opening: None,
            plays_on_opening: false,
            distances: args.distances,
            as_scene: args.as_scene,
            size: args.size,
            update_time: Duration::ZERO,
            edit_time: Duration::ZERO,
            uploaded: 0,
            revisions: [None; 3],
            damage: None,
        };
        if let Some(camera) = args.camera {
            stage.place_camera(camera);
        }
        if let Some(file) = &args.edits {
            stage.edit(&Edit::Load(file.clone())).map_err(Error::Edits)?;
        }
        for change in args.texture.changes() {
            let changed =
                stage.subject.with_texture(|controls, texture| controls.change(texture, &change));
            changed.map_err(Error::TextureOption)?;
        }
        stage.note_darkness();
        stage.start_recording();
        Ok(stage)
    }

    /// Shows another asset, after waiting for it to load. On failure the present one stays.
    pub fn show(&mut self, name: &str) -> Result<()> {
        let asset = subject::find_named(&self.assets, name)?;
        self.switch_to(subject::load(&self.assets, asset.id, self.as_scene))
    }

    /// Shows another asset once it has loaded.
    pub fn show_soon(&mut self, asset: AssetId) {
        let is_other = asset != self.subject.asset();
        self.opening = is_other.then(|| subject::load(&self.assets, asset, self.as_scene));
    }

    pub fn opening(&self) -> Option<&UntypedHandle> {
        self.opening.as_ref()
    }

    fn switch_to(&mut self, root: UntypedHandle) -> Result<()> {
        self.opening = None;
        self.subject = Subject::new(&self.assets, root, self.distances)?;
        if self.plays_on_opening {
            self.subject.play();
        }
        self.restore_edits();
        self.note_darkness();
        self.reframe();
        Ok(())
    }

    pub fn edit(&mut self, edit: &Edit) -> std::result::Result<(), String> {
        let start = Instant::now();
        edit.run(self.subject.world_mut()?, &mut self.edit_history, &mut self.log)?;
        self.edit_time += start.elapsed();
        Ok(())
    }

    fn follow_recook(&mut self) {
        let was_dark = self.subject.is_dark_scene();
        self.subject.follow_recook(&self.assets);
        self.restore_edits();
        if !was_dark {
            self.note_darkness();
        }
    }

    fn note_darkness(&mut self) {
        if self.subject.is_dark_scene() && !self.lamp {
            let name = self.subject.root().name();
            let advice = "give it a `sky`, a `sun` or a light";
            let note = format!("{name} has no light, so the viewer lights it; {advice}");
            self.log.add(Level::Note, note);
        }
    }

    fn restore_edits(&mut self) {
        if let Some(world) = &mut self.subject.world {
            self.edit_history.restore(world);
        }
    }

    /// Goes back to the subject's first view.
    pub fn reframe(&mut self) {
        self.camera = self.subject.opening_camera(self.size);
    }

    /// Takes `camera`, but keeps a near plane that was moved in for a tiny asset.
    pub fn place_camera(&mut self, mut camera: Camera) {
        if self.camera.near > 0.0 {
            camera.near = camera.near.min(self.camera.near);
        }
        self.camera = camera;
        self.set_view_height(camera.view_height);
    }

    /// Makes the camera orthographic, with room for the whole subject, or else a perspective one.
    pub fn set_view_height(&mut self, view_height: Option<f32>) {
        let camera = &mut self.camera;
        let (min, max) = self.subject.bounds();
        camera.view_height = view_height;
        camera.far = 4.0 * (camera.position.distance(min) + min.distance(max)).max(camera.near);
        if view_height.is_none() && camera.near <= 0.0 {
            camera.near = Camera::default().near;
        }
    }

    /// Carries on with a new device after the old one was lost.
    pub fn replace_graphics(&mut self, graphics: Graphics) -> Result<()> {
        graphics.attach(&self.assets);
        let settings = self.renderer.settings().clone();
        self.renderer = Renderer::new(&graphics.device, &graphics.queue)?;
        *self.renderer.settings_mut() = settings;
        self.graphics = graphics;
        self.start_recording();
        self.settle();
        Ok(())
    }

    /// Blocks until all that the camera needs has loaded, and all edits are lit.
    pub fn settle(&mut self) {
        self.assets.settle();
        self.follow_recook();
        // Levels take memory, and the worlds may have to give some back.
        for _ in 0..2 {
            self.subject.stream(self.camera, true);
            let list = self.subject.draw_list(self.camera, self.lamp);
            // Whatever stops this also stops the next frame, which reports it.
            let _ = self.renderer.settle(&self.assets, &list, self.size);
        }
    }

    /// Moves loading and animation on by one frame. Returns whether that may have changed the picture.
    pub fn update(&mut self, seconds: f32) -> bool {
        let start = Instant::now();
        let events = self.assets.update();
        // Read before the world claims its share, which the renderer reports.
        self.uploaded = self.assets.uploaded_bytes();
        events.iter().for_each(|event| self.report(event));
        if events.iter().any(Subject::is_affected_by) {
            self.follow_recook();
        }
        let is_done =
            |root: &mut UntypedHandle| matches!(root.state(), State::Ready | State::Failed(_));
        let opened = self.opening.take_if(is_done);
        let switched = opened.map(|root| self.switch_to(root));
        if let Some(Err(error)) = &switched {
            self.log.add(Level::Error, error);
        }
        self.subject.stream(self.camera, false);
        let animated = self.subject.animate(seconds);
        self.update_time = start.elapsed();

        let world_revision = self.subject.world.as_ref().map(|world| world.revision());
        let cells_revision = self.subject.cells.as_ref().map(StreamedScene::revision);
        let revisions = [Some(self.assets.revision()), world_revision, cells_revision];
        let revised = std::mem::replace(&mut self.revisions, revisions) != revisions;
        // Light fades in from one update to the next.
        let is_busy = !self.subject.is_settled();
        revised || animated || is_busy || switched.is_some()
    }

    pub fn draw(&mut self, target: &wgpu::TextureView) -> Result<()> {
        let start = Instant::now();
        let list = self.subject.draw_list(self.camera, self.lamp);
        let device = &self.graphics.device;
        let mut encoder = device.create_command_encoder(&Default::default());
        match &self.subject.glyphs {
            Some(glyphs) => {
                let overlay = glyphs.overlay(self.size);
                self.renderer.render_overlay(&self.assets, &overlay, &mut encoder, target)?;
            }
            None => self.renderer.render(&self.assets, &list, &mut encoder, target)?,
        }
        self.graphics.queue.submit([encoder.finish()]);

        let cpu = self.update_time + std::mem::take(&mut self.edit_time) + start.elapsed();
        let uploaded = std::mem::take(&mut self.uploaded);
        let world = self.subject.world.as_ref().map(|world| world.stats());
        let cells = self.subject.cells.as_ref().map(|cells| cells.world.stats());
        let (drawn, assets) = (self.renderer.stats(), self.assets.stats());
        self.recording.add(
            cpu,
            uploaded,
            drawn,
            &assets,
            world.unwrap_or_default(),
            cells.unwrap_or_default(),
        );
        self.subject.models.shaders_move = drawn.animated;
        for error in self.renderer.shader_errors() {
            self.log.add(Level::Warning, error);
        }
        self.collect_gpu_times();
        self.graphics.check()
    }

    /// Waits until every frame is drawn and timed.
    pub fn wait_for_gpu(&mut self) {
        self.graphics.wait();
        self.collect_gpu_times();
    }

    /// Writes `--stats`, if it was asked for.
    pub fn finish(mut self, args: &Args) -> Result<()> {
        self.wait_for_gpu();
        args.stats.as_ref().map_or(Ok(()), |file| self.recording.save(file))
    }

    fn start_recording(&mut self) {
        self.recording.start(self.graphics.adapter.get_info().name);
    }

    /// Records the times of the frames that the GPU has finished. Returns whether there were any.
    pub fn collect_gpu_times(&mut self) -> bool {
        self.recording.set_culled_counts(self.renderer.stats());
        let finished = self.renderer.gpu_times();
        let any = !finished.is_empty();
        self.recording.add_gpu_times(finished);
        any
    }

    fn is_streamed_part(&self, event: &Event) -> bool {
        let mut nodes = self.subject.cells.iter().flat_map(|cells| cells.world.nodes());
        nodes.any(|node| node.asset == event.id)
    }

    fn report(&mut self, event: &Event) {
        match &event.change {
            Change::Failed(error) | Change::UploadFailed(error) => {
                self.log.add(Level::Warning, error);
                let is_part =
                    matches!(event.change, Change::UploadFailed(_)) || self.is_streamed_part(event);
                self.damage = self.damage.take().or(is_part.then(|| error.clone()));
            }
            // A recook has done away with it, and the world is about to let go of it.
            Change::ReloadFailed(error)
                if error.kind() == ErrorKind::NotFound
                    && (event.kind == Kind::NAVMESH_TILE || self.is_streamed_part(event)) => {}
            Change::ReloadFailed(error) => {
                self.log.add(Level::Warning, format!("kept the last version: {error}"));
            }
            Change::Reloaded if Subject::can_show(event.kind) && !self.is_streamed_part(event) => {
                if let Some(asset) = self.assets.resolve(event.asset) {
                    self.log.add(Level::Note, format!("reloaded {}", asset.name()));
                }
            }
            _ => {}
        }
    }
}
