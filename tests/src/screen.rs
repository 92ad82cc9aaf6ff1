//! The viewer's window, driven as a user would: by its words, its keys and its pixels.

use std::{
    thread,
    time::{Duration, Instant},
};

use lodestone_viewer::{
    Headless,
    egui::{Event, Key, Modifiers, PointerButton, Pos2, Rect},
};

use crate::{Picture, Project};

/// How long [`Screen::wait_for`] waits before it fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// A window of 900×560 pixels that needs no display.
pub struct Screen(pub Headless);

impl Screen {
    /// Opens the project's desktop build with these arguments.
    pub fn open(project: &Project, args: &[&str]) -> Self {
        let built = format!("--built={}", project.built("desktop").display());
        let args = [&[built.as_str(), "--size=900x560"], args].concat();
        let mut screen = Self(Headless::open(&args).unwrap());
        screen.idle(3);
        screen
    }

    /// Lets some frames of 1/60 s pass.
    pub fn idle(&mut self, frames: usize) {
        (0..frames).for_each(|_| self.0.step(Vec::new()).unwrap());
    }

    /// Sends each event in a frame of its own, and lets the panels come to rest.
    pub fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        for event in events {
            self.0.step(vec![event]).unwrap();
        }
        self.idle(3);
    }

    /// Whether some text holds `words`.
    pub fn shows(&self, words: &str) -> bool {
        self.0.texts().iter().any(|(text, _)| text.contains(words))
    }

    /// Lets frames pass until some text holds `words`, and returns its place. A text that is just
    /// those words comes first, and among equals the one that is highest on the screen.
    #[track_caller]
    pub fn wait_for(&mut self, words: &str) -> Rect {
        let start = Instant::now();
        loop {
            let texts = self.0.texts();
            let found = texts.iter().filter(|(text, _)| text.contains(words));
            let rank = |(text, place): &&(String, Rect)| (text != words, place.top() as i32);
            if let Some((_, place)) = found.min_by_key(rank) {
                return *place;
            }
            assert!(start.elapsed() < PATIENCE, "no {words:?} in {texts:#?}");
            thread::sleep(Duration::from_millis(10));
            self.idle(1);
        }
    }

    /// Clicks on what [`Screen::wait_for`] finds.
    #[track_caller]
    pub fn click(&mut self, words: &str) {
        let at = self.wait_for(words).center();
        self.drag(PointerButton::Primary, at, at);
    }

    /// Presses a button at one place and lets go of it at another, or clicks if they are the same.
    pub fn drag(&mut self, button: PointerButton, from: Pos2, to: Pos2) {
        let change = |pos, pressed| Event::PointerButton {
            pos,
            button,
            pressed,
            modifiers: Modifiers::NONE,
        };
        let [reach, pull] = [from, to].map(Event::PointerMoved);
        let (down, up) = (change(from, true), change(to, false));
        self.send([reach, down, pull, up, Event::PointerGone]);
    }

    /// Presses a key and lets go of it.
    pub fn press(&mut self, key: Key) {
        self.send([true, false].map(|pressed| Event::Key {
            key,
            physical_key: Some(key),
            pressed,
            repeat: false,
            modifiers: Modifiers::NONE,
        }));
    }

    /// Types into the field that has the focus.
    pub fn type_text(&mut self, text: &str) {
        self.send([Event::Text(text.into())]);
    }

    /// Types a line and Enter.
    pub fn enter(&mut self, line: &str) {
        self.type_text(line);
        self.press(Key::Enter);
    }

    /// The whole window, once loading has settled.
    pub fn picture(&mut self) -> Picture {
        let [width, height] = self.0.size;
        Picture::from_rgba(width, height, &self.0.draw().unwrap())
    }
}
