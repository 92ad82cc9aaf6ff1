//! A graph of stacked bars, one for each frame.

use egui::{Align, Align2, FontId, Layout, Rect, Sense, Ui, pos2, vec2};

use super::theme;
use crate::stage::stats::RECENT;

const HEIGHT: f32 = 46.0;

/// A name, and a value for each recent frame, oldest first.
pub type Series<'a> = (&'a str, Vec<f32>);

/// Its figures are those of the newest frame, or of the one under the pointer.
pub fn show(ui: &mut Ui, title: &str, series: &[Series<'_>], unit: impl Fn(f32) -> String) {
    let frames = series.first().map_or(0, |(_, values)| values.len());
    let total = |frame: usize| series.iter().map(|(_, values)| values[frame]).sum::<f32>();
    let peak = (0..frames).map(total).fold(0.0, f32::max);

    let (heading, _) = ui.allocate_exact_size(vec2(ui.available_width(), 18.0), Sense::hover());
    let (rect, response) = ui.allocate_exact_size(vec2(heading.width(), HEIGHT), Sense::hover());
    let width = rect.width() / RECENT as f32;
    let left = rect.right() - width * frames as f32;
    let pointed = response.hover_pos().filter(|pointer| pointer.x >= left);
    let pointed = pointed.map(|pointer| ((pointer.x - left) / width) as usize);
    let pointed = pointed.filter(|&frame| frame < frames);
    let read = pointed.or(frames.checked_sub(1));

    let (painter, font) = (ui.painter(), FontId::proportional(13.0));
    let text = |at, align, text: &str| painter.text(at, align, text, font.clone(), theme::TEXT);
    text(heading.left_bottom(), Align2::LEFT_BOTTOM, title);
    if let Some(frame) = read {
        text(heading.right_bottom(), Align2::RIGHT_BOTTOM, &unit(total(frame)));
    }
    painter.rect_filled(rect, 3, theme::WELL);
    let colors = || theme::SERIES.into_iter().cycle();
    // A mesh has no feathered edges, so neighbouring bars show no seams.
    let mut bars = egui::Mesh::default();
    for frame in (0..frames).filter(|_| peak > 0.0) {
        let (x, mut y) = (left + width * frame as f32, rect.bottom());
        for ((_, values), color) in series.iter().zip(colors()) {
            let top = y - values[frame] / peak * (HEIGHT - 13.0);
            bars.add_colored_rect(Rect::from_min_max(pos2(x, top), pos2(x + width, y)), color);
            y = top;
        }
    }
    painter.add(bars);
    if let Some(frame) = pointed {
        let x = left + width * (frame as f32 + 0.5);
        painter.vline(x, rect.y_range(), (1.0, theme::TEXT));
    }
    let (corner, small) = (rect.left_top() + vec2(4.0, 1.0), FontId::proportional(10.0));
    let scale = format!("peak {}", unit(peak));
    painter.text(corner, Align2::LEFT_TOP, scale, small, theme::DIM);

    if let Some(frame) = read.filter(|_| series.len() > 1) {
        let layout = Layout::left_to_right(Align::Min).with_main_wrap(true);
        ui.allocate_ui_with_layout(vec2(rect.width(), 0.0), layout, |ui| {
            ui.spacing_mut().item_spacing = vec2(10.0, 1.0);
            for ((name, values), color) in series.iter().zip(colors()) {
                let text = egui::RichText::new(format!("{name} {}", unit(values[frame])));
                ui.add(egui::Label::new(text.small().color(color)).extend());
            }
        });
    }
}
