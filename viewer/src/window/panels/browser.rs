//! The asset browser. Only the rows in view are laid out, so the size of a build costs nothing a frame.

use egui::{
    Align2, Color32, ComboBox, FontId, Key, Label, Panel, Rect, RichText, ScrollArea, Sense,
    TextEdit, TextStyle, Ui, vec2,
};
use lodestone_runtime::{AssetId, AssetInfo, Kind};

use super::{
    PanelOutput,
    widgets::{theme, units},
};
use crate::{
    console::Command,
    stage::{Stage, subject::Subject},
    window::catalog::{Catalog, Row},
};

const ROW_HEIGHT: f32 = 21.0;

pub struct Browser {
    /// `None` until the build has been listed.
    catalog: Option<Catalog>,
    query: String,
    filter: Filter,
    /// The rows that pass the query and the filter.
    found: Vec<Row>,
    selected: AssetId,
    /// What the selected asset uses.
    uses: Vec<Row>,
    /// Earlier selections, left by following a dependency.
    trail: Vec<AssetId>,
    shows_users: bool,
    wants_focus: bool,
    /// Whether the list is yet to be scrolled to the asset that the viewer opened with.
    must_reveal: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Filter {
    /// Whole source files, without their parts.
    Files,
    Everything,
    Only(Kind),
}

impl Filter {
    fn passes(self, catalog: &Catalog, row: Row) -> bool {
        match self {
            Self::Files => catalog.is_file(row),
            Self::Everything => true,
            Self::Only(wanted) => catalog.assets()[row].kind == wanted,
        }
    }

    fn label(self) -> String {
        match self {
            Self::Files => "Files".into(),
            Self::Everything => "Everything".into(),
            Self::Only(kind) => kind.to_string(),
        }
    }
}

impl Browser {
    pub fn new(selected: AssetId) -> Self {
        Self {
            catalog: None,
            query: String::new(),
            filter: Filter::Files,
            found: Vec::new(),
            selected,
            uses: Vec::new(),
            trail: Vec::new(),
            shows_users: false,
            wants_focus: false,
            must_reveal: true,
        }
    }

    pub fn set_catalog(&mut self, catalog: Catalog) {
        self.catalog = Some(catalog);
        self.search();
        self.select(self.selected);
    }

    pub fn select(&mut self, asset: AssetId) {
        self.selected = asset;
        let uses = |catalog: &Catalog| Some(catalog.uses(catalog.row(asset)?));
        self.uses = self.catalog.as_ref().and_then(uses).unwrap_or_default();
    }

    pub fn focus_search(&mut self) {
        self.wants_focus = true;
    }

    fn search(&mut self) {
        if let Some(catalog) = &self.catalog {
            self.found = catalog.search(&self.query, |row| self.filter.passes(catalog, row));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, stage: &mut Stage, outcome: &mut PanelOutput) {
        let height = ui.available_height();
        let details = Panel::bottom("details").frame(egui::Frame::NONE);
        let details = details.resizable(true).default_size(height * 0.38);
        let details = details.size_range(90.0..=(height - 130.0).max(90.0));
        details.show(ui, |ui| self.details(ui, stage, outcome));

        let before = (self.query.clone(), self.filter);
        let submitted = self.search_field(ui);
        self.filter_row(ui);
        let mut area = ScrollArea::vertical().id_salt("found");
        if before != (self.query.clone(), self.filter) {
            self.search();
            area = area.vertical_scroll_offset(0.0);
            ui.request_repaint();
        }
        let Some(catalog) = &self.catalog else { return };
        if std::mem::take(&mut self.must_reveal) {
            let place = catalog.row(self.selected).map(|row| self.found.binary_search(&row));
            let above = place.and_then(Result::ok).unwrap_or(0).saturating_sub(5);
            area = area.vertical_scroll_offset(above as f32 * ROW_HEIGHT);
        }
        if self.found.is_empty() {
            ui.weak("Nothing matches.");
        }
        let clicked = list(ui, area, catalog, &self.found, Some(self.selected));
        let first = self.found.first().copied().filter(|_| submitted);
        if let Some(asset) = clicked.or(first).map(|row| &catalog.assets()[row]) {
            activate(catalog, asset, stage, outcome);
            self.trail.clear();
            self.select(asset.id);
        }
    }

    /// Returns whether Enter was pressed in it.
    fn search_field(&mut self, ui: &mut Ui) -> bool {
        let field = TextEdit::singleline(&mut self.query).id_salt("search");
        let field = field.hint_text("Search assets").margin(vec2(6.0, 4.0));
        let field = ui.add(field.desired_width(f32::INFINITY));
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
    }

    fn filter_row(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            let Some(catalog) = &self.catalog else {
                ui.weak("Listing the build…");
                return;
            };
            let kinds = ComboBox::from_id_salt("kinds").selected_text(self.filter.label());
            kinds.show_ui(ui, |ui| {
                let kinds = catalog.kinds.iter().copied().map(Filter::Only);
                for filter in [Filter::Files, Filter::Everything].into_iter().chain(kinds) {
                    ui.selectable_value(&mut self.filter, filter, filter.label());
                }
            });
            let [found, all] = [self.found.len(), catalog.assets().len()].map(units::count);
            ui.add(Label::new(RichText::new(format!("{found} of {all}")).weak()).truncate());
        });
    }

    /// The selected asset, and its dependencies either way.
    fn details(&mut self, ui: &mut Ui, stage: &mut Stage, outcome: &mut PanelOutput) {
        ui.take_available_space();
        ui.add_space(8.0);
        let Some(catalog) = &self.catalog else { return };
        let Some(row) = catalog.row(self.selected) else {
            ui.weak("The selected asset has left the build.");
            return;
        };
        let (asset, mut next) = (&catalog.assets()[row], None);
        ui.add(Label::new(RichText::new(&asset.name).strong()).wrap());
        ui.horizontal(|ui| {
            ui.colored_label(theme::kind_color(asset.kind), asset.kind.name());
            let hash = format!("blake3 {}", asset.hash);
            ui.weak(units::bytes(asset.bytes)).on_hover_text(hash);
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                if asset.id != stage.subject.asset() {
                    if Subject::can_show(asset.kind) && ui.button("Open").clicked() {
                        stage.show_soon(asset.id);
                    }
                    if is_animation(catalog, asset) && ui.button("Play").clicked() {
                        play(asset, outcome);
                    }
                }
                if !self.trail.is_empty() && ui.button("Back").clicked() {
                    next = self.trail.pop();
                }
            });
        });
        let ways = [(false, "Needs", &self.uses[..]), (true, "Needed by", catalog.users(row))];
        ui.horizontal(|ui| {
            for (shows_users, label, rows) in ways {
                let label = format!("{label} {}", units::count(rows.len()));
                ui.selectable_value(&mut self.shows_users, shows_users, label);
            }
        });
        let area = ScrollArea::vertical().id_salt((row, self.shows_users));
        let (_, _, rows) = ways[usize::from(self.shows_users)];
        if let Some(row) = list(ui, area, catalog, rows, None) {
            self.trail.push(self.selected);
            next = Some(catalog.assets()[row].id);
        }
        if let Some(asset) = next {
            self.select(asset);
        }
    }
}

/// Whether it is a clip, or a model that has clips and nothing else.
fn is_animation(catalog: &Catalog, asset: &AssetInfo) -> bool {
    let is_clip = |&id: &AssetId| {
        catalog.row(id).is_some_and(|row| catalog.assets()[row].kind == Kind::ANIMATION)
    };
    asset.kind == Kind::ANIMATION || !asset.needs.is_empty() && asset.needs.iter().all(is_clip)
}

/// Plays an animation on the models in view, and opens anything else that can be shown.
fn activate(catalog: &Catalog, asset: &AssetInfo, stage: &mut Stage, outcome: &mut PanelOutput) {
    let has_models = !stage.subject.models.list().is_empty() && !stage.subject.is_empty();
    if is_animation(catalog, asset) && (has_models || asset.kind == Kind::ANIMATION) {
        play(asset, outcome);
    } else if Subject::can_show(asset.kind) {
        stage.show_soon(asset.id);
    }
}

fn play(asset: &AssetInfo, outcome: &mut PanelOutput) {
    outcome.commands.push(Command::Play(Some(asset.name.clone())));
}

/// Returns the row that was clicked.
fn list(
    ui: &mut Ui,
    area: ScrollArea,
    catalog: &Catalog,
    rows: &[Row],
    selected: Option<AssetId>,
) -> Option<Row> {
    let mut clicked = None;
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let area = area.auto_shrink(false).min_scrolled_height(0.0);
        area.show_rows(ui, ROW_HEIGHT, rows.len(), |ui, in_view| {
            for &row in &rows[in_view] {
                let asset = &catalog.assets()[row];
                if asset_row(ui, asset, selected == Some(asset.id)) {
                    clicked = Some(row);
                }
            }
        });
    });
    clicked
}

/// The name on the left and the kind on the right. Returns whether it was clicked.
fn asset_row(ui: &mut Ui, asset: &AssetInfo, is_selected: bool) -> bool {
    let size = vec2(ui.available_width(), ROW_HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    let painter = ui.painter();
    if is_selected {
        painter.rect_filled(rect, 3, theme::SELECTED);
    } else if response.hovered() || response.has_focus() {
        painter.rect_filled(rect, 3, theme::LINE);
    }
    let (small, color) = (FontId::proportional(11.0), theme::kind_color(asset.kind));
    let right = rect.right_center() - vec2(10.0, 0.0);
    let kind = painter.text(right, Align2::RIGHT_CENTER, asset.kind, small, color);

    let room = Rect::from_x_y_ranges(rect.left() + 6.0..=kind.left() - 6.0, rect.y_range());
    let font = TextStyle::Body.resolve(ui.style());
    let name = tail_that_fits(ui, &asset.name, &font, room.width());
    let color = if is_selected { Color32::WHITE } else { theme::TEXT };
    painter.text(room.left_center(), Align2::LEFT_CENTER, &name, font, color);
    if name == asset.name {
        response.clicked()
    } else {
        response.on_hover_text(&asset.name).clicked()
    }
}

/// Names differ at their ends, so a long one loses its start.
fn tail_that_fits(ui: &Ui, name: &str, font: &FontId, room: f32) -> String {
    ui.fonts_mut(|fonts| {
        let mut width = fonts.glyph_width(font, '…');
        for (at, letter) in name.char_indices().rev() {
            width += fonts.glyph_width(font, letter);
            if width > room && at > 1 {
                return format!("…{}", &name[at + letter.len_utf8()..]);
            }
        }
        name.into()
    })
}
