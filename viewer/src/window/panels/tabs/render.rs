//! The renderer's options.

use egui::{ComboBox, Slider, SliderClamping, Ui};
use lodestone_runtime::render::{Settings, ToneMap};

use crate::{
    cli::render_options::{Field, OPTIONS},
    stage::Stage,
    window::panels::widgets::theme,
};

pub fn show(ui: &mut Ui, stage: &mut Stage) {
    theme::section(ui, "Camera");
    theme::form(ui, "camera", |ui| {
        let settings = stage.renderer.settings_mut();
        ui.label("Exposure");
        let exposure = Slider::new(&mut settings.exposure, 1.0 / 64.0..=64.0);
        ui.add(exposure.logarithmic(true).clamping(SliderClamping::Edits).max_decimals(2));
        ui.end_row();

        ui.label("Tone map");
        ui.horizontal(|ui| {
            ui.selectable_value(&mut settings.tone_map, ToneMap::Neutral, "Neutral");
            ui.selectable_value(&mut settings.tone_map, ToneMap::None, "None");
        });
        ui.end_row();

        ui.label("Field of view");
        let mut degrees = stage.camera.fov_y.to_degrees();
        let field = Slider::new(&mut degrees, 10.0..=120.0).clamping(SliderClamping::Edits);
        if ui.add(field.suffix("°").max_decimals(0)).changed() {
            stage.camera.fov_y = degrees.to_radians();
        }
        ui.end_row();

        ui.label("Orthographic");
        let mut is_orthographic = stage.camera.view_height.is_some();
        if ui.checkbox(&mut is_orthographic, "").changed() {
            let height = stage.camera.height_at(stage.subject.viewing_distance(&stage.camera));
            stage.set_view_height(is_orthographic.then_some(height));
        }
        ui.end_row();
    });

    let settings = stage.renderer.settings_mut();
    theme::section(ui, "Quality");
    theme::form(ui, "quality", |ui| {
        presets(ui, settings);
        for option in OPTIONS {
            let help = format!("{}\nConsole: set {}", option.help, option.name);
            ui.label(option.label).on_hover_text(help);
            field(ui, option.name, &option.field, settings);
            ui.end_row();
        }
    });
}

fn presets(ui: &mut Ui, settings: &mut Settings) {
    ui.label("Preset");
    ui.horizontal(|ui| {
        for (label, mut preset) in
            [("Desktop", Settings::default()), ("Mobile", Settings::mobile())]
        {
            preset.exposure = settings.exposure;
            preset.tone_map = settings.tone_map;
            preset.debug_view = settings.debug_view;
            ui.selectable_value(settings, preset, label);
        }
    });
    ui.end_row();
}

fn field(ui: &mut Ui, name: &str, field: &Field, settings: &mut Settings) {
    match field {
        Field::Switch(value) => {
            ui.checkbox(value(settings), "");
        }
        Field::Number(value, range) => {
            let slider = Slider::new(value(settings), range.clone()).logarithmic(true);
            let slider = slider.smallest_positive(f64::from(*range.end()) / 256.0);
            ui.add(slider.clamping(SliderClamping::Edits).max_decimals(2));
        }
        Field::Choice(value, choices) => {
            let value = value(settings);
            let list = ComboBox::from_id_salt(name).width(70.0);
            list.selected_text(value.to_string()).show_ui(ui, |ui| {
                for &choice in *choices {
                    ui.selectable_value(value, choice, choice.to_string());
                }
            });
        }
    }
}
