//! A voxel world's lights.

use egui::{Label, Slider, SliderClamping, Ui};

use super::{Panels, theme};
use crate::{console::Command, stage::Stage};

impl Panels {
    pub(super) fn world_section(&mut self, ui: &mut Ui, stage: &Stage) {
        let Some(streamed) = &stage.subject.world else {
            return;
        };
        let Some(world) = streamed.world() else {
            return;
        };
        theme::section(ui, "Light gains");
        theme::form(ui, "gains", |ui| {
            for (name, group) in world.light_groups() {
                ui.scope(|ui| {
                    ui.set_max_width(96.0);
                    ui.add(Label::new(name).truncate());
                });
                let mut gain = streamed.gains().get(group);
                let slider = Slider::new(&mut gain, 0.0..=4.0).clamping(SliderClamping::Edits);
                if ui.add(slider.max_decimals(2)).changed() {
                    (self.outcome.commands).push(Command::Gain(name.into(), gain));
                }
                ui.end_row();
            }
        });
    }
}
