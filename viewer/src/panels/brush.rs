//! Digging and placing with the mouse.

use egui::{CursorIcon, PointerButton, Pos2, Rect, Response, Ui, vec2};
use lodestone_runtime::{
    formats::world::{VoxelMaterial, World},
    glam::Vec3,
    render::Camera,
    voxel::MaterialId,
};

use super::{Panels, theme};
use crate::{
    console::Command,
    edit::{AIR, Edit},
    log::Level,
    stage::Stage,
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
        Self {
            tool: Tool::Look,
            radius: 1.5,
            material: MaterialId::AIR,
        }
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
}

impl Panels {
    /// Outlines what a click would change, and changes it. The right button does the opposite of
    /// the left, and the middle one picks up a material.
    pub(super) fn use_brush(&mut self, ui: &Ui, picture: &Response, stage: &mut Stage) {
        let is_active = self.brush.tool != Tool::Look && !picture.dragged();
        let pointer = picture.hover_pos().filter(|_| is_active);
        let (Some(pointer), Some(streamed)) = (pointer, &stage.subject.world) else {
            return;
        };
        let Some(world) = streamed.world().map(|it| it.descriptor()) else {
            return;
        };
        ui.set_cursor_icon(CursorIcon::Crosshair);
        let clicked = picture.clicked() || picture.secondary_clicked();
        let lens = Lens(stage.camera, picture.rect);
        let Ok(hit) = streamed.cast_ray(stage.camera.position, lens.ray(pointer), f32::MAX) else {
            if clicked {
                (stage.log).add(
                    Level::Note,
                    "that is not loaded in full detail; move closer",
                );
            }
            return;
        };
        let Some(hit) = hit else { return };
        if picture.clicked_by(PointerButton::Middle) {
            self.brush.material = hit.voxel.material;
        }

        let digs = (self.brush.tool == Tool::Dig) != picture.secondary_clicked();
        let (cell, material, color) = match self.brush.material_in(world) {
            Some(it) if !digs => (hit.voxel.cell + hit.normal, &it.name[..], theme::GREEN),
            _ => (hit.voxel.cell, AIR, theme::ORANGE),
        };
        let centre = (cell.as_vec3() + 0.5) * world.voxel_size;
        let radius = self.brush.radius * world.voxel_size;
        if clicked {
            let ball = Edit::Ball(centre, radius, material.into());
            self.outcome.commands.push(Command::Edit(ball));
        }
        if let Some((at, radius)) = lens.circle(centre, radius) {
            let painter = ui.painter_at(picture.rect);
            painter.circle(at, radius, color.gamma_multiply(0.12), (1.5, color));
        }
    }
}

/// A camera, and the place of its picture.
struct Lens(Camera, Rect);

impl Lens {
    /// Points across the picture for each metre, at a distance of one.
    fn focal_length(&self) -> f32 {
        self.1.height() / 2.0 / (self.0.fov_y / 2.0).tan()
    }

    fn ray(&self, through: Pos2) -> Vec3 {
        let offset = through - self.1.center();
        self.0.rotation * Vec3::new(offset.x, -offset.y, -self.focal_length())
    }

    /// About where a ball is seen, unless it is behind the camera.
    fn circle(&self, centre: Vec3, radius: f32) -> Option<(Pos2, f32)> {
        let seen = self.0.rotation.inverse() * (centre - self.0.position);
        let scale = self.focal_length() / -seen.z;
        let at = self.1.center() + vec2(seen.x, -seen.y) * scale;
        (-seen.z > self.0.near).then_some((at, radius * scale))
    }
}
