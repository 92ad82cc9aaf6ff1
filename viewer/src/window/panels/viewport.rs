//! The picture, what the mouse does on it, and the notes that lie over it.

use egui::{
    Align2, Color32, Event, FontId, MouseWheelUnit, PointerButton, Pos2, Rect, Response, Sense,
    TextFormat, Ui, emath::GuiRounding, text::LayoutJob, vec2,
};
use lodestone_runtime::glam::Vec2;

use super::{Panels, texture_bar, widgets::theme};
use crate::{cli::render_options::describe, stage::Stage, window::painter::PICTURE};

/// How far a touchpad scrolls for one notch of a wheel.
const POINTS_PER_NOTCH: f32 = 40.0;

impl Panels {
    pub(super) fn viewport(&mut self, ui: &mut Ui, stage: &mut Stage, shows_notes: bool) {
        let scale = ui.pixels_per_point();
        let rect = ui.max_rect().round_to_pixels(scale);
        let pixels = rect.size() * scale;
        self.outcome.picture_size = [pixels.x, pixels.y].map(|side| side.round() as u32);
        let whole = Rect::from_min_max(Pos2::ZERO, Pos2::new(1.0, 1.0));
        ui.painter().image(PICTURE, rect, whole, Color32::WHITE);

        let response = ui.allocate_rect(rect, Sense::CLICK | Sense::DRAG);
        if response.is_pointer_button_down_on() {
            // The keys come back to the camera.
            ui.memory_mut(|memory| memory.stop_text_input());
        }
        self.steer_with_mouse(ui, &response, stage);
        self.brush.apply(ui, &response, stage, &mut self.outcome.commands);
        if shows_notes {
            notes(ui, rect, stage);
        }
    }

    fn steer_with_mouse(&mut self, ui: &Ui, response: &Response, stage: &mut Stage) {
        let steering = &mut self.outcome.steering;
        let drag = Vec2::new(response.drag_delta().x, response.drag_delta().y);
        if response.dragged_by(PointerButton::Middle) {
            steering.pan += drag / response.rect.height().max(1.0)
        } else {
            steering.turn += drag
        }
        let notches = |event: &Event| match event {
            // With Ctrl, the wheel is egui's.
            Event::MouseWheel { modifiers, .. } if modifiers.command => 0.0,
            Event::MouseWheel { unit, delta, .. } => match unit {
                MouseWheelUnit::Point => delta.y / POINTS_PER_NOTCH,
                _ => delta.y,
            },
            _ => 0.0,
        };
        let notches: f32 = ui.input(|input| input.events.iter().map(notches).sum());
        let notches = if response.hovered() { notches } else { 0.0 };
        steering.notches += notches;
        texture_bar::steer(ui, response, notches, stage);
        if let Some(glyphs) = &mut stage.subject.glyphs {
            glyphs.scroll(-notches, stage.size);
            let pixel =
                response.hover_pos().map(|at| (at - response.rect.min) * ui.pixels_per_point());
            if let Some(text) =
                pixel.and_then(|at| glyphs.describe(Vec2::new(at.x, at.y), stage.size))
            {
                response.clone().on_hover_text_at_pointer(text);
            }
        }
    }
}

/// Says why the picture is not what one might expect.
fn notes(ui: &Ui, rect: Rect, stage: &Stage) {
    let subject = &stage.subject;
    let view = stage.renderer.settings().debug_view;
    let ((_, meaning), mut legend) = (describe(view), &[][..]);
    let text = if subject.is_empty() && !subject.models.clips().is_empty() {
        "This file has clips and no mesh. Open a model, and then click this file to play it there."
    } else if subject.is_empty() {
        "There is nothing to see in this asset."
    } else if subject.texture().is_some() || subject.glyphs.is_some() {
        return;
    } else if !meaning.is_empty() {
        legend = view.legend();
        meaning
    } else if !stage.lamp && subject.is_dark_scene() {
        "This scene has no light, so the viewer lights it. Give it a sky, a sun or a light."
    } else if !stage.lamp && subject.is_dark_world() {
        "Nothing here gives light. L switches the headlamp on."
    } else {
        return;
    };
    let plain = TextFormat::simple(FontId::proportional(13.0), theme::TEXT);
    let mut job = LayoutJob::single_section(text.into(), plain.clone());
    job.wrap.max_width = rect.width() - 60.0;
    for &(class, [red, green, blue]) in legend {
        let mut swatch = plain.clone();
        swatch.background = Color32::from_rgb(red, green, blue);
        // Spaces that do not break keep a swatch with its words.
        job.append("  ", 0.0, plain.clone());
        job.append("\u{a0}\u{a0}\u{a0}", 6.0, swatch);
        job.append(&format!(" {class}").replace(' ', "\u{a0}"), 2.0, plain.clone());
    }
    let painter = ui.painter();
    let text = painter.layout_job(job);
    let place = Align2::CENTER_TOP.anchor_size(rect.center_top() + vec2(0.0, 18.0), text.size());
    painter.rect_filled(place.expand2(vec2(10.0, 6.0)), 5, theme::WELL.gamma_multiply(0.85));
    painter.galley(place.min, text, theme::TEXT);
}
