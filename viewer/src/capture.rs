//! Drawing with no display: `--screenshot` and `--path`.

use std::{fs, path::Path};

use image::{ExtendedColorType, ImageFormat};
use lodestone_runtime::render::Offscreen;

use crate::{
    args::Args,
    console::Command,
    error::{Error, Result},
    graphics::{self, Graphics},
    outputs,
    path::{self, Step},
    stage::{self, Stage},
};

const FRAME_SECONDS: f32 = 1.0 / 60.0;

pub fn run(args: &Args) -> Result<()> {
    // Mistakes that are cheap to find are found before the device is made.
    let steps = args.path.as_deref().map(path::read).transpose()?;
    outputs::check(args, steps.as_ref().map_or(0, Vec::len))?;
    let (assets, asset) = stage::open(args, false)?;
    let (graphics, target) = open_target(args.size)?;
    let mut capture = Capture {
        stage: Stage::new(args, assets, &asset, graphics)?,
        target,
        size: args.size,
    };
    for (frame, step) in steps.iter().flatten().enumerate() {
        capture.follow(step, frame == 0)?;
        let file = (args.frames.as_ref()).map(|folder| outputs::frame_file(folder, frame));
        capture.draw(FRAME_SECONDS, file.as_deref())?;
    }
    if let Some(file) = &args.screenshot {
        capture.stage.settle();
        capture.draw(0.0, Some(file))?;
    }
    capture.stage.finish(args)
}

struct Capture {
    stage: Stage,
    target: Offscreen,
    size: [u32; 2],
}

impl Capture {
    fn follow(&mut self, step: &Step, is_first: bool) -> Result<()> {
        self.stage.place_camera(step.camera);
        let mut must_settle = is_first;
        for command in &step.commands {
            command
                .run(&mut self.stage)
                .map_err(|problem| Error::Path {
                    place: step.place.clone(),
                    problem,
                })?;
            // A gain is to show on its own frame, and light is mixed on workers.
            must_settle |= matches!(command, Command::Gain(..) | Command::Open(_));
            self.stage.place_camera(step.camera);
            if self.stage.graphics.is_lost() {
                let (graphics, target) = open_target(self.size)?;
                self.stage.replace_graphics(graphics)?;
                self.target = target;
            }
        }
        if must_settle {
            self.stage.settle();
        }
        Ok(())
    }

    fn draw(&mut self, seconds: f32, file: Option<&Path>) -> Result<()> {
        self.stage.update(seconds);
        self.stage.subject.check()?;
        self.stage.draw(self.target.view())?;
        let graphics = &self.stage.graphics;
        let Some(file) = file else {
            graphics.wait();
            return Ok(());
        };
        let rgba = self.target.read(&graphics.device, &graphics.queue)?;
        graphics.check()?;
        let rgb: Vec<u8> = rgba.chunks(4).flat_map(|it| &it[..3]).copied().collect();
        let [width, height] = self.size;
        make_parent(file)?;
        let format = ImageFormat::from_path(file).unwrap_or(ImageFormat::Png);
        image::save_buffer_with_format(file, &rgb, width, height, ExtendedColorType::Rgb8, format)
            .map_err(|error| Error::write(file, error))
    }
}

fn open_target([width, height]: [u32; 2]) -> Result<(Graphics, Offscreen)> {
    let graphics = Graphics::new(&graphics::instance(), None)?;
    let limit = graphics.device.limits().max_texture_dimension_2d;
    Error::check_size([width, height], limit)?;
    let target = Offscreen::new(&graphics.device, width, height);
    Ok((graphics, target))
}

/// Makes the folder that `file` is to be written in.
pub fn make_parent(file: &Path) -> Result<()> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all);
    made.map_err(|error| Error::write(file, error))
}
