//! The panels, laid out around the picture.
//!
//! They change the camera and the renderer's settings directly. Whatever else they want done goes
//! through a console [`Command`], so that the mouse can do nothing that a path file cannot.

mod bars;
mod browser;
mod brush;
mod console;
mod dialogs;
mod keys;
mod tabs;
mod texture_bar;
mod timeline;
mod viewport;
mod widgets;

use egui::{CentralPanel, Frame, Panel, ScrollArea, Ui};
use lodestone_runtime::AssetId;

pub use self::widgets::theme::apply as apply_theme;
use self::{
    browser::Browser,
    brush::Brush,
    console::Console,
    keys::Keyboard,
    tabs::{facts, graphs, render, streaming, world},
    widgets::theme,
};
use super::{
    camera_controls::{Controls, Steering},
    catalog::Catalog,
};
use crate::{
    cli::args::{Args, Switch},
    console::Command,
    stage::Stage,
};

/// A window that is smaller than this many points opens with no panels.
const ROOM_FOR_PANELS: egui::Vec2 = egui::vec2(800.0, 450.0);

pub struct Panels {
    /// `None` leaves it to the window's size.
    visible: Option<bool>,
    shows_browser: bool,
    shows_console: bool,
    shows_timeline: bool,
    tab: Option<Tab>,
    dialog: Option<Dialog>,
    pub has_quit: bool,
    /// Whether the scene is to be drawn even when it does not change, for the graphs.
    pub draws_always: bool,
    browser: Browser,
    brush: Brush,
    console: Console,
    keyboard: Keyboard,
    controls: Controls,
    /// The asset that the controls are paced for.
    subject: AssetId,
    /// Whether the first view is yet to be fitted to the space between the panels.
    must_reframe: bool,
    outcome: PanelOutput,
}

/// A page of the panel on the right.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    Asset,
    Render,
    Streaming,
    Graphs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialog {
    Keys,
    UnsavedEdits,
}

/// What one frame of the panels asks for.
#[derive(Default)]
pub struct PanelOutput {
    pub commands: Vec<Command>,
    /// Lines from the console.
    pub typed: Vec<String>,
    /// In pixels.
    pub picture_size: [u32; 2],
    steering: Steering,
}

impl Panels {
    pub fn new(args: &Args, stage: &Stage) -> Self {
        let subject = stage.subject.asset();
        Self {
            visible: args.panels.map(|switch| switch == Switch::On),
            shows_browser: true,
            shows_console: false,
            shows_timeline: false,
            tab: Some(Tab::Asset),
            dialog: None,
            has_quit: false,
            draws_always: false,
            browser: Browser::new(subject),
            brush: Brush::default(),
            console: Console::default(),
            keyboard: Keyboard::default(),
            controls: controls_for(stage),
            subject,
            must_reframe: args.camera.is_none(),
            outcome: PanelOutput::default(),
        }
    }

    pub fn set_catalog(&mut self, catalog: Catalog) {
        self.browser.set_catalog(catalog);
    }

    pub fn ask_to_quit(&mut self, stage: &Stage) {
        match stage.edit_history.unsaved().next() {
            Some(_) => self.dialog = Some(Dialog::UnsavedEdits),
            None => self.has_quit = true,
        }
    }

    /// One pass of egui. A frame has one or more, and then [`Panels::finish`].
    pub fn show(&mut self, ui: &mut Ui, stage: &mut Stage) {
        self.follow_subject(stage);
        let room = ui.available_size();
        let fits = room.x >= ROOM_FOR_PANELS.x && room.y >= ROOM_FOR_PANELS.y;
        let visible = self.visible.unwrap_or(fits);
        self.read_keys(ui, stage, visible);
        if visible {
            self.show_edges(ui, stage, room, fits);
        }
        let frame = CentralPanel::default().frame(Frame::NONE);
        frame.show(ui, |ui| self.viewport(ui, stage, visible));
        self.show_dialog(ui, stage);
        self.keyboard.end_pass(ui);
    }

    /// Moves the camera by `seconds` of the frame's input, and hands over the rest.
    pub fn finish(&mut self, stage: &mut Stage, seconds: f32) -> PanelOutput {
        let outcome = std::mem::take(&mut self.outcome);
        stage.size = outcome.picture_size.map(|side| side.max(1));
        if std::mem::take(&mut self.must_reframe) {
            stage.reframe();
            self.controls = controls_for(stage);
        }
        self.controls.steer(&mut stage.camera, outcome.steering, seconds);
        outcome
    }

    /// Starts afresh when another asset has been opened.
    fn follow_subject(&mut self, stage: &mut Stage) {
        let subject = stage.subject.asset();
        if std::mem::replace(&mut self.subject, subject) != subject {
            self.browser.select(subject);
            (self.must_reframe, self.shows_timeline) = (true, false);
        }
    }

    /// Panels that a small window squeezes have other ids, so that a large one gets its own back.
    fn show_edges(&mut self, ui: &mut Ui, stage: &mut Stage, room: egui::Vec2, fits: bool) {
        let bar = theme::bar();
        Panel::top("tools").frame(bar).show(ui, |ui| self.tool_bar(ui, stage));
        Panel::bottom("status").frame(bar).show(ui, |ui| self.status_bar(ui, stage));
        let side = |panel: Panel| {
            let widths = 200.0..=(room.x * 0.4).max(200.0);
            panel.frame(theme::panel()).default_size(290.0).size_range(widths)
        };
        if self.shows_browser {
            side(Panel::left(("browser", fits))).show(ui, |ui| {
                self.browser.show(ui, stage, &mut self.outcome);
            });
        }
        if let Some(tab) = self.tab {
            side(Panel::right(("tabs", fits))).show(ui, |ui| self.show_tab(ui, stage, tab));
        }
        if self.shows_console {
            let heights = 80.0..=(room.y * 0.7).max(80.0);
            let panel = Panel::bottom(("console", fits)).frame(theme::panel());
            let panel = panel.resizable(true).default_size(210.0).size_range(heights);
            panel.show(ui, |ui| self.console.show(ui, &stage.log, &mut self.outcome));
        }
        if stage.subject.texture().is_some() {
            Panel::bottom("texture").frame(bar).show(ui, |ui| {
                texture_bar::show(ui, stage, &mut self.outcome.commands);
            });
        }
        // A bar that came and went as the camera turned would make the picture jump.
        self.shows_timeline |= timeline::is_wanted(&stage.subject.models);
        if self.shows_timeline {
            Panel::bottom("timeline").frame(bar).show(ui, |ui| {
                timeline::show(ui, &stage.subject.models, &mut self.outcome.commands);
            });
        }
    }

    fn show_tab(&mut self, ui: &mut Ui, stage: &mut Stage, tab: Tab) {
        let area = ScrollArea::vertical().id_salt(tab as u8).auto_shrink(false);
        area.show(ui, |ui| match tab {
            Tab::Asset => {
                facts::show(ui, &stage.subject);
                world::show(ui, stage, &mut self.brush, &mut self.outcome.commands);
            }
            Tab::Render => render::show(ui, stage),
            Tab::Streaming => streaming::show(ui, stage),
            Tab::Graphs => graphs::show(ui, stage, &mut self.draws_always),
        });
    }
}

fn controls_for(stage: &Stage) -> Controls {
    let distance = stage.subject.viewing_distance(&stage.camera);
    Controls::new(distance, stage.subject.is_lone_model())
}
