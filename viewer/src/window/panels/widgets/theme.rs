//! Colours, spacing and the few widgets that every panel shares.

use egui::{
    Color32, Context, CornerRadius, FontId, Frame, Grid, Label, Margin, RichText, Stroke,
    TextStyle, Theme, Ui, vec2,
};
use lodestone_runtime::Kind;

use crate::log::Level;

const PANEL: Color32 = Color32::from_rgb(0x1e, 0x21, 0x27);
const BAR: Color32 = Color32::from_rgb(0x17, 0x19, 0x1e);
pub const WELL: Color32 = Color32::from_rgb(0x12, 0x14, 0x18);
pub const LINE: Color32 = Color32::from_rgb(0x30, 0x35, 0x3e);
pub const TEXT: Color32 = Color32::from_rgb(0xd6, 0xda, 0xe2);
pub const DIM: Color32 = Color32::from_rgb(0x93, 0x9b, 0xaa);
pub const SELECTED: Color32 = Color32::from_rgb(0x2a, 0x55, 0x88);

pub const BLUE: Color32 = Color32::from_rgb(0x62, 0xab, 0xf2);
pub const ORANGE: Color32 = Color32::from_rgb(0xf0, 0xa6, 0x4e);
pub const GREEN: Color32 = Color32::from_rgb(0x72, 0xc9, 0x8b);
const PURPLE: Color32 = Color32::from_rgb(0xbd, 0x95, 0xf0);
pub const RED: Color32 = Color32::from_rgb(0xf2, 0x7b, 0x74);
const TEAL: Color32 = Color32::from_rgb(0x58, 0xcd, 0xd0);
const YELLOW: Color32 = Color32::from_rgb(0xe0, 0xd4, 0x6a);

/// For the parts of a graph, in turn.
pub const SERIES: [Color32; 8] = [BLUE, ORANGE, GREEN, PURPLE, RED, TEAL, YELLOW, DIM];

pub fn apply(context: &Context) {
    context.set_theme(Theme::Dark);
    context.style_mut_of(Theme::Dark, |style| {
        style.text_styles.extend([
            (TextStyle::Body, FontId::proportional(13.5)),
            (TextStyle::Button, FontId::proportional(13.5)),
            (TextStyle::Small, FontId::proportional(11.5)),
            (TextStyle::Heading, FontId::proportional(16.0)),
            (TextStyle::Monospace, FontId::monospace(12.0)),
        ]);
        style.spacing.item_spacing = vec2(6.0, 5.0);
        style.spacing.button_padding = vec2(8.0, 3.0);
        style.spacing.interact_size.y = 22.0;
        style.spacing.combo_height = 400.0;
        style.interaction.selectable_labels = false;

        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill) = (PANEL, PANEL);
        visuals.extreme_bg_color = WELL;
        visuals.weak_text_color = Some(DIM);
        visuals.window_stroke = Stroke::new(1.0, LINE);
        visuals.selection.bg_fill = SELECTED;
        visuals.selection.stroke = Stroke::new(1.0, Color32::WHITE);
        visuals.slider_trailing_fill = true;
        // A blinking cursor would keep an idle window drawing.
        visuals.text_cursor.blink = false;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.bg_stroke.color = LINE;
        widgets.noninteractive.fg_stroke.color = TEXT;
        widgets.inactive.fg_stroke.color = TEXT;
        for (state, fill) in [
            (&mut widgets.inactive, LINE),
            (&mut widgets.open, LINE),
            (&mut widgets.hovered, Color32::from_rgb(0x3e, 0x45, 0x51)),
            (&mut widgets.active, SELECTED),
        ] {
            (state.bg_fill, state.weak_bg_fill) = (fill, fill);
            state.corner_radius = CornerRadius::same(4);
        }
    });
}

pub fn bar() -> Frame {
    Frame::NONE.fill(BAR).inner_margin(Margin::symmetric(10, 5))
}

pub fn panel() -> Frame {
    Frame::NONE.fill(PANEL).inner_margin(10)
}

pub fn kind_color(kind: Kind) -> Color32 {
    match kind {
        Kind::SCENE => ORANGE,
        Kind::WORLD => GREEN,
        Kind::MODEL => BLUE,
        Kind::TEXTURE | Kind::FONT => PURPLE,
        Kind::ANIMATION => TEAL,
        Kind::SOUND => YELLOW,
        _ => DIM,
    }
}

pub fn level_color(level: Level) -> Color32 {
    match level {
        Level::Typed => BLUE,
        Level::Answer => TEXT,
        Level::Note => DIM,
        Level::Warning => ORANGE,
        Level::Error => RED,
    }
}

/// The title of a part of a panel.
pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(8.0);
    let text = RichText::new(title.to_uppercase()).small().weak();
    ui.label(text.extra_letter_spacing(0.8));
    ui.add_space(1.0);
}

/// Two columns: names, and controls or values.
pub fn form(ui: &mut Ui, id: &str, rows: impl FnOnce(&mut Ui)) {
    const NAMES: f32 = 96.0;
    // What a slider leaves is for its number.
    ui.spacing_mut().slider_width = (ui.available_width() - NAMES - 76.0).max(24.0);
    let grid = Grid::new(id).num_columns(2).min_col_width(NAMES);
    grid.min_row_height(18.0).show(ui, rows);
}

/// Names and values that cannot be changed.
pub fn table(ui: &mut Ui, id: &str, rows: Vec<(&str, String)>) {
    form(ui, id, |ui| {
        for (name, value) in rows {
            ui.weak(name);
            ui.add(Label::new(value).truncate());
            ui.end_row();
        }
    });
}
