//! The zoom, mip, channel, sprite and frame of a texture, and what the mouse does on it.

use egui::{Button, ComboBox, DragValue, Response, Slider, Ui, vec2};
use lodestone_runtime::{formats::texture::Shape, glam::Vec2};

use crate::{
    cli::texture_options::{CHANNELS, TextureChange, ZOOMS},
    console::Command,
    stage::{Stage, texture_controls::ShownFrames},
};

/// What one notch of the wheel does to the zoom.
const NOTCH: f32 = 1.25;

pub fn show(ui: &mut Ui, stage: &Stage, commands: &mut Vec<Command>) {
    let Some(texture) = stage.subject.texture().and_then(|handle| handle.get()) else {
        return;
    };
    let (texture, controls) = (texture.descriptor(), &stage.subject.texture_controls);
    let mut changes = Vec::new();
    ui.horizontal_wrapped(|ui| {
        if ui.button("Fit").on_hover_text("F").clicked() {
            changes.extend([TextureChange::Zoom(None), TextureChange::Center(None)]);
        }
        let mut zoom = controls.resolved(texture).placement(texture, stage.size).0;
        let field = DragValue::new(&mut zoom).range(ZOOMS).clamp_existing_to_range(false);
        if ui.add(field.speed(0.02).max_decimals(2).suffix("×")).changed() {
            changes.push(TextureChange::Zoom(Some(zoom)));
        }

        ui.separator();
        let channels = (0..).zip(CHANNELS).map(|(index, name)| (Some(index), name.to_uppercase()));
        for (channel, name) in [(None, "All".into())].into_iter().chain(channels) {
            if ui.selectable_label(controls.view.channel == channel, name).clicked() {
                changes.push(TextureChange::Channel(channel));
            }
        }
        let mips = (0..texture.mip_count()).map(|mip| {
            let [width, height] = texture.mip_size(mip);
            (mip, format!("Mip {mip}: {width} × {height}"))
        });
        changes.extend(pick(ui, "Any mip", controls.view.mip, mips).map(TextureChange::Mip));
        let named = |name: &String| (name.clone(), name.clone());
        let sprites = texture.sprites.iter().map(|sprite| named(&sprite.name));
        let sprite = pick(ui, "All sprites", controls.sprite.clone(), sprites);
        changes.extend(sprite.map(TextureChange::Sprite));

        let count = controls.frame_count(texture);
        if count == 1 {
            return;
        }
        ui.separator();
        if ui.selectable_label(controls.frames == ShownFrames::All, "All frames").clicked() {
            changes.push(TextureChange::Frame(None));
        }
        let mut frame = controls.frame(texture).unwrap_or(0);
        if ui.add(Slider::new(&mut frame, 0..=count - 1)).changed() {
            changes.push(TextureChange::Frame(Some(frame)));
        }
        if texture.shape == Shape::Flat {
            let (is_playing, tag) = match &controls.frames {
                ShownFrames::Playing(tag) => (stage.subject.models.playing, tag.clone()),
                _ => (false, None),
            };
            let (label, toggle) = if is_playing {
                ("Pause", Command::Pause)
            } else {
                ("Play", Command::Play(tag.clone()))
            };
            let button = ui.add(Button::new(label).min_size(vec2(54.0, 0.0)));
            commands.extend(button.clicked().then_some(toggle));
            let sprite = controls.sprite(texture);
            let tags = sprite.tags.iter().map(|tag| named(&tag.name));
            commands.extend(pick(ui, "No tag", tag, tags).map(Command::Play));
        }
    });
    commands.extend(changes.into_iter().map(Command::Texture));
}

/// A list of `choices` after the choice of none, unless there are no others. Gives what was clicked.
fn pick<T: PartialEq>(
    ui: &mut Ui,
    none: &str,
    current: Option<T>,
    choices: impl Iterator<Item = (T, String)> + Clone,
) -> Option<Option<T>> {
    choices.clone().next()?;
    let shown =
        current.as_ref().and_then(|current| choices.clone().find(|(one, _)| one == current));
    let shown = shown.map_or(none.into(), |(_, label)| label);
    let mut clicked = None;
    ComboBox::from_id_salt(none).selected_text(shown).show_ui(ui, |ui| {
        let choices = choices.map(|(choice, label)| (Some(choice), label));
        for (choice, label) in [(None, none.into())].into_iter().chain(choices) {
            if ui.selectable_label(choice == current, label).clicked() {
                clicked = Some(choice);
            }
        }
    });
    clicked
}

/// A drag slides the picture, and the wheel zooms about the pointer.
pub fn steer(ui: &Ui, response: &Response, notches: f32, stage: &mut Stage) {
    let Some(texture) = stage.subject.texture().and_then(|handle| handle.get()) else {
        return;
    };
    let in_pixels = |points: egui::Vec2| Vec2::new(points.x, points.y) * ui.pixels_per_point();
    let drag = in_pixels(response.drag_delta());
    if drag != Vec2::ZERO || notches != 0.0 {
        let middle = response.rect.center();
        let pointer = in_pixels(response.hover_pos().unwrap_or(middle) - middle);
        let controls = &mut stage.subject.texture_controls;
        controls.steer(texture.descriptor(), stage.size, drag, pointer, NOTCH.powf(notches));
    }
}
