//! The game as a command, with a window or without.

use std::{process::ExitCode, thread, time::Duration};

use lodestone_game::{FIRST_SCENE, Game, Input, PLATFORMS, Result};
use lodestone_runtime::{
    Assets,
    render::{self, Offscreen, Renderer},
    wgpu,
};

use crate::{speakers, window};

pub fn main() -> ExitCode {
    let Err(error) = run() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run() -> Result<()> {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let request = render::device_descriptor(&adapter);
    let (device, queue) = pollster::block_on(adapter.request_device(&request))?;
    let opening = Assets::builder().watch(true).open_for_gpu(&device, &queue, &PLATFORMS);
    let assets = pollster::block_on(opening)?;
    let mut game = Game::new(&assets, FIRST_SCENE);

    let Some(file) = std::env::args_os().nth(1) else {
        let _speakers = speakers::open(|| game.start_sound())
            .inspect_err(|error| eprintln!("playing without sound: {error}"));
        let graphics = window::Graphics { instance, adapter, device, queue };
        return window::play(game, graphics);
    };
    let target = Offscreen::new(&device, 960, 540);
    let mut renderer = Renderer::new(&device, &queue)?;
    while !game.is_settled() {
        game.update(Input::default(), 0.0)?;
        thread::sleep(Duration::from_millis(2));
    }
    game.draw(&mut renderer, target.view())?;
    let pixels = target.read(&device, &queue)?;
    image::save_buffer(file, &pixels, 960, 540, image::ColorType::Rgba8)?;
    Ok(())
}
