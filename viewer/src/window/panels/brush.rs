//! Digging and placing with the mouse.

use egui::{CursorIcon, PointerButton, Response, Ui, vec2};
use lodestone_runtime::{
    formats::world::{VoxelMaterial, World},
    glam::Vec2,
    voxel::MaterialId,
};

use super::widgets::theme;
use crate::{
    console::Command,
    log::Level,
    stage::{
        Stage,
        edit::{AIR, Edit},
    },
};

/// What a click on the picture does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Look,
    Dig,
    Place,
}

pub struct Brush {
    pub tool: Tool,
    /// In voxels. Under 1 it is a single one.
    pub radius: f32,
    pub material: MaterialId,
}

impl Default for Brush {
    fn default() -> Self {
        Self { tool: Tool::Look, radius: 1.5, material: MaterialId::AIR }
    }
}

impl Brush {
    pub const RADII: std::ops::RangeInclusive<f32> = 0.5..=16.0;

    pub fn resize(&mut self, voxels: f32) {
        self.radius = (self.radius + voxels).clamp(*Self::RADII.start(), *Self::RADII.end());
    }

    /// The chosen material, or the world's first.
    pub fn material_in<'a>(&self, world: &'a World) -> Option<&'a VoxelMaterial> {
        world.material(self.material).or(world.materials.first())
    }

    /// Outlines what a click would change, and changes it. The right button does the opposite of
    /// the left, and the middle one picks up a material.
    pub fn apply(
        &mut self,
        ui: &Ui,
        picture: &Response,
        stage: &mut Stage,
        commands: &mut Vec<Command>,
    ) {
        let is_active = self.tool != Tool::Look && !picture.dragged();
        let pointer = picture.hover_pos().filter(|_| is_active);
        let (Some(pointer), Some(streamed)) = (pointer, &stage.subject.world) else {
            return;
        };
        let Some(world) = streamed.world().map(|world| world.descriptor()) else {
            return;
        };
        ui.set_cursor_icon(CursorIcon::Crosshair);
        let clicked = picture.clicked() || picture.secondary_clicked();
        let (camera, rect) = (stage.camera, picture.rect);
        let [pointer, size] = [pointer - rect.min, rect.size()].map(|at| Vec2::new(at.x, at.y));
        let (origin, direction) = camera.ray(pointer, size);
        let Ok(hit) = streamed.cast_ray(origin, direction, f32::MAX) else {
            if clicked {
                stage.log.add(Level::Note, "that is not loaded in full detail; move closer");
            }
            return;
        };
        let Some(hit) = hit else { return };
        if picture.clicked_by(PointerButton::Middle) {
            self.material = hit.voxel.material;
        }

        let digs = (self.tool == Tool::Dig) != picture.secondary_clicked();
        let (cell, material, color) = match self.material_in(world) {
            Some(chosen) if !digs => (hit.voxel.cell + hit.normal, &chosen.name[..], theme::GREEN),
            _ => (hit.voxel.cell, AIR, theme::ORANGE),
        };
        let centre = (cell.as_vec3() + 0.5) * world.voxel_size;
        let radius = self.radius * world.voxel_size;
        if clicked {
            let ball = Edit::Ball(centre, radius, material.into());
            commands.push(Command::Edit(ball));
        }
        if let Some(at) = camera.project(centre, size) {
            let depth = (centre - camera.position).dot(camera.forward());
            let (at, radius) =
                (rect.min + vec2(at.x, at.y), radius * size.y / camera.height_at(depth));
            let painter = ui.painter_at(rect);
            painter.circle(at, radius, color.gamma_multiply(0.12), (1.5, color));
        }
    }
}
