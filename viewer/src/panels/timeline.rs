//! Playback of clips.

use egui::{Button, ComboBox, DragValue, RichText, Slider, SliderClamping, Ui, vec2};

use crate::{cast::Cast, console::Command};

/// Whether anything in view moves with time.
pub fn is_wanted(cast: &Cast) -> bool {
    !cast.clips().is_empty() || cast.playhead().is_some() || cast.shaders_move
}

pub fn show(ui: &mut Ui, cast: &Cast, commands: &mut Vec<Command>) {
    let playhead = cast.playhead();
    ui.horizontal(|ui| {
        let (label, toggle) = match cast.playing {
            true => ("Pause", Command::Pause),
            false => ("Play", Command::Play(None)),
        };
        let button = ui.add(Button::new(label).min_size(vec2(54.0, 0.0)));
        commands.extend(button.on_hover_text("Space").clicked().then_some(toggle));

        let current = playhead.as_ref().map(|it| it.clip);
        ui.allocate_ui(vec2(150.0, ui.available_height()), |ui| {
            let clips = ComboBox::from_id_salt("clips").width(150.0).truncate();
            let clips = clips.selected_text(current.unwrap_or("Rest pose"));
            clips.show_ui(ui, |ui| {
                let rest = ui.selectable_label(current.is_none(), "Rest pose");
                commands.extend(rest.clicked().then_some(Command::Rest));
                for clip in cast.clips() {
                    if ui.selectable_label(current == Some(clip), clip).clicked() {
                        commands.push(Command::Play(Some(clip.clone())));
                    }
                }
            });
        });

        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            let mut speed = cast.speed;
            let pace = DragValue::new(&mut speed).range(0.0..=16.0).speed(0.01);
            let pace = ui.add(pace.clamp_existing_to_range(false).suffix("×"));
            commands.extend(
                pace.on_hover_text("Speed")
                    .changed()
                    .then_some(Command::Speed(speed)),
            );

            let (mut time, duration) = playhead.map_or((0.0, 0.0), |it| (it.time, it.duration));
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
