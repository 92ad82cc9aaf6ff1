//! The workbench drawn off screen, so that tests can press its keys and click on its words.

use std::error::Error;

use clap::Parser;
use egui::{Event, Pos2, RawInput, Rect, Shape};
use lodestone_runtime::{render::Offscreen, wgpu};

use super::workbench::Workbench;
use crate::{
    cli::args::Args,
    graphics::{self, Graphics},
    stage::{self, Stage},
};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const FRAME_SECONDS: f32 = 1.0 / 60.0;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The viewer's window without the window. It is no stable interface.
pub struct Headless {
    workbench: Workbench,
    /// The window's size in pixels.
    pub size: [u32; 2],
    time: f64,
}

impl Headless {
    /// Takes the viewer's arguments.
    pub fn open(args: &[&str]) -> Result<Self> {
        let args = Args::try_parse_from([&["viewer"], args].concat())?;
        let (assets, asset) = stage::open(&args, true)?;
        let graphics = Graphics::new(&graphics::instance(), None)?;
        let stage = Stage::new(&args, assets, &asset, graphics)?;
        Ok(Self { workbench: Workbench::new(&args, stage, FORMAT), size: args.size, time: 0.0 })
    }

    /// One frame of 1/60 s, not drawn.
    pub fn step(&mut self, events: Vec<Event>) -> Result<()> {
        self.time += f64::from(FRAME_SECONDS);
        self.workbench.advance(FRAME_SECONDS);
        let size = self.size.map(|side| side as f32);
        self.workbench.interact(RawInput {
            screen_rect: Some(Rect::from_min_size(Pos2::ZERO, size.into())),
            time: Some(self.time),
            events,
            ..RawInput::default()
        });
        if self.workbench.stage.graphics.is_lost() {
            let graphics = Graphics::new(&graphics::instance(), None)?;
            self.workbench.replace_graphics(graphics, FORMAT)?;
        }
        Ok(())
    }

    /// Draws the last step once loading has settled, and returns RGBA bytes.
    pub fn draw(&mut self) -> Result<Vec<u8>> {
        self.workbench.stage.settle();
        self.step(Vec::new())?;
        let [width, height] = self.size;
        let target = Offscreen::new(&self.workbench.stage.graphics.device, width, height);
        self.workbench.draw(target.view())?;
        let Graphics { device, queue, .. } = &self.workbench.stage.graphics;
        Ok(target.read(device, queue)?)
    }

    /// Each piece of text that can be seen, and its place.
    pub fn texts(&self) -> Vec<(String, Rect)> {
        let mut texts = Vec::new();
        for clipped in &self.workbench.shapes {
            collect_texts(&clipped.shape, clipped.clip_rect, &mut texts);
        }
        texts
    }

    /// Whether the user has quit.
    pub fn has_quit(&self) -> bool {
        self.workbench.has_quit()
    }
}

fn collect_texts(shape: &Shape, clip: Rect, texts: &mut Vec<(String, Rect)>) {
    match shape {
        Shape::Vec(shapes) => shapes.iter().for_each(|shape| collect_texts(shape, clip, texts)),
        Shape::Text(text) => {
            let place = text.visual_bounding_rect().intersect(clip);
            texts.extend(place.is_positive().then(|| (text.galley.text().into(), place)));
        }
        _ => {}
    }
}
