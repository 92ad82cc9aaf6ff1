//! The workbench drawn off screen, so that tests can press its keys and click on its words.

use std::error::Error;

use clap::Parser;
use egui::{Event, Pos2, RawInput, Rect, Shape};
use lodestone_runtime::{render::Offscreen, wgpu};

use super::Workbench;
use crate::{
    args::Args,
    graphics::{self, Graphics},
    stage::{self, Stage},
};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const FRAME_SECONDS: f32 = 1.0 / 60.0;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The viewer's window without the window. It is no stable interface.
pub struct Headless {
    bench: Workbench,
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
        Ok(Self {
            bench: Workbench::new(&args, stage, FORMAT),
            size: args.size,
            time: 0.0,
        })
    }

    /// One frame of 1/60 s, not drawn.
    pub fn step(&mut self, events: Vec<Event>) -> Result<()> {
        self.time += f64::from(FRAME_SECONDS);
        self.bench.advance(FRAME_SECONDS);
        let size = self.size.map(|side| side as f32);
        self.bench.interact(RawInput {
            screen_rect: Some(Rect::from_min_size(Pos2::ZERO, size.into())),
            time: Some(self.time),
            events,
            ..RawInput::default()
        });
        if self.bench.stage.graphics.is_lost() {
            let graphics = Graphics::new(&graphics::instance(), None)?;
            self.bench.replace_graphics(graphics, FORMAT)?;
        }
        Ok(())
    }

    /// Draws the last step once loading has settled, and returns RGBA bytes.
    pub fn draw(&mut self) -> Result<Vec<u8>> {
        self.bench.stage.settle();
        self.step(Vec::new())?;
        let [width, height] = self.size;
        let target = Offscreen::new(&self.bench.stage.graphics.device, width, height);
        self.bench.draw(target.view())?;
        let Graphics { device, queue, .. } = &self.bench.stage.graphics;
        Ok(target.read(device, queue)?)
    }

    /// Each piece of text that can be seen, and its place.
    pub fn texts(&self) -> Vec<(String, Rect)> {
        let mut texts = Vec::new();
        for clipped in &self.bench.shapes {
            collect_texts(&clipped.shape, clipped.clip_rect, &mut texts);
        }
        texts
    }

    /// Whether the user has quit.
    pub fn has_quit(&self) -> bool {
        self.bench.has_quit()
    }
}

fn collect_texts(shape: &Shape, clip: Rect, texts: &mut Vec<(String, Rect)>) {
    match shape {
        Shape::Vec(shapes) => shapes.iter().for_each(|it| collect_texts(it, clip, texts)),
        Shape::Text(text) => {
            let place = text.visual_bounding_rect().intersect(clip);
            texts.extend(
                place
                    .is_positive()
                    .then(|| (text.galley.text().into(), place)),
            );
        }
        _ => {}
    }
}
