//! A scene as one glTF scene: a node for each object, and below it a copy of its model's nodes.
//!
//! All copies of a model share its meshes, materials and keys.

use std::{collections::hash_map::Entry, rc::Rc};

use foldhash::HashMap;
use glam::Mat4;
use lodestone_engine::{Error, FileContext, Result};
use lodestone_formats::{
    AssetId,
    model::{Light, LightShape, Model},
    scene::{Cell, Object, Scene},
};
use serde_json::{Value, json};

use crate::{
    bake::{self, BakedLight, ModelLight},
    document::{
        Document, Node, check_item_count,
        json::{extras, number},
    },
    look,
    materials::MaterialWriter,
    model::{self, Prefab, Styling, matrix},
};

/// One use of an object. A nested scene's have one for each time that it is placed.
struct Placement {
    objects: Rc<[Object]>,
    object: usize,
    /// An earlier placement.
    parent: Option<usize>,
    /// Whether it and all above it are active.
    is_active: bool,
    /// The bake of the outermost scene around it that has one, and its place in that scene.
    baked: Option<(Rc<BakedLight>, Mat4)>,
}

/// Writes the scene that the file is for. Returns the last level of detail of any of its models.
pub(crate) fn write(
    cx: &FileContext<'_>,
    document: &mut Document,
    materials: &mut MaterialWriter<'_>,
) -> Result<u32> {
    let scene = Scene::from_blob(&cx.blob(cx.id())?)?;
    let world = scene.world.map(|world| cx.name(world)).transpose()?;
    if let Some(world) = world {
        let message = format!(
            "glTF has no voxels, so its file lacks the world {world}; place that as a model, with \
             `importer = \"vox-model\"`, or allow this warning"
        );
        cx.warn("world-dropped", message);
    }
    let look = scene.look_with_nested(|id| Ok::<_, Error>(Scene::from_blob(&cx.blob(id)?)?))?;
    let mut pages = Vec::new();
    let placements = expand(cx, scene, &mut pages)?;
    let lights = model_lights(cx, &placements)?;
    let keeps_hidden = document.settings.keeps_hidden;
    let is_drawn = |placement: &Placement| placement.is_active || keeps_hidden;

    // Each model is written once for each styling, which also tells whether all of its copies will fit.
    let mut prefabs = HashMap::<_, (Prefab, usize)>::default();
    let mut item_count = placements.len();
    for (placement, light) in placements.iter().zip(&lights).filter(|(one, _)| is_drawn(one)) {
        let object = &placement.objects[placement.object];
        let Some(id) = object.model else {
            continue;
        };
        let (_, items) = match prefabs.entry((id, Styling::of(object, &light.swaps))) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let prefab = model::prefab(cx, document, materials, id, &entry.key().1)?;
                let items = prefab.item_count();
                entry.insert((prefab, items))
            }
        };
        item_count += *items;
        check_item_count(item_count)?;
    }

    let (mut roots, mut nodes) = (Vec::new(), Vec::<usize>::with_capacity(placements.len()));
    for (placement, light) in placements.iter().zip(&lights) {
        let object = &placement.objects[placement.object];
        let mut node = Node::new(&object.name, object.transform);
        node.extras = object_extras(cx, object)?;
        if object.inactive {
            node.hide();
        }
        document.add_camera(&mut node, object.camera);
        // The scene's sun takes the place of a directional light.
        let shines = |light: &Light| light.shape != LightShape::Directional || look.sun.is_none();
        document.add_light(&mut node, object.light.filter(shines).filter(|_| is_drawn(placement)));
        let baked = placement.baked.as_ref().filter(|_| object.light.is_some());
        if baked.is_some_and(|(baked, place)| baked.has_lamp(*place)) {
            bake::mark_lamp(&mut node);
        }
        if let Some(id) = object.model.filter(|_| is_drawn(placement)) {
            let (prefab, _) = &prefabs[&(id, Styling::of(object, &light.swaps))];
            let first = prefab.place(document, &clip_prefix(cx, id, object)?);
            light.mark(document, prefab, first);
            node.children.extend(prefab.roots.iter().map(|root| first + root));
        }
        let index = document.nodes.len();
        document.nodes.push(node);
        match placement.parent {
            Some(parent) => document.nodes[nodes[parent]].children.push(index),
            None => roots.push(index),
        }
        nodes.push(index);
    }
    let mut custom = world.map_or(Value::Null, |world| json!({"world": world}));
    if !pages.is_empty() {
        custom["lightmaps"] = pages.into();
    }
    look::write(cx, document, &look, &mut roots, &mut custom)?;
    document.push("scenes", json!({"name": cx.name(cx.id())?, "nodes": roots, "extras": custom}));
    Ok(prefabs.values().map(|(prefab, _)| prefab.coarsest).max().unwrap_or(0))
}

/// For each placement, what a bake has for its model.
fn model_lights(cx: &FileContext<'_>, placements: &[Placement]) -> Result<Vec<ModelLight>> {
    let mut models = HashMap::<AssetId, Model>::default();
    let lights = placements.iter().map(|placement| {
        let model = placement.objects[placement.object].model;
        let Some((id, (baked, place))) = model.zip(placement.baked.as_ref()) else {
            return Ok(ModelLight::default());
        };
        let model = match models.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Model::from_blob(&cx.blob(id)?)?),
        };
        Ok(baked.of_model(model, *place))
    });
    lights.collect()
}

/// What goes before the names of the clips of an object's copy of its model.
fn clip_prefix(cx: &FileContext<'_>, model: AssetId, object: &Object) -> Result<String> {
    Ok(format!("{}/", if object.name.is_empty() { cx.name(model)? } else { &object.name }))
}

/// A scene's own objects and, if it is streamed, those of all its cells.
fn objects(cx: &FileContext<'_>, scene: Scene) -> Result<Rc<[Object]>> {
    let mut objects = scene.objects;
    let cells = scene.cells.iter().flat_map(|tree| &tree.nodes).filter_map(|node| node.cell);
    check_item_count(cells.clone().map(|cell| cell.objects as usize).sum())?;
    for cell in cells {
        let Cell { models, props, objects: others, .. } = Cell::from_blob(&cx.blob(cell.asset)?)?;
        let first = objects.len() as u32;
        objects.extend(others.into_iter().map(|mut object| {
            object.parent = object.parent.map(|parent| first + parent);
            object
        }));
        objects.extend(props.iter().map(|prop| {
            let mut object = Object::new("", prop.transform);
            (object.model, object.id) = (Some(models[prop.model as usize]), Some(prop.id));
            object
        }));
    }
    Ok(objects.into())
}

/// Every use of an object, parents first, with those of nested scenes. Adds the pages of their bakes to `pages`.
fn expand(
    cx: &FileContext<'_>,
    outermost: Scene,
    pages: &mut Vec<Value>,
) -> Result<Vec<Placement>> {
    let mut scenes = HashMap::<AssetId, Rc<[Object]>>::default();
    let mut bakes = HashMap::<AssetId, Option<Rc<BakedLight>>>::default();
    let mut bake_of = |id: AssetId| -> Result<_> {
        let baked = match bakes.entry(id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(BakedLight::read(cx, id, pages)?.map(Rc::new)),
        };
        Ok(baked.clone().map(|baked| (baked, Mat4::IDENTITY)))
    };
    let mut placements = Vec::new();
    place(&mut placements, &objects(cx, outermost)?, None, bake_of(cx.id())?)?;
    // The list is its own queue, so that deep nesting needs no stack.
    let mut next = 0;
    while let Some(placement) = placements.get(next) {
        if let Some(id) = placement.objects[placement.object].scene {
            let nested = match scenes.entry(id) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(objects(cx, Scene::from_blob(&cx.blob(id)?)?)?)
                }
            };
            let baked =
                if placement.baked.is_some() { placement.baked.clone() } else { bake_of(id)? };
            place(&mut placements, nested, Some(next), baked)?;
        }
        next += 1;
    }
    Ok(placements)
}

/// Appends the objects of one scene, below the placement that nests it. `baked` is as in a [`Placement`],
/// for the scene's origin.
fn place(
    all: &mut Vec<Placement>,
    objects: &Rc<[Object]>,
    owner: Option<usize>,
    baked: Option<(Rc<BakedLight>, Mat4)>,
) -> Result<()> {
    let first = all.len();
    check_item_count(first + objects.len())?;
    for (index, object) in objects.iter().enumerate() {
        let parent = object.parent.map(|parent| first + parent as usize).or(owner);
        let is_active = !object.inactive && parent.is_none_or(|parent| all[parent].is_active);
        let above = object.parent.map_or(&baked, |parent| &all[first + parent as usize].baked);
        let baked = above.clone().map(|(baked, place)| (baked, place * matrix(&object.transform)));
        all.push(Placement { objects: objects.clone(), object: index, parent, is_active, baked });
    }
    Ok(())
}

/// The keys of an object that glTF has no place for.
fn object_extras(cx: &FileContext<'_>, object: &Object) -> Result<Value> {
    let mut custom = Value::Null;
    for (key, asset) in [("model", object.model), ("scene", object.scene)] {
        if let Some(asset) = asset {
            custom[key] = cx.name(asset)?.into();
        }
    }
    if let Some(id) = object.id {
        custom["id"] = id.to_string().into();
    }
    if let Some(is_static) = object.is_static {
        custom["static"] = is_static.into();
    }
    if let Some(shadows) = object.light.and_then(|light| light.shadows) {
        custom["shadows"] = shadows.into();
    }
    if let Some((clip, model)) = object.clip.as_ref().zip(object.model) {
        let name = clip_prefix(cx, model, object)? + &clip.name;
        custom["clip"] = json!({"name": name, "loop": clip.looping, "speed": number(clip.speed)});
    }
    for component in &object.components {
        custom["components"][&component.name] = extras(&component.json);
    }
    Ok(custom)
}
