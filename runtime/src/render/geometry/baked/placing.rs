//! Gives each mesh of a placement its light: its lightmaps if it stands where it was baked, and else cubes.

use std::sync::Arc;

use glam::{Affine3A, Vec4};

use super::BakedScenes;
use crate::{
    animation::Pose,
    render::geometry::instances::{KnownModel, Lattice, Object, Part, PlacedMesh},
};

/// One placement of a model.
pub(crate) struct Placing<'a> {
    pub model: &'a KnownModel,
    pub transform: &'a Affine3A,
    pub pose: Option<&'a Pose>,
    pub tint: Vec4,
    pub casts_shadow: bool,
}

/// How one instance is lit.
pub(crate) enum MeshLight<'a> {
    /// The instance is a lightmapped mesh, which stands in for `replaced`. `key` is for [`BakedScenes::is_shown`].
    Lightmap { object: &'a Object, replaced: &'a Arc<Part>, key: u64 },
    /// A lattice that `is_shared` serves all such meshes of the placement.
    Cubes { lattice: &'a Lattice, is_shared: bool },
}

impl BakedScenes {
    /// Calls `each` with every instance that is drawn for a placement.
    #[inline]
    pub fn place(
        &self,
        placing: &Placing<'_>,
        mut each: impl FnMut(PlacedMesh<'_>, MeshLight<'_>),
    ) {
        let &Placing { model, transform, pose, tint, casts_shadow } = placing;
        // A model that is a whole level needs more cubes than one lattice has, so there each mesh gets its own.
        let is_too_large = |step| Lattice::is_too_coarse_for(&model.bounds, transform, step);
        let is_shared = model.instance_count == 1 || !self.cube_step.is_some_and(is_too_large);
        let shared = Lattice::new(&model.bounds, transform, self.cube_step);
        model.place(transform, pose, casts_shadow, |placed| {
            if !self.is_empty() && self.swap(&placed, tint, &mut each).is_some() {
                return;
            }
            let own = (!is_shared)
                .then(|| Lattice::new(&placed.bounds, &placed.to_world(), self.cube_step));
            each(placed, MeshLight::Cubes { lattice: own.as_ref().unwrap_or(&shared), is_shared });
        });
    }

    /// Calls `each` with the lightmapped meshes that stand in for `placed`, if there are any.
    fn swap(
        &self,
        placed: &PlacedMesh<'_>,
        tint: Vec4,
        each: &mut dyn FnMut(PlacedMesh<'_>, MeshLight<'_>),
    ) -> Option<()> {
        let (mesh, transform) = (placed.rigid_mesh()?, placed.to_world().into());
        let (number, scene, (bake, lightmaps)) =
            (0..).zip(&self.scenes).find_map(|(number, (scene, _))| {
                Some((number, scene, scene.lightmaps(mesh, transform)?))
            })?;
        let stored = self.placed(number, bake)?;
        for lightmap in lightmaps {
            let part = placed.part.with_mesh(bake.mesh(lightmap.lightmapped)?);
            let page = &stored.layout.pages[lightmap.page as usize];
            let object = &Object::lightmapped(
                tint,
                lightmap,
                page.texels,
                page.size,
                scene.to_world.matrix3,
            );
            each(
                placed.showing(&part),
                MeshLight::Lightmap { object, replaced: placed.part, key: stored.key },
            );
        }
        Some(())
    }
}
