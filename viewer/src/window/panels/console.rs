//! The console: the log, and a line to type commands in.

use egui::{
    EventFilter, Frame, Id, Key, Label, Modifiers, Panel, RichText, ScrollArea, TextEdit,
    TextStyle, Ui,
    text::{CCursor, CCursorRange},
    vec2,
};

use super::{PanelOutput, widgets::theme};
use crate::{
    console,
    log::{Level, Log},
};

#[derive(Default)]
pub struct Console {
    line: String,
    history: Vec<String>,
    /// How many lines back in the history the field is.
    back: usize,
    wants_focus: bool,
}

impl Console {
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    pub fn show(&mut self, ui: &mut Ui, log: &Log, outcome: &mut PanelOutput) {
        let field = Panel::bottom("command").frame(Frame::NONE).exact_size(30.0);
        field.show_separator_line(false).show(ui, |ui| self.field(ui, outcome));

        ui.spacing_mut().item_spacing.y = 1.0;
        let font = TextStyle::Monospace.resolve(ui.style());
        let (width, height) =
            ui.fonts_mut(|fonts| (fonts.glyph_width(&font, ' '), fonts.row_height(&font)));
        let lines = wrapped(log, (ui.available_width() / width - 2.0).max(20.0) as usize);
        let area = ScrollArea::both().auto_shrink(false).stick_to_bottom(true);
        area.min_scrolled_height(0.0).show_rows(ui, height, lines.len(), |ui, in_view| {
            for &(level, line) in &lines[in_view] {
                let text = RichText::new(line).monospace();
                ui.add(Label::new(text.color(theme::level_color(level))).extend());
            }
        });
    }

    fn field(&mut self, ui: &mut Ui, outcome: &mut PanelOutput) {
        let id = Id::unique("command line");
        if std::mem::take(&mut self.wants_focus) {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        if ui.memory(|memory| memory.has_focus(id)) {
            self.edit(ui, id);
        }
        ui.add_space(4.0);
        let field = TextEdit::singleline(&mut self.line).id(id).return_key(None);
        let field = field.font(TextStyle::Monospace).margin(vec2(6.0, 4.0));
        let field = field.event_filter(EventFilter {
            tab: true,
            horizontal_arrows: true,
            vertical_arrows: true,
            ..EventFilter::default()
        });
        let field = ui.add(field.hint_text("Type help").desired_width(f32::INFINITY));
        if field.has_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            let line = std::mem::take(&mut self.line);
            self.back = 0;
            if !line.trim().is_empty() {
                self.history.retain(|earlier| *earlier != line);
                self.history.push(line.clone());
                outcome.typed.push(line);
            }
        }
    }

    /// Up and down go through the history, and Tab completes a command's name.
    fn edit(&mut self, ui: &Ui, id: Id) {
        let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        if pressed(Key::Tab) {
            let mut names = console::names().filter(|name| name.starts_with(&self.line));
            let (Some(only), None) = (names.next(), names.next()) else {
                return;
            };
            self.line = format!("{only} ");
        } else if pressed(Key::ArrowUp) {
            self.recall(self.back + 1);
        } else if pressed(Key::ArrowDown) {
            self.recall(self.back.saturating_sub(1));
        } else {
            return;
        }
        let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
        let end = CCursor::new(self.line.chars().count());
        state.cursor.set_char_range(Some(CCursorRange::one(end)));
        TextEdit::store_state(ui, id, state);
    }

    fn recall(&mut self, back: usize) {
        self.back = back.min(self.history.len());
        let line = self.history.get(self.history.len() - self.back);
        self.line = line.cloned().unwrap_or_default();
    }
}

/// The log's lines, broken at spaces so that all rows are of one height. Tables stay whole.
fn wrapped(log: &Log, columns: usize) -> Vec<(Level, &str)> {
    let mut rows = Vec::with_capacity(log.lines().len());
    for (level, line) in log.lines() {
        let mut rest = line.as_str();
        while *level != Level::Answer
            && let Some((end, _)) = rest.char_indices().nth(columns)
        {
            let (row, more) = rest.split_at(rest[..end].rfind(' ').map_or(end, |at| at + 1));
            rows.push((*level, row));
            rest = more;
        }
        rows.push((*level, rest));
    }
    rows
}
