//! Gives a scene's objects the game's own components, through Bevy's reflection.

use std::collections::HashSet;

use bevy::{
    asset::{LoadContext, ReflectHandle},
    ecs::{component::ComponentCloneBehavior, resource::IsResource},
    prelude::*,
    reflect::{
        ReflectFromReflect, TypeRegistration, TypeRegistry,
        serde::{ReflectDeserializerProcessor, TypedReflectDeserializer},
    },
};
use lodestone_runtime::{AssetId, AssetInfo, Error, Result, formats::scene::Object};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error as _},
};

use super::load::{Load, path_of};
use crate::{placed::UnregisteredComponents, version};

/// Reads the components of one scene or cell.
pub(super) struct Components<'a> {
    owner: &'a str,
    /// The assets that it names only with `lazy_asset`.
    lazy: HashSet<AssetId>,
}

impl<'a> Components<'a> {
    pub fn of(owner: &'a AssetInfo) -> Self {
        Self { owner: &owner.name, lazy: owner.streams.iter().copied().collect() }
    }

    pub fn insert(
        &self,
        load: &mut Load<'_, '_>,
        object: &Object,
        entity: &mut EntityWorldMut<'_>,
    ) -> Result<()> {
        let (types, mut unregistered) = (load.environment.types.read(), Vec::new());
        for component in &object.components {
            let failed = |why: String| {
                let (owner, object, name) = (self.owner, &object.name, &component.name);
                Error::invalid(format!("{owner}: component `{name}` of object `{object}`: {why}"))
            };
            let Some((registration, reflect)) = find(&types, &component.name).map_err(failed)?
            else {
                unregistered.push((component.name.clone(), component.json.clone()));
                continue;
            };
            let mut handles = Handles { cx: load.cx, lazy: &self.lazy };
            let value =
                parse(&types, registration, &component.json, &mut handles).map_err(failed)?;
            reflect.insert(entity, value.as_partial_reflect(), &types);
        }
        if !unregistered.is_empty() {
            entity.insert(UnregisteredComponents(unregistered));
        }
        Ok(())
    }
}

/// The component type that `name` stands for: its whole path, its own name, or that in snake case.
fn find<'t>(
    types: &'t TypeRegistry,
    name: &str,
) -> Result<Option<(&'t TypeRegistration, &'t ReflectComponent)>, String> {
    let capitalized = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    let short: String = name.split(['_', '-']).map(capitalized).collect();
    let with_data = |of: &'t TypeRegistration| Some((of, of.data::<ReflectComponent>()?));
    if !types.is_ambiguous(&short) {
        let found =
            types.get_with_type_path(name).or_else(|| types.get_with_short_type_path(&short));
        return Ok(found.and_then(with_data));
    }
    let path = |of: &TypeRegistration| *of.type_info().type_path_table();
    let named = types.iter().filter(|of| path(of).short_path() == short);
    let mut found: Vec<_> = named.filter_map(with_data).collect();
    if let [(first, _), (second, _), ..] = found[..] {
        let (first, second) = (path(first).path(), path(second).path());
        return Err(format!("it could be `{first}` or `{second}`; name it by its whole path"));
    }
    Ok(found.pop())
}

fn parse(
    types: &TypeRegistry,
    registration: &TypeRegistration,
    json: &str,
    handles: &mut Handles<'_, '_>,
) -> Result<Box<dyn Reflect>, String> {
    let json: serde_json::Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let reader = TypedReflectDeserializer::with_processor(registration, types, handles);
    let given = reader.deserialize(json).map_err(|error| error.to_string())?;
    let whole = registration.data::<ReflectFromReflect>().and_then(|of| of.from_reflect(&*given));
    if let Some(whole) = whole {
        return Ok(whole);
    }
    let Some(default) = registration.data::<ReflectDefault>() else {
        let path = registration.type_info().type_path();
        return Err(format!(
            "it lacks a field of `{path}`; give all, or add `#[reflect(Default)]`"
        ));
    };
    let mut value = default.default();
    value.try_apply(&*given).map_err(|error| error.to_string())?;
    Ok(value)
}

/// Loads an asset's name where a component has a `Handle`.
struct Handles<'a, 'cx> {
    cx: &'a mut LoadContext<'cx>,
    lazy: &'a HashSet<AssetId>,
}

impl ReflectDeserializerProcessor for Handles<'_, '_> {
    fn try_deserialize<'de, D: Deserializer<'de>>(
        &mut self,
        registration: &TypeRegistration,
        _: &TypeRegistry,
        json: D,
    ) -> Result<Result<Box<dyn PartialReflect>, D>, D::Error> {
        let Some(handle) = registration.data::<ReflectHandle>() else {
            return Ok(Err(json));
        };
        let name = String::deserialize(json)?;
        // Levels that lead to each other would wait for each other for ever.
        if self.lazy.contains(&AssetId::of(&name)) {
            let why = format!("{name} is a `lazy_asset`, so its field must be a `String`");
            return Err(D::Error::custom(why));
        }
        let untyped = version::load_erased(self.cx, handle.asset_type_id(), path_of(&name));
        Ok(Ok(handle.typed(untyped).into_partial_reflect()))
    }
}

/// Bevy panics when it spawns a component that is not reflected, such as one that another requires.
pub(super) fn check_spawnable(load: &Load<'_, '_>, scene: &str, world: &World) -> Result<()> {
    let (types, resource) = (load.environment.types.read(), world.component_id::<IsResource>());
    let used = world.archetypes().iter().filter(|archetype| !archetype.is_empty());
    let used =
        used.filter(|archetype| resource.is_none_or(|resource| !archetype.contains(resource)));
    let used = used.flat_map(|archetype| archetype.iter_components());
    for component in used.filter_map(|id| world.components().get_info(id)) {
        let reflect =
            component.type_id().and_then(|id| types.get_type_data::<ReflectComponent>(id));
        if reflect.is_none()
            && !matches!(component.clone_behavior(), ComponentCloneBehavior::Ignore)
        {
            return Err(Error::invalid(format!(
                "{scene}: one of its components requires `{}`; give that `#[reflect(Component)]`",
                component.name()
            )));
        }
    }
    Ok(())
}
