//! The cells of streamed scenes, as assets.

#![cfg_attr(not(feature = "mesh-world"), allow(dead_code))]

use std::{
    borrow::Cow,
    collections::{HashMap, hash_map::Entry},
    ops::Range,
    sync::Arc,
};

use lodestone_formats::{
    AssetId,
    scene::{self, LastingId, Object},
};

use super::{
    Bake,
    contents::{Contents, OwnModels},
};
use crate::{Error, Handle, LoadContext, Model, PlacedClip, Result, UntypedHandle};

/// A cell's objects and then its props, numbered together as its items.
#[derive(Debug)]
pub(crate) struct Cell {
    pub asset: AssetId,
    pub bakes: Arc<[Arc<Bake>]>,
    descriptor: scene::Cell,
    prop_models: Vec<Handle<Model>>,
    /// For each object.
    contents: Vec<Contents>,
    /// The objects, cut at each root.
    hierarchies: Vec<Hierarchy>,
    /// Each item, sorted by its id.
    by_id: Vec<(LastingId, u32)>,
    /// Keeps what components name loaded.
    _dependencies: Vec<UntypedHandle>,
}

/// An item that has no parent, and all below it.
#[derive(Clone, Debug)]
pub(crate) struct Hierarchy {
    pub items: Range<usize>,
    /// Whether it is only static models, which are drawn without being spawned.
    pub is_scenery: bool,
}

impl Cell {
    pub fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let cell = Self::new(scene::Cell::from_blob(&cx.blob()?)?, cx)?;
        Ok(Self { bakes: Bake::all_of(cx)?, ..cell })
    }

    pub fn new(descriptor: scene::Cell, cx: &mut LoadContext<'_>) -> Result<Self> {
        let (objects, none) = (&descriptor.objects, OwnModels::new());
        let prop_models = descriptor.models.iter().map(|&id| cx.dependency(id));
        let contents = objects.iter().map(|object| Contents::load(object, &none, cx));
        let mut cell = Self {
            asset: cx.id(),
            bakes: Arc::default(),
            prop_models: prop_models.collect::<Result<_>>()?,
            contents: contents.collect::<Result<_>>()?,
            hierarchies: hierarchies(objects, cx)?,
            by_id: Vec::new(),
            _dependencies: cx.dependencies().collect(),
            descriptor,
        };
        cell.by_id = (0..cell.len()).map(|item| (cell.id(item), item as u32)).collect();
        cell.by_id.sort_unstable();
        if !cell.by_id.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(Error::invalid("two of its objects have the same id"));
        }
        Ok(cell)
    }

    pub fn len(&self) -> usize {
        self.objects().len() + self.descriptor.props.len()
    }

    /// The first items, which are all that can have a name.
    pub fn objects(&self) -> &[Object] {
        &self.descriptor.objects
    }

    pub fn id(&self, item: usize) -> LastingId {
        match self.objects().get(item) {
            Some(object) => object.id.expect("the format checks that it has one"),
            None => self.prop(item).id,
        }
    }

    pub fn find(&self, id: LastingId) -> Option<usize> {
        let found = self.by_id.binary_search_by_key(&id, |entry| entry.0);
        Some(self.by_id[found.ok()?].1 as usize)
    }

    /// An item as it was authored. Making a prop into an object allocates nothing.
    pub fn object(&self, item: usize) -> Cow<'_, Object> {
        self.objects().get(item).map(Cow::Borrowed).unwrap_or_else(|| {
            let prop = self.prop(item);
            let mut object = Object::new("", prop.transform);
            (object.id, object.is_static) = (Some(prop.id), Some(true));
            object.model = Some(self.descriptor.models[prop.model as usize]);
            Cow::Owned(object)
        })
    }

    pub fn model(&self, item: usize) -> Option<&Handle<Model>> {
        match self.contents.get(item) {
            Some(contents) => contents.model.as_ref(),
            None => Some(&self.prop_models[self.prop(item).model as usize]),
        }
    }

    pub fn clip(&self, item: usize) -> Option<&PlacedClip> {
        self.contents.get(item)?.clip.as_deref()
    }

    /// The hierarchies of the objects. Each prop is one more.
    pub fn hierarchies(&self) -> &[Hierarchy] {
        &self.hierarchies
    }

    pub fn hierarchy_of(&self, item: usize) -> Hierarchy {
        let number = self.hierarchies.partition_point(|hierarchy| hierarchy.items.end <= item);
        let of_prop = Hierarchy { items: item..item + 1, is_scenery: true };
        self.hierarchies.get(number).cloned().unwrap_or(of_prop)
    }

    fn prop(&self, item: usize) -> &scene::Prop {
        &self.descriptor.props[item - self.objects().len()]
    }
}

fn hierarchies(objects: &[Object], cx: &mut LoadContext<'_>) -> Result<Vec<Hierarchy>> {
    let (mut start, mut have_components) = (0, HashMap::new());
    let hierarchy = |members: &[Object]| {
        let items = start..start + members.len();
        start = items.end;
        let mut parents = members.iter().filter_map(|object| object.parent);
        if !parents.all(|parent| items.contains(&(parent as usize))) {
            return Err(Error::invalid("one of its objects lies apart from its parent"));
        }
        let is_plain = |object: &Object| {
            (object.model.is_none() || object.is_static == Some(true))
                && (object.light.is_none() && object.camera.is_none())
                && (object.components.is_empty() && object.clip.is_none())
        };
        // An empty object on its own marks a place for the game, so it is spawned.
        let has_model = members.iter().any(|object| object.model.is_some());
        let mut is_scenery = has_model && members.iter().all(is_plain);
        for id in members.iter().filter_map(|object| object.model) {
            // The components of a model's nodes need objects too. The cell then reloads with that model.
            if is_scenery {
                is_scenery = !*match have_components.entry(id) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(cx.dependency_value::<Model>(id)?.descriptor().has_components())
                    }
                };
            }
        }
        Ok(Hierarchy { items, is_scenery })
    };
    objects.chunk_by(|_, next| next.parent.is_some()).map(hierarchy).collect()
}
