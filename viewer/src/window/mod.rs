//! The window: its event loop and its keys.

mod canvas;
mod controls;

use std::{
    io,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use lodestone_runtime::{AssetInfo, Assets, glam::Vec2};
use winit::{
    application::ApplicationHandler,
    dpi::PhysicalSize,
    event::{KeyEvent, MouseScrollDelta, WindowEvent},
    event_loop::{ActiveEventLoop, ControlFlow, EventLoop},
    keyboard::{KeyCode, PhysicalKey},
    window::{Window, WindowId},
};

use self::{canvas::Canvas, controls::Controls};
use crate::{
    args::Args,
    console::{Command, VIEWS},
    error::{Error, Result},
    stage::{self, Stage},
};

pub const KEYS: &str = "\
In the window:
  drag    look or orbit       W A S D  move, faster with Shift    Q E  down, up
  wheel   speed or zoom       O        fly or orbit               F    back to the first view
  L       headlamp            - =      exposure                   V    next debug view
  Space   play or pause       N        next clip                  C    print the camera
  Esc     quit                With --console, type `help` in the terminal.";

/// How often a still picture looks for a recook or a command.
const IDLE_POLL: Duration = Duration::from_millis(15);

/// A longer frame moves the camera no further than this one, so that a hitch is not a leap.
const LONGEST_STEP: Duration = Duration::from_millis(250);

pub fn run(args: &Args) -> Result<()> {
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
    event_loop.run_app(&mut app).map_err(Error::window)?;
    match (app.failure, app.session) {
        (Some(error), _) => Err(error),
        (None, Some(session)) => session.stage.finish(args),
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
    stage: Stage,
    canvas: Canvas,
    window: Arc<Window>,
    controls: Controls,
    typed: Option<mpsc::Receiver<String>>,
    picture: Picture,
    hidden: bool,
    last_tick: Instant,
}

impl Session {
    fn open(event_loop: &ActiveEventLoop, app: &App<'_>) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title(format!("{} - Lodestone", app.asset.name))
            .with_inner_size(PhysicalSize::<u32>::from(app.args.size));
        let window = Arc::new(
            event_loop
                .create_window(attributes)
                .map_err(Error::window)?,
        );
        let mut canvas = Canvas::new(window.clone());
        let graphics = canvas.open_graphics()?;
        eprintln!("Drawing with {}.\n{KEYS}", graphics.adapter.get_info().name);
        let mut stage = Stage::new(app.args, app.assets.clone(), &app.asset, graphics)?;
        stage.subject.playing = true;
        // Coarse chunks enclose the fine ones, so a camera in a cave needs the fine ones first.
        stage.settle();
        Ok(Self {
            controls: controls_for(&stage),
            stage,
            canvas,
            window,
            typed: app.args.console.then(read_lines),
            picture: Picture::Stale,
            hidden: false,
            last_tick: Instant::now(),
        })
    }

    fn handle(&mut self, event_loop: &ActiveEventLoop, event: WindowEvent) -> Result<()> {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::RedrawRequested => self.draw()?,
            WindowEvent::Resized(_) => self.picture = Picture::Stale,
            WindowEvent::Occluded(hidden) => (self.hidden, self.picture) = (hidden, Picture::Stale),
            WindowEvent::Focused(false) => self.controls.release(),
            WindowEvent::MouseInput { state, .. } => self.controls.button(state.is_pressed()),
            WindowEvent::CursorMoved { position, .. } => {
                let position = position.to_logical(self.window.scale_factor());
                self.controls.cursor(Vec2::new(position.x, position.y));
            }
            WindowEvent::MouseWheel { delta, .. } => self.controls.wheel(match delta {
                MouseScrollDelta::LineDelta(_, lines) => lines,
                MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / 40.0,
            }),
            WindowEvent::KeyboardInput {
                event:
                    KeyEvent {
                        physical_key: PhysicalKey::Code(key),
                        state,
                        repeat: false,
                        ..
                    },
                is_synthetic: false,
                ..
            } => {
                self.controls.key(key, state.is_pressed());
                match (key, state.is_pressed()) {
                    (KeyCode::Escape, true) => event_loop.exit(),
                    (_, true) => self.press(key),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn press(&mut self, key: KeyCode) {
        let stage = &mut self.stage;
        let settings = stage.renderer.settings_mut();
        match key {
            KeyCode::KeyL => stage.lamp ^= true,
            KeyCode::KeyO => self.controls.orbiting ^= true,
            KeyCode::Space => stage.subject.playing ^= true,
            KeyCode::KeyN => stage.subject.next_clip(),
            KeyCode::Minus => settings.exposure /= 2f32.sqrt(),
            KeyCode::Equal => settings.exposure *= 2f32.sqrt(),
            KeyCode::KeyV => {
                let shown = VIEWS.iter().position(|it| it.1 == settings.debug_view);
                settings.debug_view = VIEWS[shown.map_or(0, |i| i + 1) % VIEWS.len()].1;
            }
            KeyCode::KeyC => self.run("camera"),
            KeyCode::KeyF => {
                let size = self.window.inner_size();
                let aspect = size.width.max(1) as f32 / size.height.max(1) as f32;
                stage.camera = stage.subject.opening_camera(aspect);
                self.controls = controls_for(stage);
            }
            _ => return,
        }
        self.picture = Picture::Stale;
    }

    fn run(&mut self, line: &str) {
        let result = Command::parse_all(line)
            .and_then(|commands| commands.iter().try_for_each(|it| it.run(&mut self.stage)));
        if let Err(problem) = result {
            eprintln!("error: {problem}");
        }
        self.picture = Picture::Stale;
    }

    /// Moves everything on, and asks for a frame only if the picture would differ.
    fn tick(&mut self) -> Result<()> {
        while let Some(line) = self.typed.as_ref().and_then(|it| it.try_recv().ok()) {
            self.run(&line);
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
        let seconds = elapsed.min(LONGEST_STEP).as_secs_f32();
        let before = self.stage.camera;
        self.controls.steer(&mut self.stage.camera, seconds);
        let changed = self.stage.update(seconds);
        if changed || self.stage.camera != before || self.picture != Picture::Current {
            self.picture = Picture::Requested;
            self.window.request_redraw();
        }
        Ok(())
    }

    fn recover_device(&mut self) -> Result<()> {
        if self.stage.graphics.is_lost() {
            eprintln!("warning: the graphics device was lost; making a new one");
            self.stage.replace_graphics(self.canvas.open_graphics()?)?;
            self.picture = Picture::Stale;
        }
        Ok(())
    }

    fn draw(&mut self) -> Result<()> {
        let Some(image) = self.canvas.acquire(&self.stage.graphics)? else {
            self.picture = Picture::Refused(Instant::now());
            return Ok(());
        };
        self.stage
            .draw(&image.texture.create_view(&Default::default()))?;
        self.window.pre_present_notify();
        self.stage.graphics.queue.present(image);
        self.picture = Picture::Current;
        Ok(())
    }
}

fn controls_for(stage: &Stage) -> Controls {
    let distance = stage.subject.viewing_distance(&stage.camera);
    Controls::new(distance, stage.subject.is_lone_model())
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
