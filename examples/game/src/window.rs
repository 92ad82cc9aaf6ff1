//! The window, its keys and its surface. Nothing here is particular to Lodestone.

use std::{collections::HashSet, sync::Arc, time::Instant};

use lodestone_game::{Game, Input, Result};
use lodestone_runtime::{
    render::Renderer,
    wgpu::{self, CurrentSurfaceTexture},
};
use winit::{
    application::ApplicationHandler,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, EventLoop},
    keyboard::{KeyCode, PhysicalKey},
    window::{Window, WindowId},
};

pub struct Graphics {
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

/// Runs the game until its window is closed.
pub fn play(game: Game, graphics: Graphics) -> Result<()> {
    let mut app = App {
        game,
        graphics,
        shown: None,
        keys: HashSet::new(),
        last_frame: Instant::now(),
        outcome: Ok(()),
    };
    EventLoop::new()?.run_app(&mut app)?;
    app.outcome
}

struct App {
    game: Game,
    graphics: Graphics,
    shown: Option<Shown>,
    keys: HashSet<KeyCode>,
    last_frame: Instant,
    outcome: Result<()>,
}

struct Shown {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    renderer: Renderer,
}

impl App {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<()> {
        let graphics = &self.graphics;
        let attributes = Window::default_attributes().with_title("Lodestone");
        let window = Arc::new(events.create_window(attributes)?);
        let surface = graphics.instance.create_surface(window.clone())?;
        let config = surface.get_default_config(&graphics.adapter, 0, 0);
        let mut config = config.ok_or("the GPU cannot draw in this window")?;
        config.present_mode = wgpu::PresentMode::AutoVsync;
        window.request_redraw();
        self.shown = Some(Shown {
            renderer: Renderer::new(&graphics.device, &graphics.queue)?,
            window,
            surface,
            config,
        });
        Ok(())
    }

    fn input(&self) -> Input {
        use KeyCode::*;
        let held = |keys: &[KeyCode]| keys.iter().any(|key| self.keys.contains(key));
        let axis = |more, less| f32::from(held(more)) - f32::from(held(less));
        Input {
            walk: axis(&[KeyW, ArrowUp], &[KeyS, ArrowDown]),
            turn: axis(&[KeyA, ArrowLeft], &[KeyD, ArrowRight]),
            jump: held(&[Space]),
            dig: held(&[KeyE]),
        }
    }

    fn frame(&mut self) -> Result<()> {
        let seconds = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
        let seconds = seconds.as_secs_f32().min(0.1);
        self.game.update(self.input(), seconds)?;

        let Some(shown) = &mut self.shown else {
            return Ok(());
        };
        shown.window.request_redraw();
        let size: (u32, u32) = shown.window.inner_size().into();
        if size.0 == 0 || size.1 == 0 {
            return Ok(());
        }
        if size != (shown.config.width, shown.config.height) {
            (shown.config.width, shown.config.height) = size;
            shown.surface.configure(&self.graphics.device, &shown.config);
        }
        match shown.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(image) | CurrentSurfaceTexture::Suboptimal(image) => {
                let view = image.texture.create_view(&Default::default());
                self.game.draw(&mut shown.renderer, &view)?;
                self.graphics.queue.present(image);
            }
            // The next frame configures the surface again.
            _ => shown.config.width = 0,
        }
        Ok(())
    }

    fn end_on_error(&mut self, events: &ActiveEventLoop, result: Result<()>) {
        if result.is_err() {
            self.outcome = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let result = self.open(events);
        self.end_on_error(events, result);
    }

    fn suspended(&mut self, _: &ActiveEventLoop) {
        self.shown = None;
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.shown = None;
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match event {
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::Focused(false) => self.keys.clear(),
            WindowEvent::KeyboardInput { event, .. } => match event.physical_key {
                PhysicalKey::Code(KeyCode::Escape) => events.exit(),
                PhysicalKey::Code(key) if event.state.is_pressed() => drop(self.keys.insert(key)),
                PhysicalKey::Code(key) => drop(self.keys.remove(&key)),
                PhysicalKey::Unidentified(_) => {}
            },
            WindowEvent::RedrawRequested => {
                let result = self.frame();
                self.end_on_error(events, result);
            }
            _ => {}
        }
    }
}
