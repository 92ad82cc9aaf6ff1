//! The stage with its panels: all that is in the window, with no window.
//!
//! A frame is [`Workbench::advance`], [`Workbench::interact`] and [`Workbench::draw`]. The last two
//! can be left out while the first returns false and there is no input.

use std::time::Instant;

use egui::{Event, PlatformOutput, RawInput, ViewportId, epaint::ClippedShape};
use lodestone_runtime::{
    render::{Camera, Settings, TextureView},
    wgpu,
};

use super::{
    catalog::CatalogWatcher,
    painter::Painter,
    panels::{self, Panels},
};
use crate::{
    cli::args::Args, console::Command, error::Result, graphics::Graphics, log::Level, stage::Stage,
};

pub struct Workbench {
    catalog_watcher: CatalogWatcher,
    pub stage: Stage,
    panels: Panels,
    pub context: egui::Context,
    painter: Painter,
    /// What the panels looked like at the last [`Workbench::interact`].
    pub shapes: Vec<ClippedShape>,
    /// The size of the space that they left for the picture, in pixels.
    picture_size: [u32; 2],
    /// What the picture was drawn with. `None` once its content has changed.
    drawn: Option<PictureKey>,
    /// When the panels are to be drawn again even with no input.
    repaint_at: Option<Instant>,
    /// The length of the frame, in seconds.
    step: f32,
    /// How many messages of the log the panels have seen.
    messages: u64,
}

/// What decides the picture, its content aside.
#[derive(PartialEq)]
struct PictureKey {
    camera: Camera,
    lamp: bool,
    settings: Settings,
    texture: TextureView,
    scrolled_glyphs: Option<f32>,
    size: [u32; 2],
}

impl Workbench {
    /// `format` is that of the targets of [`Workbench::draw`].
    pub fn new(args: &Args, mut stage: Stage, format: wgpu::TextureFormat) -> Self {
        let catalog_watcher = CatalogWatcher::start(stage.assets.clone(), &args.built);
        let greeting = format!("Drawing with {}. F1 lists the keys.", stage.recording.adapter());
        stage.log.add(Level::Note, greeting);
        stage.plays_on_opening = true;
        stage.subject.play();
        // Coarse chunks enclose the fine ones, so a camera in a cave needs the fine ones first.
        stage.settle();
        let context = egui::Context::default();
        panels::apply_theme(&context);
        // On a slow frame a click's two halves come seconds apart.
        context.options_mut(|options| options.input_options.max_click_duration = f64::INFINITY);
        Self {
            catalog_watcher,
            panels: Panels::new(args, &stage),
            painter: Painter::new(&stage.graphics, format),
            stage,
            context,
            shapes: Vec::new(),
            picture_size: args.size,
            drawn: None,
            repaint_at: None,
            step: 0.0,
            messages: 0,
        }
    }

    /// Quits, or first asks what is to become of unsaved edits.
    pub fn ask_to_quit(&mut self) {
        self.panels.ask_to_quit(&self.stage);
    }

    pub fn has_quit(&self) -> bool {
        self.panels.has_quit
    }

    /// Runs commands as they are typed, up to the first that fails.
    pub fn run_line(&mut self, line: &str) {
        self.stage.log.add(Level::Typed, line);
        match Command::parse_all(line) {
            Ok(commands) => self.run(&commands),
            Err(problem) => self.stage.log.add(Level::Error, problem),
        }
    }

    fn run(&mut self, commands: &[Command]) {
        for command in commands {
            self.drawn = None;
            if let Err(problem) = command.run(&mut self.stage) {
                return self.stage.log.add(Level::Error, problem);
            }
        }
    }

    /// Carries on with a new device after the old one was lost.
    pub fn replace_graphics(
        &mut self,
        graphics: Graphics,
        format: wgpu::TextureFormat,
    ) -> Result<()> {
        self.painter = Painter::new(&graphics, format);
        self.painter.restore_glyphs(&graphics, &self.context);
        self.drawn = None;
        self.stage.replace_graphics(graphics)
    }

    /// Moves loading and animation on. Returns whether a frame is due even with no input.
    pub fn advance(&mut self, seconds: f32) -> bool {
        self.step = seconds;
        if self.stage.update(seconds) || self.panels.draws_always {
            self.drawn = None;
        }
        let listed = self.catalog_watcher.take().map(|listed| match listed {
            Ok(catalog) => self.panels.set_catalog(catalog),
            Err(error) => self.stage.log.add(Level::Warning, error),
        });
        self.stage.collect_gpu_times()
            || self.drawn.is_none()
            || listed.is_some()
            || self.messages != self.stage.log.count()
            || self.repaint_at.is_some_and(|at| at <= Instant::now())
    }

    /// Lays the panels out, and does what the input asks for.
    pub fn interact(&mut self, mut input: RawInput) -> PlatformOutput {
        let events = std::mem::take(&mut input.events);
        let mut batches: Vec<_> = events.chunk_by(|a, b| !is_press(a) && !is_press(b)).collect();
        batches.resize(batches.len().max(1), &[]);
        let mut requests = PlatformOutput::default();
        for batch in &batches {
            let mut input = input.clone();
            input.events = batch.to_vec();
            requests.append(self.run_pass(input, self.step / batches.len() as f32));
        }
        requests
    }

    fn run_pass(&mut self, input: RawInput, seconds: f32) -> PlatformOutput {
        self.messages = self.stage.log.count();
        let output = self.context.run_ui(input, |ui| self.panels.show(ui, &mut self.stage));
        self.painter.update_textures(&self.stage.graphics, output.textures_delta);
        self.shapes = output.shapes;
        let root = output.viewport_output.get(&ViewportId::ROOT);
        self.repaint_at = root.and_then(|root| Instant::now().checked_add(root.repaint_delay));

        let outcome = self.panels.finish(&mut self.stage, seconds);
        let limit = self.stage.graphics.device.limits().max_texture_dimension_2d;
        self.picture_size = outcome.picture_size.map(|side| side.clamp(1, limit));
        self.run(&outcome.commands);
        outcome.typed.iter().for_each(|line| self.run_line(line));
        if self.drawn.as_ref() != Some(&self.picture_key()) {
            // The panels show things as they were before this input, and a held key goes on.
            self.repaint_at = Some(Instant::now());
        }
        output.platform_output
    }

    pub fn draw(&mut self, target: &wgpu::TextureView) -> Result<()> {
        let picture_key = Some(self.picture_key());
        if self.drawn != picture_key {
            let picture = self.painter.picture(&self.stage.graphics, self.picture_size);
            self.stage.draw(picture)?;
            self.drawn = picture_key;
        }
        let scale = self.context.pixels_per_point();
        let meshes = self.context.tessellate(self.shapes.clone(), scale);
        self.painter.paint(&self.stage.graphics, &meshes, scale, target);
        self.stage.graphics.check()
    }

    fn picture_key(&self) -> PictureKey {
        PictureKey {
            camera: self.stage.camera,
            lamp: self.stage.lamp,
            settings: self.stage.renderer.settings().clone(),
            texture: self.stage.subject.texture_controls.view,
            scrolled_glyphs: self.stage.subject.glyphs.as_ref().map(|glyphs| glyphs.scrolled),
            size: self.picture_size,
        }
    }
}

/// egui takes a frame's events as simultaneous, and would lose all but one of the clicks and typed
/// lines that pile up during a slow frame. So each of these gets a pass of its own.
fn is_press(event: &Event) -> bool {
    matches!(event, Event::PointerButton { .. } | Event::Key { .. })
}
