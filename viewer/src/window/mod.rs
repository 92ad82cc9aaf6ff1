//! The window: it hands its events to the workbench, and shows what that draws.

mod canvas;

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

use self::canvas::Canvas;
use crate::{
    args::Args,
    error::{Error, Result},
    log::{Level, escape_controls},
    outputs,
    stage::{self, Stage},
    workbench::Workbench,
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
    let event_loop = EventLoop::new().map_err(|error| {
        // winit's message starts with a path into its own source.
        let message = error.to_string();
        Error::window(message.rsplit(": ").next().unwrap_or(&message))
    })?;
    let mut app = App {
        args,
        assets,
        asset,
        session: None,
        failure: None,
    };
    let ended = event_loop.run_app(&mut app);
    // The window was destroyed, or the display or the device failed.
    if let Some(session) = app.session.as_mut().filter(|it| !it.bench.has_quit()) {
        let stage = &mut session.bench.stage;
        stage.ledger.rescue(&mut stage.log);
    }
    ended.map_err(Error::window)?;
    match (app.failure, app.session) {
        (Some(error), _) => Err(error),
        (None, Some(session)) => session.bench.stage.finish(args),
        (None, None) => Ok(()),
    }
}

struct App<'a> {
    args: &'a Args,
    assets: Assets,
    asset: AssetInfo,
    session: Option<Session>,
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
        if self.session.is_none() {
            let opened = Session::open(event_loop, self).map(|it| self.session = Some(it));
            self.stop_on_failure(event_loop, opened);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let Some(session) = &mut self.session
            && !event_loop.exiting()
        {
            let result = session.handle(event_loop, event);
            self.stop_on_failure(event_loop, result);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if let Some(session) = &mut self.session
            && !event_loop.exiting()
        {
            event_loop.set_control_flow(ControlFlow::wait_duration(IDLE_POLL));
            let result = session.tick();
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

struct Session {
    bench: Workbench,
    canvas: Canvas,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    typed: Option<mpsc::Receiver<String>>,
    picture: Picture,
    hidden: bool,
    last_tick: Instant,
}

impl Session {
    fn open(event_loop: &ActiveEventLoop, app: &App<'_>) -> Result<Self> {
        let title = title_for(&app.asset.name);
        let attributes = Window::default_attributes()
            .with_title(&title)
            .with_inner_size(PhysicalSize::<u32>::from(app.args.size));
        let window = event_loop.create_window(attributes);
        let window = Arc::new(window.map_err(Error::window)?);
        let mut canvas = Canvas::new(window.clone());
        let graphics = canvas.open_graphics()?;
        let format = canvas.format(&graphics)?;
        let largest_texture = graphics.device.limits().max_texture_dimension_2d;
        let stage = Stage::new(app.args, app.assets.clone(), &app.asset, graphics)?;
        let bench = Workbench::new(app.args, stage, format);
        let input = egui_winit::State::new(
            bench.context().clone(),
            egui::ViewportId::ROOT,
            &window,
            Some(window.scale_factor() as f32),
            None,
            Some(largest_texture as usize),
        );
        Ok(Self {
            bench,
            canvas,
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
            WindowEvent::CloseRequested => self.bench.ask_to_quit(),
            WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::Occluded(hidden) => (self.hidden, self.picture) = (hidden, Picture::Stale),
            _ => {}
        }
        if is_stale && self.picture == Picture::Current {
            self.picture = Picture::Stale;
        }
        if self.bench.has_quit() {
            event_loop.exit();
        }
        Ok(())
    }

    /// Moves everything on, and asks for a frame only if the window would differ.
    fn tick(&mut self) -> Result<()> {
        while let Some(line) = self.typed.as_ref().and_then(|it| it.try_recv().ok()) {
            self.bench.run_line(&line);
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
        let changed = self.bench.advance(elapsed.min(LONGEST_STEP).as_secs_f32());
        if changed || self.picture != Picture::Current {
            self.picture = Picture::Requested;
            self.window.request_redraw();
        }
        Ok(())
    }

    fn recover_device(&mut self) -> Result<()> {
        if self.bench.stage.graphics.is_lost() {
            let message = "the graphics device was lost; making a new one";
            self.bench.stage.log.add(Level::Warning, message);
            let graphics = self.canvas.open_graphics()?;
            let format = self.canvas.format(&graphics)?;
            self.bench.replace_graphics(graphics, format)?;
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
                self.canvas.acquire(&self.bench.stage.graphics)?
            }
        };
        let Some(image) = image else {
            self.picture = Picture::Refused(Instant::now());
            return Ok(());
        };
        (self.bench).draw(&image.texture.create_view(&Default::default()))?;
        self.window.pre_present_notify();
        self.bench.stage.graphics.queue.present(image);
        self.picture = Picture::Current;
        Ok(())
    }

    fn interact(&mut self) {
        let requests = (self.bench).interact(self.input.take_egui_input(&self.window));
        self.input.handle_platform_output(&self.window, requests);
        let title = title_for(self.bench.stage.subject.root().name());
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
