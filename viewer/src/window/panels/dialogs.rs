//! What is shown over everything else.

use egui::{Grid, Id, Modal, RichText, Ui};

use super::{Dialog, Panels, widgets::theme};
use crate::{cli::key_help::KEYS, log::Level, stage::Stage};

impl Panels {
    pub(super) fn show_dialog(&mut self, ui: &Ui, stage: &mut Stage) {
        let Some(dialog) = self.dialog else { return };
        let frame = egui::Frame::popup(ui.style()).inner_margin(18);
        let modal = Modal::new(Id::unique(dialog as u8)).frame(frame);
        let shown = modal.show(ui, |ui| match dialog {
            Dialog::Keys => keys(ui),
            Dialog::UnsavedEdits => self.unsaved_edits(ui, stage),
        });
        // Esc is left to the keyboard, since the same press may have opened the dialog.
        if shown.backdrop_response.clicked() {
            self.dialog = None;
        }
    }

    fn unsaved_edits(&mut self, ui: &mut Ui, stage: &mut Stage) {
        ui.heading("Save the edits before quitting?");
        let worlds: Vec<_> = stage.edit_history.unsaved().map(String::from).collect();
        for world in &worlds {
            ui.weak(format!("{world} to {}", stage.edit_history.file(world).display()));
        }
        ui.add_space(8.0);
        ui.horizontal(|ui| {
            if ui.button("Save and quit").clicked() {
                let save = |world: &String| {
                    stage.edit_history.save(world, &stage.edit_history.file(world))
                };
                match worlds.iter().try_for_each(save) {
                    Ok(()) => self.has_quit = true,
                    Err(problem) => {
                        stage.log.add(Level::Error, problem);
                        self.dialog = None;
                        self.show_console(true);
                    }
                }
            }
            self.has_quit |= ui.button("Discard").clicked();
            if ui.button("Cancel").clicked() {
                self.dialog = None;
            }
        });
    }
}

fn keys(ui: &mut Ui) {
    ui.heading("Keys");
    ui.add_space(6.0);
    let grid = Grid::new("keys").spacing([24.0, 3.0]).min_row_height(16.0);
    grid.show(ui, |ui| {
        for (key, does) in KEYS {
            ui.label(RichText::new(*key).monospace().color(theme::BLUE));
            ui.label(*does);
            ui.end_row();
        }
    });
}
