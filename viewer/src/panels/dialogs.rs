//! What is shown over everything else.

use egui::{Grid, Id, Modal, RichText, Ui};

use super::{Dialog, Panels, keys::KEYS, theme};

impl Panels {
    pub(super) fn show_dialog(&mut self, ui: &Ui) {
        let Some(dialog) = self.dialog else { return };
        let frame = egui::Frame::popup(ui.style()).inner_margin(18);
        let modal = Modal::new(Id::unique(dialog as u8)).frame(frame);
        let shown = modal.show(ui, |ui| match dialog {
            Dialog::Keys => keys(ui),
        });
        if shown.should_close() {
            self.dialog = None;
        }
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
