//! A voxel world's brush, edits and lights.

use egui::{Button, ComboBox, Label, Rgba, Sense, Slider, SliderClamping, Ui, vec2};
use lodestone_runtime::{
    formats::world::VoxelMaterial,
    voxel::{VoxelWorld, World},
};

use super::{Panels, brush::Brush, theme};
use crate::{console::Command, edit::Edit, ledger::Ledger, stage::Stage};

impl Panels {
    pub(super) fn world_sections(&mut self, ui: &mut Ui, stage: &Stage) {
        if let Some(streamed) = &stage.subject.world
            && let Some(world) = streamed.world()
        {
            theme::section(ui, "Edits");
            theme::form(ui, "brush", |ui| self.brush_rows(ui, world));
            self.edit_buttons(ui, streamed, &stage.ledger);
            theme::section(ui, "Light gains");
            theme::form(ui, "gains", |ui| self.gain_rows(ui, streamed, world));
        }
    }

    fn brush_rows(&mut self, ui: &mut Ui, world: &World) {
        ui.label("Radius").on_hover_text("In voxels: [ and ]");
        ui.add(Slider::new(&mut self.brush.radius, Brush::RADII).step_by(0.5));
        ui.end_row();

        let Some(chosen) = self.brush.material_in(world.descriptor()) else {
            return;
        };
        (ui.label("Material")).on_hover_text("A middle click picks one from the picture");
        ui.horizontal(|ui| {
            swatch(ui, chosen);
            let list = ComboBox::from_id_salt("material").width(ui.available_width());
            list.truncate()
                .selected_text(&chosen.name)
                .show_ui(ui, |ui| {
                    for material in &world.descriptor().materials {
                        ui.horizontal(|ui| {
                            swatch(ui, material);
                            ui.selectable_value(
                                &mut self.brush.material,
                                material.id,
                                &material.name,
                            );
                        });
                    }
                });
        });
        ui.end_row();
    }

    fn edit_buttons(&mut self, ui: &mut Ui, world: &VoxelWorld, ledger: &Ledger) {
        let name = world.handle().name();
        let is_unsaved = ledger.unsaved().any(|unsaved| unsaved == name);
        let file = ledger.file(name);
        ui.horizontal_wrapped(|ui| {
            for (label, is_enabled, edit) in [
                ("Undo", ledger.can_undo(world), Edit::Undo),
                ("Clear", !world.edits().is_empty(), Edit::Clear),
                ("Save", is_unsaved, Edit::Save(None)),
            ] {
                if ui.add_enabled(is_enabled, Button::new(label)).clicked() {
                    self.outcome.commands.push(Command::Edit(edit));
                }
            }
            let file = egui::RichText::new(file.display().to_string());
            ui.add(Label::new(file.weak()).truncate());
        });
    }

    fn gain_rows(&mut self, ui: &mut Ui, streamed: &VoxelWorld, world: &World) {
        for (name, group) in world.light_groups() {
            ui.horizontal(|ui| {
                ui.set_max_width(96.0);
                ui.add(Label::new(name).truncate());
            });
            let mut gain = streamed.gains().get(group);
            let slider = Slider::new(&mut gain, 0.0..=4.0).clamping(SliderClamping::Edits);
            if ui.add(slider.max_decimals(2)).changed() {
                (self.outcome.commands).push(Command::Gain(name.into(), gain));
            }
            ui.end_row();
        }
    }
}

fn swatch(ui: &mut Ui, material: &VoxelMaterial) {
    let [red, green, blue] = material.color;
    let (rect, _) = ui.allocate_exact_size(vec2(14.0, 14.0), Sense::hover());
    (ui.painter()).rect_filled(rect, 3, Rgba::from_rgb(red, green, blue));
}
