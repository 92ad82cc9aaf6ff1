//! The keyboard. Keys go by their place, so W A S D lie together on every layout.

use std::collections::HashSet;

use egui::{Event, Key, Modifiers, Ui};
use lodestone_runtime::{glam::Vec3, render::DebugView};

use super::{Dialog, Panels, brush::Tool};
use crate::{
    console::Command,
    stage::{Stage, edit::Edit},
};

#[derive(Default)]
pub(super) struct Keyboard {
    held: HashSet<Key>,
    /// Whether a widget or a menu had the keys at the end of the last pass. By the time that a pass
    /// sees Esc, egui has already taken the focus away.
    is_taken: bool,
    /// Whether the last pass had the console's key, whose character comes in the next.
    skips_text: bool,
}

impl Keyboard {
    pub fn end_pass(&mut self, ui: &Ui) {
        self.is_taken = ui.egui_wants_keyboard_input() || egui::Popup::is_any_open(ui);
    }

    /// The keys that went down in this pass.
    fn read(&mut self, ui: &Ui) -> Vec<(Key, Modifiers)> {
        let mut presses = Vec::new();
        for event in ui.input(|input| input.events.clone()) {
            match event {
                Event::Key { key, physical_key, pressed, modifiers, .. } => {
                    // Shortcuts with Ctrl go by their letter, as in other programs.
                    let place = physical_key.unwrap_or(key);
                    if !pressed {
                        self.held.remove(&place);
                    } else if self.held.insert(place) {
                        presses.push((if modifiers.command { key } else { place }, modifiers));
                    }
                }
                // A window without focus is not told of releases.
                Event::WindowFocused(false) => self.held.clear(),
                _ => {}
            }
        }
        presses
    }
}

impl Panels {
    pub(super) fn read_keys(&mut self, ui: &Ui, stage: &mut Stage, visible: bool) {
        let presses = self.keyboard.read(ui);
        if std::mem::take(&mut self.keyboard.skips_text) {
            ui.input_mut(|input| input.events.retain(|event| !matches!(event, Event::Text(_))));
        }
        let is_free = !self.keyboard.is_taken && self.dialog.is_none();
        for &(key, modifiers) in &presses {
            match (key, modifiers.command) {
                (Key::F1, _) if self.dialog == Some(Dialog::Keys) => self.dialog = None,
                (Key::Escape, _) if self.dialog.is_some() => self.dialog = None,
                _ if self.dialog.is_some() => {}
                (Key::F1, _) => self.dialog = Some(Dialog::Keys),
                (Key::F, true) => {
                    (self.visible, self.shows_browser) = (Some(true), true);
                    self.browser.focus_search();
                }
                (Key::Backtick, false) => {
                    self.keyboard.skips_text = true;
                    self.show_console(!(visible && self.shows_console));
                }
                (Key::Z, true) if is_free => self.outcome.commands.push(Command::Edit(Edit::Undo)),
                (Key::S, true) => self.outcome.commands.push(Command::Edit(Edit::Save(None))),
                (Key::H, false) if is_free => self.visible = Some(!visible),
                (_, false) if is_free && !modifiers.alt => self.press(key, modifiers, stage),
                _ => {}
            }
        }

        let modifiers = ui.input(|input| input.modifiers);
        if is_free && !modifiers.command {
            // A tap within one slow frame still counts.
            let was_tapped = |key: &Key| presses.iter().any(|(tapped, _)| tapped == key);
            let is_down = |key: &Key| self.keyboard.held.contains(key) || was_tapped(key);
            let down = |keys: [Key; 2]| f32::from(keys.iter().any(is_down));
            use Key::*;
            self.outcome.steering.travel += Vec3::new(
                down([D, ArrowRight]) - down([A, ArrowLeft]),
                down([E, PageUp]) - down([Q, PageDown]),
                down([S, ArrowDown]) - down([W, ArrowUp]),
            );
            self.outcome.steering.sprint = modifiers.shift;
        }
    }

    pub(super) fn show_console(&mut self, shown: bool) {
        self.shows_console = shown;
        if shown {
            self.visible = Some(true);
            self.console.focus();
        }
    }

    fn press(&mut self, key: Key, modifiers: Modifiers, stage: &mut Stage) {
        let (settings, models) = (stage.renderer.settings_mut(), &mut stage.subject.models);
        match key {
            Key::Escape => self.ask_to_quit(stage),
            Key::Num1 => self.brush.tool = Tool::Look,
            Key::Num2 => self.brush.tool = Tool::Dig,
            Key::Num3 => self.brush.tool = Tool::Place,
            Key::OpenBracket => self.brush.resize(-1.0),
            Key::CloseBracket => self.brush.resize(1.0),
            Key::L => stage.lamp ^= true,
            Key::O => self.controls.orbiting ^= true,
            Key::F => {
                let view = &mut stage.subject.texture_controls.view;
                (self.must_reframe, view.zoom, view.center) = (true, None, None);
            }
            Key::Space => models.playing ^= true,
            Key::N => models.next_clip(),
            Key::Minus => settings.exposure /= 2f32.sqrt(),
            Key::Equals => settings.exposure *= 2f32.sqrt(),
            Key::V => {
                let views = DebugView::ALL;
                let step = if modifiers.shift { views.len() - 1 } else { 1 };
                let shown = views.iter().position(|&view| view == settings.debug_view);
                settings.debug_view = views[(shown.unwrap_or(0) + step) % views.len()];
            }
            Key::C => self.outcome.commands.push(Command::Camera),
            _ => {}
        }
    }
}
