//! Tells the runtime how large each part is at its nearest use, so that it has the right levels.

use std::sync::Arc;

use super::{Part, Sight, part::KnownMaterial};

pub(crate) struct Needs {
    /// Each with its largest scale over distance.
    parts: Vec<(Arc<Part>, f32)>,
    round: u32,
}

/// The largest use of a material.
struct MaterialNeed<'a> {
    material: &'a KnownMaterial,
    pixels_per_uv: [[f32; 2]; 2],
    size: f32,
}

impl Needs {
    /// `rounds` counts the sets of needs that one catalog's parts have been in.
    pub fn new(rounds: &mut u32) -> Self {
        *rounds = rounds.checked_add(1).unwrap_or(1);
        Self { parts: Vec::new(), round: *rounds }
    }

    /// The angle that one of the mesh's units spans at its nearest use so far, to be raised.
    #[inline]
    pub fn largest(&mut self, part: &Arc<Part>) -> &mut f32 {
        let place = part.need_slot.get(self.round).unwrap_or_else(|| {
            self.parts.push((part.clone(), 0.0));
            part.need_slot.set(self.round, self.parts.len() as u32 - 1)
        });
        &mut self.parts[place as usize].1
    }

    /// States the needs. Each material is told once, and a mesh of one level not at all, so that
    /// hundreds of proxies touch no asset of their own.
    pub fn state(self, sight: &Sight<'_>) {
        let pixel_angle = sight.frame.viewport.pixel_angle();
        let mut materials = Vec::new();
        for (part, angle) in &self.parts {
            let pixels_per_unit = angle / pixel_angle;
            if part.has_levels()
                && let Some(mesh) = part.mesh.upgrade()
            {
                mesh.need(pixels_per_unit, sight.lod_error);
            }
            for submesh in &part.submeshes {
                let material = &*submesh.material;
                let place = material.need_slot.get(self.round).unwrap_or_else(|| {
                    materials.push(MaterialNeed {
                        material,
                        pixels_per_uv: [[0.0; 2]; 2],
                        size: 0.0,
                    });
                    material.need_slot.set(self.round, materials.len() as u32 - 1)
                });
                let need = &mut materials[place as usize];
                need.size = need.size.max(pixels_per_unit * part.diagonal);
                let largest = need.pixels_per_uv.as_flattened_mut().iter_mut();
                for (largest, units) in largest.zip(submesh.uv_densities.as_flattened()) {
                    *largest = largest.max(pixels_per_unit * units);
                }
            }
        }
        for MaterialNeed { material, pixels_per_uv, size } in materials {
            if let Some(material) = material.asset.upgrade() {
                material.need(pixels_per_uv, size);
            }
        }
    }
}
