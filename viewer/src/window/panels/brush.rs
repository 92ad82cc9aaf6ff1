//! Digging and placing with the mouse.

use egui::{CursorIcon, PointerButton, Pos2, Rect, Response, Ui, vec2};
use lodestone_runtime::{
    formats::world::{VoxelMaterial, World},
    glam::Vec3,
    render::Camera,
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
        let projection = Projection { camera: stage.camera, rect: picture.rect };
        let Ok(hit) = streamed.cast_ray(stage.camera.position, projection.ray(pointer), f32::MAX)
        else {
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
        if let Some((at, radius)) = projection.circle(centre, radius) {
            let painter = ui.painter_at(picture.rect);
            painter.circle(at, radius, color.gamma_multiply(0.12), (1.5, color));
        }
    }
}

/// Maps between the world and the points of the picture.
struct Projection {
    camera: Camera,
    rect: Rect,
}

impl Projection {
    /// Points across the picture for each metre, at a distance of one.
    fn focal_length(&self) -> f32 {
        self.rect.height() / 2.0 / (self.camera.fov_y / 2.0).tan()
    }

    fn ray(&self, through: Pos2) -> Vec3 {
        let offset = through - self.rect.center();
        self.camera.rotation * Vec3::new(offset.x, -offset.y, -self.focal_length())
    }

    /// About where a ball is seen, unless it is behind the camera.
    fn circle(&self, centre: Vec3, radius: f32) -> Option<(Pos2, f32)> {
        let seen = self.camera.rotation.inverse() * (centre - self.camera.position);
        let scale = self.focal_length() / -seen.z;
        let at = self.rect.center() + vec2(seen.x, -seen.y) * scale;
        (-seen.z > self.camera.near).then_some((at, radius * scale))
    }
}
