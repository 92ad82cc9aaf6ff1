//! A voxel world's brush and edits, and the gains of baked lights.

use egui::{Button, ComboBox, Label, Rgba, Sense, Slider, SliderClamping, Ui, vec2};
use lodestone_runtime::{
    formats::world::VoxelMaterial,
    voxel::{VoxelWorld, World},
};

use crate::{
    console::Command,
    stage::{Stage, edit::Edit, edit_history::EditHistory},
    window::panels::{brush::Brush, widgets::theme},
};

pub fn show(ui: &mut Ui, stage: &Stage, brush: &mut Brush, commands: &mut Vec<Command>) {
    if let Some(streamed) = &stage.subject.world
        && let Some(world) = streamed.world()
    {
        theme::section(ui, "Edits");
        theme::form(ui, "brush", |ui| brush_rows(ui, brush, world));
        edit_buttons(ui, commands, streamed, &stage.edit_history);
    }
    let gains = stage.subject.gains();
    if !gains.is_empty() {
        theme::section(ui, "Light gains");
        theme::form(ui, "gains", |ui| gain_rows(ui, commands, gains));
    }
}

fn brush_rows(ui: &mut Ui, brush: &mut Brush, world: &World) {
    ui.label("Radius").on_hover_text("In voxels: [ and ]");
    ui.add(Slider::new(&mut brush.radius, Brush::RADII).step_by(0.5));
    ui.end_row();

    let Some(chosen) = brush.material_in(world.descriptor()) else {
        return;
    };
    ui.label("Material").on_hover_text("A middle click picks one from the picture");
    ui.horizontal(|ui| {
        swatch(ui, chosen);
        let list = ComboBox::from_id_salt("material").width(ui.available_width());
        list.truncate().selected_text(&chosen.name).show_ui(ui, |ui| {
            for material in &world.descriptor().materials {
                ui.horizontal(|ui| {
                    swatch(ui, material);
                    ui.selectable_value(&mut brush.material, material.id, &material.name);
                });
            }
        });
    });
    ui.end_row();
}

fn edit_buttons(
    ui: &mut Ui,
    commands: &mut Vec<Command>,
    world: &VoxelWorld,
    edit_history: &EditHistory,
) {
    let name = world.handle().name();
    let is_unsaved = edit_history.unsaved().any(|unsaved| unsaved == name);
    let file = edit_history.file(name);
    ui.horizontal_wrapped(|ui| {
        for (label, is_enabled, edit) in [
            ("Undo", edit_history.can_undo(world), Edit::Undo),
            ("Clear", !world.edits().is_empty(), Edit::Clear),
            ("Save", is_unsaved, Edit::Save(None)),
        ] {
            if ui.add_enabled(is_enabled, Button::new(label)).clicked() {
                commands.push(Command::Edit(edit));
            }
        }
        let file = egui::RichText::new(file.display().to_string());
        ui.add(Label::new(file.weak()).truncate());
    });
}

fn gain_rows(ui: &mut Ui, commands: &mut Vec<Command>, gains: Vec<(&str, f32)>) {
    for (name, mut gain) in gains {
        ui.horizontal(|ui| {
            ui.set_max_width(96.0);
            ui.add(Label::new(name).truncate());
        });
        let slider = Slider::new(&mut gain, 0.0..=4.0).clamping(SliderClamping::Edits);
        if ui.add(slider.max_decimals(2)).changed() {
            commands.push(Command::Gain(name.into(), gain));
        }
        ui.end_row();
    }
}

fn swatch(ui: &mut Ui, material: &VoxelMaterial) {
    let [red, green, blue] = material.color;
    let (rect, _) = ui.allocate_exact_size(vec2(14.0, 14.0), Sense::hover());
    ui.painter().rect_filled(rect, 3, Rgba::from_rgb(red, green, blue));
}
