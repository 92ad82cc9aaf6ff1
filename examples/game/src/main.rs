//! The game's command. Run it in a project that has been cooked:
//!
//! ```sh
//! cargo run --release --bin game              # WASD or the arrows, Space to jump, E to dig
//! cargo run --release --bin game -- game.png  # no window: saves the first frame of play
//! ```
//!
//! With `importer cook --watch` beside it, what you save in assets-src/ shows at once.

mod window;

use std::{process::ExitCode, thread, time::Duration};

use lodestone_game::{Game, Input, Result, Screen};
use lodestone_runtime::{
    Assets,
    render::{self, Offscreen},
    wgpu,
};

fn main() -> ExitCode {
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
    let assets = Assets::builder().watch(true).open("assets-built/desktop")?;
    assets.attach_gpu(&device, &queue);
    let mut game = Game::new(&assets, "showcase.scene.toml");

    let Some(file) = std::env::args_os().nth(1) else {
        let graphics = window::Graphics { instance, adapter, device, queue };
        return window::play(game, graphics);
    };
    while game.level().is_none() || !assets.is_settled() {
        game.update(Input::default(), 1.0 / 60.0)?;
        thread::sleep(Duration::from_millis(2));
    }
    let target = Offscreen::new(&device, 960, 540);
    let format = target.view().texture().format();
    Screen::new(&device, &queue, format)?.draw(&mut game, target.view())?;
    let pixels = target.read(&device, &queue)?;
    image::save_buffer(file, &pixels, 960, 540, image::ColorType::Rgba8)?;
    Ok(())
}
