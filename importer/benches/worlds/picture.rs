//! Draws a world on the CPU, one ray a pixel, as the renderer does with no tone mapping.

use std::{collections::HashMap, f32::consts::PI};

use glam::{EulerRot, IVec3, Quat, Vec3};
use image::RgbImage;
use lodestone_formats::{
    chunk::{Corner, Facing},
    world::{ChunkKey, MaterialId},
};
use lodestone_voxel::{Bounds, Gains, corner_light};

use crate::cooked::Cooked;

pub struct Painter<'a> {
    cooked: &'a Cooked,
    corners: HashMap<(IVec3, Facing), [Corner; 4]>,
}

impl<'a> Painter<'a> {
    pub fn new(cooked: &'a Cooked) -> Self {
        let mut corners = HashMap::new();
        for (&position, chunk) in &cooked.chunks {
            let light = corner_light(chunk, &Gains::default());
            for quad in chunk.opaque_quads() {
                let row = quad.size()[0] as usize + 1;
                for (nth, face) in quad.faces().enumerate() {
                    let patch = &light[quad.first_corner() as usize + nth + nth / (row - 1)..];
                    let cell = IVec3::from(position) * 32 + IVec3::from(face.cell());
                    corners.insert((cell, face.facing()), [0, 1, row, row + 1].map(|i| patch[i]));
                }
            }
        }
        Self { cooked, corners }
    }

    /// `camera` is as the viewer's `--camera`: a place in metres, then yaw and pitch in degrees.
    pub fn draw(&self, camera: [f32; 5], width: u32, height: u32) -> RgbImage {
        let eye = Vec3::from_slice(&camera) / self.cooked.world.voxel_size;
        let [yaw, pitch] = [camera[3], camera[4]].map(f32::to_radians);
        let turn = Quat::from_euler(EulerRot::YXZ, yaw, pitch, 0.0);
        let depth = height as f32 / 2.0 / 30f32.to_radians().tan();
        RgbImage::from_fn(width, height, |x, y| {
            let right = x as f32 + 0.5 - width as f32 / 2.0;
            let down = y as f32 + 0.5 - height as f32 / 2.0;
            let radiance = self.radiance(eye, turn * Vec3::new(right, -down, -depth));
            image::Rgb(radiance.to_array().map(srgb))
        })
    }

    fn radiance(&self, eye: Vec3, direction: Vec3) -> Vec3 {
        let Cooked { world, chunks } = self.cooked;
        let mut cell = eye.floor().as_ivec3();
        let region = Bounds::new(world.min, world.max).union(Bounds::of_cell(cell.into()));
        let (mut filter, mut inside) = (Vec3::ONE, MaterialId::AIR);
        let ahead = Vec3::from(direction.cmpge(Vec3::ZERO));
        while region.contains(cell.into()) {
            let exits = ((cell.as_vec3() + ahead - eye) / direction).abs();
            let axis = exits.min_position();
            cell[axis] += if ahead[axis] > 0.0 { 1 } else { -1 };
            let (key, local) = ChunkKey::containing(cell.into());
            let id = chunks.get(&key.position).map_or(MaterialId::AIR, |c| c.voxel(local));
            let before = std::mem::replace(&mut inside, id);
            match world.material(id) {
                Some(glass) if glass.glass && id != before => filter *= Vec3::from(glass.color),
                Some(material) if !material.glass => {
                    let facing = Facing::ALL[2 * axis + ahead[axis] as usize];
                    let point = eye + direction * exits[axis] - cell.as_vec3();
                    let reflected = Vec3::from(material.color) * self.light(cell, facing, point);
                    return filter * (Vec3::from(material.emit) + reflected / PI);
                }
                _ => {}
            }
        }
        filter * Vec3::from(world.sky)
    }

    fn light(&self, cell: IVec3, facing: Facing, point: Vec3) -> Vec3 {
        let normal = IVec3::from(facing.normal()).as_vec3();
        let sun = self.cooked.world.sun.map_or(Vec3::ZERO, |sun| {
            Vec3::from(sun.color) * normal.dot(-Vec3::from(sun.direction)).max(0.0)
        });
        let corners = self.corners.get(&(cell, facing)).copied();
        let [a, b, c, d] = corners
            .unwrap_or_default()
            .map(|corner| Vec3::from(corner.irradiance.rgb()) + sun * Vec3::from(corner.sun.rgb()));
        let [_, s, t] = facing.axes().map(|axis| point[axis]);
        a.lerp(b, s).lerp(c.lerp(d, s), t)
    }
}

fn srgb(linear: f32) -> u8 {
    let encoded = match linear {
        ..0.003_130_8 => 12.92 * linear,
        _ => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
    };
    (encoded * 255.0).round() as u8
}
