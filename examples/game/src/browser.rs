//! The game on a canvas. `../web/main.js` gives it input, and calls it for each frame.

use std::sync::mpsc;

use lodestone_game::{FIRST_SCENE, Game, Input, Mixer, PLATFORMS};
use lodestone_runtime::{
    Assets,
    render::{self, Offscreen, Renderer},
    wgpu::{self, CurrentSurfaceTexture},
};
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

type Result<T> = std::result::Result<T, JsError>;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

/// Without this, a panic shows only as "unreachable".
pub fn show_panics() {
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
}

fn thrown(error: impl std::fmt::Display) -> JsError {
    JsError::new(&error.to_string())
}

#[wasm_bindgen]
pub struct Player {
    game: Game,
    renderer: Renderer,
    mixer: Option<Mixer>,
    device: wgpu::Device,
    queue: wgpu::Queue,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    device_loss: mpsc::Receiver<String>,
}

#[wasm_bindgen]
impl Player {
    /// Opens the build that suits the GPU, and starts to load the first level.
    pub async fn start(canvas: HtmlCanvasElement) -> Result<Player> {
        let instance = wgpu::Instance::default();
        let adapter = instance.request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&render::device_descriptor(&adapter)).await?;
        let (lose, device_loss) = mpsc::channel();
        device.set_device_lost_callback(move |_, message| _ = lose.send(message));

        let assets = Assets::builder().open_for_gpu(&device, &queue, &PLATFORMS).await?;
        // Fine mips and LODs wait until a frame shows that they are needed.
        assets.expect_needs();

        let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
        let config = surface.get_default_config(&adapter, 0, 0);
        let config = config.ok_or_else(|| thrown("the GPU cannot draw on this canvas"))?;
        let renderer = Renderer::new(&device, &queue).map_err(thrown)?;
        let game = Game::new(&assets, FIRST_SCENE);
        Ok(Self { game, renderer, mixer: None, device, queue, surface, config, device_loss })
    }

    /// Runs one frame; see `Input`.
    pub fn update(
        &mut self,
        walk: f32,
        turn: f32,
        jump: bool,
        dig: bool,
        seconds: f32,
    ) -> Result<()> {
        if let Ok(message) = self.device_loss.try_recv() {
            return Err(thrown(format!("the GPU was lost; reload the page. {message}")));
        }
        self.game.update(Input { walk, turn, jump, dig }, seconds).map_err(thrown)?;
        let failure = self.game.level().and_then(|level| level.ground.world()?.errors().next());
        failure.map_or(Ok(()), |error| Err(error.into()))
    }

    /// Draws on the canvas, which gets this many pixels.
    pub fn draw(&mut self, width: u32, height: u32) -> Result<()> {
        let largest = self.device.limits().max_texture_dimension_2d;
        let size = (width.clamp(1, largest), height.clamp(1, largest));
        if size != (self.config.width, self.config.height) {
            (self.config.width, self.config.height) = size;
            self.surface.configure(&self.device, &self.config);
        }
        if let CurrentSurfaceTexture::Success(image) = self.surface.get_current_texture() {
            let view = image.texture.create_view(&Default::default());
            self.game.draw(&mut self.renderer, &view).map_err(thrown)?;
            self.queue.present(image);
        }
        self.renderer.shader_errors().iter().for_each(|error| log_error(&error.to_string()));
        Ok(())
    }

    /// The next stereo frames of sound. The first call starts it.
    pub fn mix(&mut self, frames: usize) -> Vec<f32> {
        let mut samples = vec![0.0; 2 * frames];
        self.mixer.get_or_insert_with(|| self.game.start_sound()).mix(&mut samples);
        samples
    }

    /// A promise of the level's picture, as rows of RGBA bytes.
    pub fn screenshot(&mut self, width: u32, height: u32) -> Result<JsValue> {
        self.game.level().ok_or_else(|| thrown("the level is still loading"))?;
        let target = Offscreen::new(&self.device, width, height);
        self.game.draw(&mut self.renderer, target.view()).map_err(thrown)?;
        let (device, queue) = (self.device.clone(), self.queue.clone());
        let pixels =
            async move { Ok(target.read_async(&device, &queue).await.map_err(thrown)?.into()) };
        Ok(wasm_bindgen_futures::future_to_promise(pixels).into())
    }

    /// How far the level has loaded, from 0 to 1, or `undefined` while it is being played.
    pub fn progress(&mut self) -> Option<f32> {
        self.game.level().is_none().then(|| self.game.progress())
    }

    #[wasm_bindgen(js_name = isSettled)]
    pub fn is_settled(&self) -> bool {
        self.game.is_settled()
    }
}
