//! Shows a scene's baked light on the meshes below its root.
//!
//! A bake knows a mesh by what it is and where it stands in the scene. Such a mesh's entity gives its
//! `Mesh3d` up to children that have lightmaps, and takes it back when it moves. Its material stays, so a tint
//! or the game can change that as on any other mesh.

mod materials;

use std::{collections::HashMap, sync::Arc};

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{NoAutoAabb, VisibilityClass, VisibilityRange},
    },
    ecs::system::SystemParam,
    light::NotShadowCaster,
    math::Affine3A,
    pbr::Lightmap,
    prelude::*,
};
use lodestone_runtime::formats::{
    AssetId as CookedId,
    bake::{self, Bake, Rectangle},
};

use self::materials::Side;
pub(super) use self::materials::{LitCopies, follow_materials};
use super::{Lod, Winding};

/// The metres by which rounding may have moved a lamp from where it was baked.
const LAMP_SLACK: f32 = 0.01;

/// On the root of a scene that has a bake.
#[derive(Component, Reflect, Clone)]
#[reflect(opaque, Component, Clone)]
pub(crate) struct BakedLight {
    pub parts: Arc<[BakedPart]>,
    pub meshes: Arc<HashMap<CookedId, LightmappedMesh>>,
    pub has_volume: bool,
}

pub(crate) struct BakedPart {
    pub bake: Bake,
    /// The pages that have lightmaps, by their numbers.
    pub pages: HashMap<u32, Handle<Image>>,
}

pub(crate) struct LightmappedMesh {
    /// For each level of detail, its error and the mesh of each submesh that it has.
    pub levels: Vec<(f32, Vec<Option<Handle<Mesh>>>)>,
}

/// A scene's irradiance volume or one of its reflection probes, below its root.
#[derive(Component, Reflect, Clone)]
#[reflect(Component, Clone)]
pub(crate) struct SceneProbe;

/// What a mesh's entity shows, if its material leaves Bevy's second UV channel to a lightmap.
#[derive(Component, Reflect, Clone, Copy)]
#[reflect(opaque, Component, Clone)]
pub(crate) struct Bakeable {
    pub mesh: CookedId,
    pub submesh: usize,
    /// That of its level of detail.
    pub error: f32,
    pub is_double_sided: bool,
}

/// On a mesh's entity whose children draw it.
#[derive(Component)]
pub(super) struct Lit {
    /// The first of its lightmaps.
    lightmap: bake::Lightmap,
    children: Vec<(Entity, Side)>,
}

#[derive(SystemParam)]
pub(super) struct BakedScenes<'w, 's> {
    roots: Query<'w, 's, (&'static BakedLight, &'static GlobalTransform)>,
    parents: Query<'w, 's, &'static ChildOf>,
}

impl BakedScenes<'_, '_> {
    /// The light of the outermost baked scene above an entity, and the entity's place in that scene.
    fn around(&self, entity: Entity, place: &GlobalTransform) -> Option<(&BakedLight, Affine3A)> {
        let (light, root) = self.roots.iter_many(self.parents.iter_ancestors(entity)).last()?;
        Some((light, root.affine().inverse() * place.affine()))
    }
}

type Moved<'a> = (Entity, &'a Bakeable, &'a GlobalTransform, &'a Winding, Option<&'a Lit>);

pub(super) fn swap_meshes(
    mut commands: Commands,
    scenes: BakedScenes,
    moved: Query<Moved<'_>, Changed<GlobalTransform>>,
) {
    if scenes.roots.is_empty() {
        return;
    }
    for (entity, bakeable, place, winding, lit) in &moved {
        let found = scenes.around(entity, place).map(|(light, place)| {
            let lightmaps = light.parts.iter().flat_map(|part| {
                let found = part.bake.lightmaps_at(bakeable.mesh, &place.to_cols_array_2d());
                found.iter().map(move |lightmap| (part, lightmap))
            });
            (light, lightmaps.collect::<Vec<_>>())
        });
        let first = found.as_ref().and_then(|(_, lightmaps)| Some(*lightmaps.first()?.1));
        if first == lit.map(|lit| lit.lightmap) {
            continue;
        }
        for &(child, _) in lit.iter().flat_map(|lit| &lit.children) {
            commands.entity(child).try_despawn();
        }
        let Some((lightmap, (light, lightmaps))) = first.zip(found) else {
            commands.entity(entity).remove::<Lit>().insert(Mesh3d(winding.cooked.clone()));
            continue;
        };

        let mut children = Vec::new();
        for (part, lightmap) in lightmaps {
            let levels = &light.meshes[&lightmap.lightmapped].levels;
            let level =
                levels.iter().rfind(|(error, _)| *error <= bakeable.error).or(levels.first());
            let Some(Some(mesh)) = level.and_then(|(_, meshes)| meshes.get(bakeable.submesh))
            else {
                continue;
            };
            let sides: &[_] = if bakeable.is_double_sided && lightmap.back != lightmap.front {
                &[(Side::Front, lightmap.front), (Side::Back, lightmap.back)]
            } else {
                &[(Side::Any, lightmap.front)]
            };
            for &(side, rectangle) in sides {
                let winding = Winding { cooked: mesh.clone(), ..*winding };
                let lightmap = part.lightmap(lightmap.page, rectangle);
                let child =
                    (ChildOf(entity), *place, Mesh3d(mesh.clone()), winding, lightmap, NoAutoAabb);
                let child = commands.spawn(child).id();
                commands
                    .entity(entity)
                    .clone_components::<(Name, Aabb, Lod, VisibilityRange, NotShadowCaster)>(child);
                children.push((child, side));
            }
        }
        commands
            .entity(entity)
            .remove::<(Mesh3d, VisibilityClass)>()
            .insert(Lit { lightmap, children });
    }
}

impl BakedPart {
    fn lightmap(&self, page: u32, Rectangle { origin, size }: Rectangle) -> Lightmap {
        let texels = UVec2::from(self.bake.pages[page as usize].size).as_vec2();
        let (origin, size) = (Vec2::from(origin) / texels, Vec2::from(size) / texels);
        let uv_rect = Rect::from_corners(origin, origin + size);
        Lightmap { image: self.pages[&page].clone(), uv_rect, bicubic_sampling: false }
    }
}

type NewLamp = Or<(Added<PointLight>, Added<SpotLight>)>;

/// A baked lamp's light is in the lightmaps and in the volume already. Bevy can keep a lamp off the former
/// but not off the latter, so where there is a volume the lamp goes dark.
pub(super) fn dim_lamps(
    scenes: BakedScenes,
    mut lamps: Query<(Entity, &GlobalTransform, AnyOf<(&mut PointLight, &mut SpotLight)>), NewLamp>,
) {
    for (entity, place, (point, spot)) in &mut lamps {
        let Some((light, place)) = scenes.around(entity, place) else { continue };
        let mut baked = light.parts.iter().flat_map(|part| &part.bake.lamps);
        if !baked.any(|lamp| place.translation.distance(lamp.position.into()) < LAMP_SLACK) {
            continue;
        }
        let dim = |intensity: &mut f32, shadows: &mut bool, on_lightmaps: &mut bool| {
            *on_lightmaps = false;
            if light.has_volume {
                (*intensity, *shadows) = (0.0, false);
            }
        };
        if let Some(lamp) = point.map(Mut::into_inner) {
            dim(
                &mut lamp.intensity,
                &mut lamp.shadow_maps_enabled,
                &mut lamp.affects_lightmapped_mesh_diffuse,
            );
        }
        if let Some(lamp) = spot.map(Mut::into_inner) {
            dim(
                &mut lamp.intensity,
                &mut lamp.shadow_maps_enabled,
                &mut lamp.affects_lightmapped_mesh_diffuse,
            );
        }
    }
}

/// The bake of an outer scene covers the scenes that it nests.
pub(super) fn drop_nested_probes(
    mut commands: Commands,
    scenes: BakedScenes,
    probes: Query<(Entity, &ChildOf), Added<SceneProbe>>,
) {
    for (probe, root) in &probes {
        if scenes.around(root.parent(), &GlobalTransform::IDENTITY).is_some() {
            commands.entity(probe).despawn();
        }
    }
}
