//! Playback of clips.

use egui::{Button, ComboBox, DragValue, RichText, Slider, SliderClamping, Ui, vec2};

use crate::{console::Command, stage::placed_models::PlacedModels};

/// Whether anything in view moves with time.
pub fn is_wanted(models: &PlacedModels) -> bool {
    !models.clips().is_empty() || models.playhead().is_some() || models.shaders_move
}

pub fn show(ui: &mut Ui, models: &PlacedModels, commands: &mut Vec<Command>) {
    let playhead = models.playhead();
    ui.horizontal(|ui| {
        let (label, toggle) =
            if models.playing { ("Pause", Command::Pause) } else { ("Play", Command::Play(None)) };
        let button = ui.add(Button::new(label).min_size(vec2(54.0, 0.0)));
        commands.extend(button.on_hover_text("Space").clicked().then_some(toggle));

        let current = playhead.as_ref().map(|playhead| playhead.clip);
        ui.allocate_ui(vec2(150.0, ui.available_height()), |ui| {
            let clips = ComboBox::from_id_salt("clips").width(150.0).truncate();
            let clips = clips.selected_text(current.unwrap_or("Rest pose"));
            clips.show_ui(ui, |ui| {
                let rest = ui.selectable_label(current.is_none(), "Rest pose");
                commands.extend(rest.clicked().then_some(Command::Rest));
                for clip in models.clips() {
                    if ui.selectable_label(current == Some(clip), clip).clicked() {
                        commands.push(Command::Play(Some(clip.clone())));
                    }
                }
            });
        });

        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            let mut speed = models.speed;
            let pace = DragValue::new(&mut speed).range(0.0..=16.0).speed(0.01);
            let pace = ui.add(pace.clamp_existing_to_range(false).suffix("×"));
            commands.extend(pace.on_hover_text("Speed").changed().then_some(Command::Speed(speed)));

            let (mut time, duration) =
                playhead.map_or((0.0, 0.0), |playhead| (playhead.time, playhead.duration));
            let clock = RichText::new(format!("{time:.2} / {duration:.2} s"));
            ui.label(clock.monospace().weak());
            ui.spacing_mut().slider_width = ui.available_width().max(10.0);
            let slider = Slider::new(&mut time, 0.0..=duration).show_value(false);
            let slider = slider.smart_aim(false).clamping(SliderClamping::Edits);
            if ui.add_enabled(duration > 0.0, slider).changed() {
                commands.push(Command::Seek(time));
            }
        });
    });
}
