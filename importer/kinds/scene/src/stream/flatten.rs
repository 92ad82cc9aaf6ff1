//! Turns a scene and its nested scenes into what a cell takes whole: props and hierarchies.
//!
//! Objects that `parent` joins always stay together. A nested scene stays with the object that places it,
//! unless that object is nothing but a place, or the scene is larger than a cell and cannot move.
//! In a model file, whose parents are as often mere folders, the second also holds for a parent.

use glam::{Affine3A, Vec3};
use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    Aabb, Descriptor, EdgeKind, Trs,
    model::{Light, LightShape, Model},
    scene::{Object, Prop},
};

use crate::{
    placed::{HandedDown, ModelFacts, PlacedModels, Placement, Prefab, transformed},
    read::{Dependency, MAX_REACH, StreamSettings},
};

/// A light with no range counts as far as it gives this many lux.
const FAINTEST_LIGHT: f32 = 0.01;

/// A hierarchy of more objects than this is most likely a folder, and defeats streaming.
const HUGE_HIERARCHY: usize = 10_000;

#[derive(Default)]
pub(super) struct Flattened {
    /// Their models are indices into [`Models::all`](crate::placed::Models::all).
    pub props: Vec<Prop>,
    pub hierarchies: Vec<Hierarchy>,
}

/// An object with all that lies below it.
pub(super) struct Hierarchy {
    /// Its place among the others, as the author wrote them.
    pub order: usize,
    pub objects: Vec<Object>,
    /// The static models, for the proxy.
    pub shown: Vec<ShownModel>,
    pub dependencies: Vec<Dependency>,
    /// Empty if nothing in it has a place.
    pub bounds: Aabb,
    /// Whether it has a camera or a directional light.
    is_global: bool,
}

/// A model as a proxy shows it.
#[derive(Clone, Copy)]
pub(super) struct ShownModel {
    pub model: u32,
    pub world: Affine3A,
    pub tint: Option<[f32; 4]>,
}

/// What an object hands down to those below it.
#[derive(Clone, Copy)]
struct Parent {
    /// Its hierarchy and its index in that. With `None`, each object below it is a root.
    link: Option<(usize, u32)>,
    /// Its transform in the scene, if that can be given to the objects below it and will never change.
    fixed: Option<Trs>,
}

struct Flattener<'a> {
    placed: &'a PlacedModels,
    settings: StreamSettings,
    flattened: Flattened,
}

pub(super) fn flatten(placed: &PlacedModels, settings: StreamSettings) -> Result<Flattened> {
    let mut flattener = Flattener { placed, settings, flattened: Flattened::default() };
    let scene = Parent { link: None, fixed: Some(Trs::IDENTITY) };
    placed.walk(scene, |placement, parent| flattener.place(placement, parent))?;
    Ok(flattener.flattened)
}

impl Flattener<'_> {
    fn place(&mut self, placement: Placement<'_>, parent: Parent) -> Result<HandedDown<Parent>> {
        let Placement { prefab, index, id, model: number, world, is_static, .. } = placement;
        let (object, models) = (placement.object(), &self.placed.models);
        let (model, nested) =
            (number.map(|number| models.get(number)), self.placed.nested_in(object));
        check_reach(prefab, object, world, model)?;

        let in_scene = parent.fixed.map(|outer| outer.join(object.transform));
        // Under a scale that differs by axis, a turned child would be sheared, which no `Trs` can hold.
        let can_move = placement.is_dynamic || !object.components.is_empty();
        let mut own =
            Parent { link: None, fixed: in_scene.filter(|trs| trs.is_even() && !can_move) };
        let root_transform = in_scene.filter(|_| parent.link.is_none());

        let is_bare = object.name.is_empty()
            && object.components.is_empty()
            && object.light.is_none()
            && object.camera.is_none()
            && object.tint.is_none()
            && !prefab.has_children[index];
        let is_prop = |model: &ModelFacts| model.lights.is_empty() && !model.has_components;
        match (root_transform.filter(|_| is_bare), number, nested) {
            (Some(transform), Some(number), None) if is_static && model.is_some_and(is_prop) => {
                self.flattened.props.push(Prop { id, model: number, transform });
                return Ok(HandedDown { to_children: own, to_nested: own });
            }
            (Some(_), None, Some(_)) if own.fixed.is_some() => {
                return Ok(HandedDown { to_children: own, to_nested: own });
            }
            _ => {}
        }

        let hierarchies = &mut self.flattened.hierarchies;
        let order = parent.link.map_or(hierarchies.len(), |(order, _)| order);
        if order == hierarchies.len() {
            hierarchies.push(Hierarchy::new(order));
        }
        let hierarchy = &mut hierarchies[order];
        own.link = Some((order, hierarchy.objects.len() as u32));
        let copy = hierarchy.objects.push_mut(object.clone());
        (copy.id, copy.is_static, copy.scene) = (Some(id), Some(is_static), None);
        copy.parent = parent.link.map(|(_, index)| index);
        copy.transform = root_transform.unwrap_or(object.transform);
        let shown = number.map(|model| ShownModel { model, world, tint: object.tint });
        hierarchy.shown.extend(shown.filter(|_| is_static));
        hierarchy.dependencies.extend(prefab.references.get(&index).into_iter().flatten().cloned());
        let is_folder = prefab.has_children[index] || nested.is_some();
        hierarchy.grow(object, model, world, is_folder, self.settings.distance);

        let cut_if_large = |bounds: Option<Aabb>| {
            let size = bounds.map_or(0.0, |bounds| Vec3::from(bounds.size()).max_element());
            let is_cut = own.fixed.is_some() && size > self.settings.cell;
            Parent { link: own.link.filter(|_| !is_cut), ..own }
        };
        let branch = prefab.branches.as_ref().map(|branches| branches[index]);
        Ok(HandedDown {
            to_children: cut_if_large(
                branch.map(|all| transformed(all, placement.prefab_to_world)),
            ),
            to_nested: cut_if_large(nested.map(|nested| transformed(nested.bounds, world))),
        })
    }
}

impl Hierarchy {
    fn new(order: usize) -> Self {
        Self {
            order,
            // Most have one object, and there may be a million.
            objects: Vec::with_capacity(1),
            shown: Vec::with_capacity(1),
            dependencies: Vec::with_capacity(1),
            bounds: Aabb::EMPTY,
            is_global: false,
        }
    }

    /// Whether it belongs in the scene itself and not in a cell.
    pub fn stays(&self) -> bool {
        self.is_global || self.bounds.is_empty()
    }

    pub fn warn_if_huge(&self, cx: &Context<'_>) {
        if self.objects.len() > HUGE_HIERARCHY {
            let (root, count) = (describe(&self.objects[0]), self.objects.len());
            let message = format!(
                "{root} has {count} objects, which are loaded as one; to stream them, remove their \
                 `parent`, or nest them by a static, evenly scaled object with no components"
            );
            cx.warn("stream-hierarchy", message);
        }
    }

    fn grow(
        &mut self,
        object: &Object,
        model: Option<&ModelFacts>,
        world: Affine3A,
        is_folder: bool,
        distance: f32,
    ) {
        let own_light = object.light.map(|light| (light, Vec3::ZERO));
        for (light, offset) in
            own_light.iter().chain(model.into_iter().flat_map(|model| &model.lights))
        {
            let position = world.transform_point3(*offset);
            self.bounds = self.bounds.union(light_bounds(light, position, distance));
            self.is_global |= light.shape == LightShape::Directional;
        }
        self.is_global |= object.camera.is_some();
        if let Some(model) = model {
            self.bounds = self.bounds.union(model.bounds_at(world));
            self.dependencies.push((model.name.clone(), Some(Model::KIND), EdgeKind::Needed));
            return;
        }
        // An object that was never given a place lies at the origin, and a folder often far from its content.
        let position = Vec3::from(world.translation);
        if position != Vec3::ZERO && !(is_folder && object.components.is_empty()) {
            self.bounds = self.bounds.with(position.into());
        }
    }
}

/// A box such that a viewpoint which the light reaches is within `distance` of it, and so loads its cell.
fn light_bounds(light: &Light, position: Vec3, distance: f32) -> Aabb {
    let reach = light.range.unwrap_or_else(|| (light.intensity / FAINTEST_LIGHT).sqrt());
    let radius = (reach - distance).max(0.0);
    let corners = [position - radius, position + radius];
    Aabb::around(
        corners.map(|corner| corner.clamp(Vec3::splat(-MAX_REACH), Vec3::splat(MAX_REACH)).into()),
    )
}

fn check_reach(
    prefab: &Prefab,
    object: &Object,
    world: Affine3A,
    model: Option<&ModelFacts>,
) -> Result<()> {
    let origin = Aabb::around([world.translation.into()]);
    let bounds = model.map_or(origin, |model| model.bounds_at(world));
    let is_near = |corner: [f32; 3]| corner.iter().all(|value| value.abs() <= MAX_REACH);
    if world.is_finite() && is_near(bounds.min) && is_near(bounds.max) {
        return Ok(());
    }
    let (object, file) = (describe(object), &prefab.name);
    let message =
        format!("{object} in {file} reaches further than {MAX_REACH} metres from the origin");
    Err(Error::new("scene-value", message).help("correct its `position` or `scale`, or a parent's"))
}

fn describe(object: &Object) -> String {
    match object.name.as_str() {
        "" => format!("the object at {:?}", object.transform.translation),
        name => format!("the object {name:?}"),
    }
}
