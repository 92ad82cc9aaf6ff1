//! The window: it hands its events to the workbench, and shows what that draws.

mod camera_controls;
mod catalog;
mod headless;
mod painter;
mod panels;
mod surface;
mod workbench;

use std::{
    io,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use lodestone_runtime::{AssetInfo, Assets};
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::WindowEvent,
    event_loop::{ActiveEventLoop, ControlFlow, EventLoop},
    window::{Window, WindowId},
};

pub use self::headless::Headless;
use self::{surface::WindowSurface, workbench::Workbench};
use crate::{
    cli::{args::Args, outputs},
    error::{Error, Result},
    log::{Level, escape_controls},
    stage::{self, Stage},
};

/// How often a still picture looks for a recook or a command.
const IDLE_POLL: Duration = Duration::from_millis(15);

/// A longer frame moves the camera no further than this one, so that a hitch is not a leap.
const LONGEST_STEP: Duration = Duration::from_millis(250);

/// Few adapters draw a longer side, and winit panics on one that X11 cannot hold.
const LARGEST_SIDE: u32 = 16_384;

pub fn run(args: &Args) -> Result<()> {
    Error::check_size(args.size, LARGEST_SIDE)?;
    outputs::check(args, 0)?;
    let (assets, asset) = stage::open(args, true)?;
    let event_loop = EventLoop::new().map_err(Error::window)?;
    let mut app = App { args, assets, asset, open_window: None, failure: None };
    let ended = event_loop.run_app(&mut app);
    // The window was destroyed, or the display or the device failed.
    if let Some(open_window) =
        app.open_window.as_mut().filter(|open_window| !open_window.workbench.has_quit())
    {
        let stage = &mut open_window.workbench.stage;
        stage.edit_history.save_to_new_files(&mut stage.log);
    }
    ended.map_err(Error::window)?;
    match (app.failure, app.open_window) {
        (Some(error), _) => Err(error),
        (None, Some(open_window)) => open_window.workbench.stage.finish(args),
        (None, None) => Ok(()),
    }
}

struct App<'a> {
    args: &'a Args,
    assets: Assets,
    asset: AssetInfo,
    open_window: Option<OpenWindow>,
    failure: Option<Error>,
}

impl App<'_> {
    fn stop_on_failure(&mut self, event_loop: &ActiveEventLoop, result: Result<()>) {
        if let Err(error) = result {
            self.failure.get_or_insert(error);
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.open_window.is_none() {
            let opened = OpenWindow::open(event_loop, self)
                .map(|open_window| self.open_window = Some(open_window));
            self.stop_on_failure(event_loop, opened);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(open_window) = &mut self.open_window
            && !event_loop.exiting()
        {
            let result = open_window.handle(event_loop, event);
            self.stop_on_failure(event_loop, result);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(open_window) = &mut self.open_window
            && !event_loop.exiting()
        {
            event_loop.set_control_flow(ControlFlow::wait_duration(IDLE_POLL));
            let result = open_window.tick();
            self.stop_on_failure(event_loop, result);
        }
    }
}

/// Whether the window shows the stage as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Picture {
    Current,
    Stale,
    /// A redraw has been asked for. Nothing more is loaded until it comes, so that each frame
    /// uploads one frame's budget.
    Requested,
    /// The surface had no image to draw into. Waiting before the next try avoids a busy loop.
    Refused(Instant),
}

struct OpenWindow {
    workbench: Workbench,
    surface: WindowSurface,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    typed: Option<mpsc::Receiver<String>>,
    picture: Picture,
    hidden: bool,
    last_tick: Instant,
}

impl OpenWindow {
    fn open(event_loop: &ActiveEventLoop, app: &App<'_>) -> Result<Self> {
        let title = title_for(&app.asset.name);
        let attributes = Window::default_attributes()
            .with_title(&title)
            .with_inner_size(PhysicalSize::<u32>::from(app.args.size));
        let window = event_loop.create_window(attributes);
        let window = Arc::new(window.map_err(Error::window)?);
        let mut surface = WindowSurface::new(window.clone());
        let graphics = surface.open_graphics()?;
        let format = surface.format(&graphics)?;
        let largest_texture = graphics.device.limits().max_texture_dimension_2d;
        let stage = Stage::new(app.args, app.assets.clone(), &app.asset, graphics)?;
        let workbench = Workbench::new(app.args, stage, format);
        let input = egui_winit::State::new(
            workbench.context.clone(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(largest_texture as usize),
        );
        Ok(Self {
            workbench,
            surface,
            input,
            window,
            title,
            typed: app.args.console.then(read_lines),
            picture: Picture::Stale,
            hidden: false,
            last_tick: Instant::now(),
        })
    }

    fn handle(&mut self, event_loop: &ActiveEventLoop, event: WindowEvent) -> Result<()> {
        let mut is_stale = self.input.on_window_event(&self.window, &event).repaint;
        match event {
            WindowEvent::RedrawRequested => {
                self.draw()?;
                is_stale = false;
            }
            WindowEvent::CloseRequested => self.workbench.ask_to_quit(),
            WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::Occluded(hidden) => (self.hidden, self.picture) = (hidden, Picture::Stale),
            _ => {}
        }
        if is_stale && self.picture == Picture::Current {
            self.picture = Picture::Stale;
        }
        if self.workbench.has_quit() {
            event_loop.exit();
        }
        Ok(())
    }

    /// Moves everything on, and asks for a frame only if the window would differ.
    fn tick(&mut self) -> Result<()> {
        while let Some(line) = self.typed.as_ref().and_then(|lines| lines.try_recv().ok()) {
            self.workbench.run_line(&line);
            self.recover_device()?;
        }
        self.recover_device()?;
        match self.picture {
            Picture::Requested => return Ok(()),
            Picture::Refused(at) if at.elapsed() < IDLE_POLL => return Ok(()),
            _ if self.hidden => return Ok(()),
            _ => {}
        }
        let now = Instant::now();
        let elapsed = now - std::mem::replace(&mut self.last_tick, now);
        let changed = self.workbench.advance(elapsed.min(LONGEST_STEP).as_secs_f32());
        if changed || self.picture != Picture::Current {
            self.picture = Picture::Requested;
            self.window.request_redraw();
        }
        Ok(())
    }

    fn recover_device(&mut self) -> Result<()> {
        if self.workbench.stage.graphics.is_lost() {
            let message = "the graphics device was lost; making a new one";
            self.workbench.stage.log.add(Level::Warning, message);
            let graphics = self.surface.open_graphics()?;
            let format = self.surface.format(&graphics)?;
            self.workbench.replace_graphics(graphics, format)?;
            self.picture = Picture::Stale;
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<()> {
        let image = match self.window.inner_size() {
            PhysicalSize { width: 0, .. } | PhysicalSize { height: 0, .. } => None,
            _ => {
                self.interact();
                self.recover_device()?;
                self.surface.acquire(&self.workbench.stage.graphics)?
            }
        };
        let Some(image) = image else {
            self.picture = Picture::Refused(Instant::now());
            return Ok(());
        };
        self.workbench.draw(&image.texture.create_view(&Default::default()))?;
        self.window.pre_present_notify();
        self.workbench.stage.graphics.queue.present(image);
        self.picture = Picture::Current;
        Ok(())
    }

    fn interact(&mut self) {
        let requests = self.workbench.interact(self.input.take_egui_input(&self.window));
        self.input.handle_platform_output(&self.window, requests);
        let title = title_for(self.workbench.stage.subject.root().name());
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }
}

fn title_for(asset: &str) -> String {
    format!("{} - Lodestone", escape_controls(asset))
}

/// The lines that are typed or piped into the terminal.
fn read_lines() -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut lines = io::stdin().lines().map_while(io::Result::ok);
        lines.try_for_each(|line| sender.send(line))
    });
    receiver
}
