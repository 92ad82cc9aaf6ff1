//! A scene's own objects and those of every scene that it nests, each file once.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use glam::Affine3A;
use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    Aabb, AssetId, Kind,
    scene::{LastingId, MAX_OBJECTS, Object, Scene},
};

use super::{
    ids,
    models::{Models, affine, transformed},
};
use crate::{
    inputs::{Edges, Inputs, read_all},
    nesting,
    read::{Dependencies, Dependency, LEVEL_PREFIX, OBJECT_BYTES},
};

/// A scene with all that it places. [`PlacedModels::walk`] goes through it.
pub(crate) struct PlacedModels {
    /// The outermost scene comes first.
    all: Vec<Prefab>,
    numbers: HashMap<AssetId, usize>,
    pub models: Models,
    /// Reads whatever the models depend on, such as their meshes and colliders.
    pub inputs: Inputs,
}

/// The objects of one file.
pub(crate) struct Prefab {
    pub name: String,
    pub objects: Vec<Object>,
    /// From [`ids::keys`].
    pub keys: Vec<LastingId>,
    pub has_children: Vec<bool>,
    /// The assets that each object's components and clip name, for those that name any.
    pub references: HashMap<usize, Vec<Dependency>>,
    /// With nested scenes, as is `total`.
    pub bounds: Aabb,
    /// If it is a model file, the box around each object with all below it.
    pub branches: Option<Vec<Aabb>>,
    /// Whether it is a nested scene with a bake of its own.
    pub is_baked: bool,
    total: usize,
}

impl PlacedModels {
    /// The import must have waited for assets.
    pub fn load(
        cx: &Context<'_>,
        mut inputs: Inputs,
        objects: Vec<Object>,
        dependencies: &Dependencies,
    ) -> Result<Self> {
        let edges = Edges::of_file(dependencies);
        let mut all = vec![Prefab::new(cx.name(), objects, &edges, &inputs)?];

        // One depth of nesting at a time.
        let mut numbers = HashMap::from_iter([(AssetId::of(cx.name()), 0)]);
        let mut done = 0;
        while done < all.len() {
            let nested = all[done..].iter().flat_map(|prefab| &prefab.objects);
            let nested = nested.filter_map(|object| object.scene);
            let nested: BTreeSet<_> = nested.filter(|id| !numbers.contains_key(id)).collect();
            done = all.len();
            numbers.extend(nested.iter().copied().zip(done..));
            all.extend(read_all(nested, |id| Prefab::read(cx, &mut inputs, id))?);
        }
        let objects = all.iter().flat_map(|prefab| &prefab.objects);
        let models =
            Models::load(cx, objects.filter_map(|object| object.model).collect(), &mut inputs)?;

        let mut prefabs = Self { all, numbers, models, inputs };
        prefabs.measure_all()?;
        prefabs.separate_children_from_nested();
        cx.reserve(prefabs.all[0].total as u64 * OBJECT_BYTES / 2)?;
        Ok(prefabs)
    }

    pub fn nested_in(&self, object: &Object) -> Option<&Prefab> {
        object.scene.map(|id| &self.all[self.numbers[&id]])
    }

    /// The name of a nested scene that has a bake of its own.
    pub fn baked_nested(&self) -> Option<&str> {
        self.all.iter().find(|prefab| prefab.is_baked).map(|prefab| prefab.name.as_str())
    }

    pub(super) fn outermost(&self) -> &Prefab {
        &self.all[0]
    }

    /// Frees the objects, for a step that has taken what it needs of them.
    pub fn into_models(self) -> (Models, Inputs) {
        (self.models, self.inputs)
    }

    /// Measures nested scenes before those that nest them. The search keeps its own stack, so depth is
    /// no limit.
    fn measure_all(&mut self) -> Result<()> {
        let mut is_open = vec![false; self.all.len()];
        let mut is_measured = is_open.clone();
        let mut stack = vec![(0, 0)];
        while let Some((number, next)) = stack.last_mut() {
            is_open[*number] = true;
            let Some(object) = self.all[*number].objects.get(*next) else {
                self.measure(*number)?;
                is_measured[*number] = true;
                stack.pop();
                continue;
            };
            *next += 1;
            let inner = object.scene.map(|id| self.numbers[&id]);
            if let Some(inner) = inner.filter(|&inner| !is_measured[inner]) {
                if is_open[inner] {
                    let message = format!("`{}` is nested in itself", self.all[inner].name);
                    let error = Error::new("dependency-cycle", message);
                    return Err(error.help("remove one of the references"));
                }
                stack.push((inner, 0));
            }
        }
        Ok(())
    }

    fn measure(&mut self, number: usize) -> Result<()> {
        let objects = &self.all[number].objects;
        let mut total = objects.len();
        let mut placed: Vec<Affine3A> = Vec::with_capacity(objects.len());
        let mut branches = Vec::with_capacity(objects.len());
        for object in objects {
            let parent = object.parent.map_or(Affine3A::IDENTITY, |parent| placed[parent as usize]);
            let transform = *placed.push_mut(parent * affine(object.transform));
            let model = object.model.map(|id| self.models.get(self.models.number(id)));
            let bounds = branches.push_mut(match (model, self.nested_in(object)) {
                (Some(model), _) => model.bounds_at(transform),
                (None, Some(_)) => Aabb::EMPTY,
                (None, None) => Aabb::around([transform.translation.into()]),
            });
            if let Some(inner) = self.nested_in(object) {
                *bounds = bounds.union(transformed(inner.bounds, transform));
                total += inner.total;
            }
        }
        for (index, object) in objects.iter().enumerate().rev() {
            if let Some(parent) = object.parent {
                branches[parent as usize] = branches[parent as usize].union(branches[index]);
            }
        }
        if total > MAX_OBJECTS {
            return Err(nesting::too_large(total));
        }
        let prefab = &mut self.all[number];
        prefab.bounds = branches.iter().copied().fold(Aabb::EMPTY, Aabb::union);
        let is_level = prefab.name.contains(&format!("#{LEVEL_PREFIX}"));
        (prefab.branches, prefab.total) = (is_level.then_some(branches), total);
        Ok(())
    }

    /// An object's own children and those from its nested scene are siblings, and may have one key.
    fn separate_children_from_nested(&mut self) {
        let mut top_keys = HashMap::<usize, HashSet<LastingId>>::default();
        for number in 0..self.all.len() {
            for index in 0..self.all[number].objects.len() {
                let objects = &self.all[number].objects;
                let parent = objects[index].parent.filter(|_| objects[index].id.is_none());
                let Some(nested) = parent.and_then(|parent| objects[parent as usize].scene) else {
                    continue;
                };
                let inner = self.numbers[&nested];
                let taken = top_keys.entry(inner).or_insert_with(|| self.all[inner].top_keys());
                let key = &mut self.all[number].keys[index];
                if taken.contains(key) {
                    *key = ids::variant(*key, 0);
                }
            }
        }
    }
}

impl Prefab {
    fn read(cx: &Context<'_>, inputs: &mut Inputs, id: AssetId) -> Result<Self> {
        let (blob, asset) = inputs.read(cx, id)?;
        cx.reserve(2 * asset.content.len() as u64)?;
        let (scene, name) = (Scene::from_blob(&blob)?, inputs.name(id)?);
        if scene.cells.is_some() {
            return Err(nesting::nests_streamed(&format!("`{name}`, a scene")));
        }
        let prefab = Self::new(name, scene.objects, &Edges::of_asset(&asset), inputs)?;
        Ok(Self { is_baked: scene.bake.is_some(), ..prefab })
    }

    /// `edges` has the assets that the file's components may name.
    fn new(name: &str, objects: Vec<Object>, edges: &Edges, inputs: &Inputs) -> Result<Self> {
        let mut has_children = vec![false; objects.len()];
        let mut references = HashMap::default();
        for (index, object) in objects.iter().enumerate() {
            if let Some(parent) = object.parent {
                has_children[parent as usize] = true;
            }
            let mut found = edges.named_in(&object.components);
            let clip = object.clip.as_ref().and_then(|clip| clip.asset);
            found.extend(clip.map(|clip| inputs.need(clip, Kind::ANIMATION)).transpose()?);
            if !found.is_empty() {
                references.insert(index, found);
            }
        }
        let (name, keys) = (name.into(), ids::keys(&objects));
        let (bounds, branches) = (Aabb::EMPTY, None);
        Ok(Self {
            name,
            objects,
            keys,
            has_children,
            references,
            bounds,
            branches,
            is_baked: false,
            total: 0,
        })
    }

    /// The keys that are joined to the id of the object which nests it.
    fn top_keys(&self) -> HashSet<LastingId> {
        let keys = self.objects.iter().zip(&self.keys);
        let top = keys.filter(|(object, _)| object.parent.is_none() || object.id.is_some());
        top.map(|(_, &key)| key).collect()
    }
}
