//! Gives a scene's objects and a model's nodes the game's own components, through Bevy's reflection.

use std::{any::TypeId, collections::HashSet};

use bevy::{
    asset::{LoadContext, ReflectHandle},
    ecs::{component::ComponentCloneBehavior, resource::IsResource},
    prelude::*,
    reflect::{
        ReflectFromReflect, TypeRegistration, TypeRegistry,
        serde::{ReflectDeserializerProcessor, TypedReflectDeserializer},
    },
};
use lodestone_runtime::{
    AssetId, AssetInfo, Error, Kind, Result, formats::scene::Component as CookedComponent,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, DeserializeSeed, Error as _},
};
use serde_json::Value;

use crate::{
    convert::load::{Load, path_of},
    placed::UnregisteredComponents,
    version,
};

/// Reads the components of one scene, cell or model.
pub(super) struct Components<'a> {
    owner: &'a str,
    /// The assets that it names only with `lazy_asset`.
    lazy: HashSet<AssetId>,
    /// Whether data that does not fit its type is kept as unregistered, in place of failing the load.
    is_lenient: bool,
}

impl<'a> Components<'a> {
    pub fn of(owner: &'a AssetInfo) -> Self {
        let lazy = owner.streams.iter().copied().collect();
        // Any program may have left custom data in a model, under a name that Bevy has a type for.
        Self { owner: &owner.name, lazy, is_lenient: owner.kind == Kind::MODEL }
    }

    /// `object` is the name of the object or the node that has them.
    pub fn insert(
        &self,
        load: &mut Load<'_, '_>,
        object: &str,
        components: &[CookedComponent],
        entity: &mut EntityWorldMut<'_>,
    ) -> Result<()> {
        let (types, mut unregistered) = (load.environment.types.read(), Vec::new());
        for CookedComponent { name, json } in components {
            let mut insert = || {
                let Some((registration, reflect)) = find(&types, name)? else { return Ok(false) };
                let mut handles = Handles { cx: load.cx, lazy: &self.lazy };
                let value = parse(&types, registration, json, &mut handles)?;
                reflect.insert(entity, value.as_partial_reflect(), &types);
                Ok(true)
            };
            let explain = |why: String| {
                format!("{}: component `{name}` of object `{object}`: {why}", self.owner)
            };
            match insert().map_err(explain) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(message) if self.is_lenient => warn!("{message}"),
                Err(message) => return Err(Error::invalid(message)),
            }
            unregistered.push((name.clone(), json.clone()));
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
    let mut json: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    // A custom property must have a value, so a marker is written as `enemy = 1`.
    let is_marker = registration.type_info().as_struct().is_ok_and(|of| of.field_len() == 0);
    if is_marker && (json == true || json.as_f64() == Some(1.0)) {
        json = Value::Object(default());
    }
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

type ReadScalar = fn(Value) -> serde_json::Result<Box<dyn PartialReflect>>;

/// Modelling tools write 0 and 1 for a boolean, and `3.0` for an integer.
fn lenient_reader(of: TypeId) -> Option<ReadScalar> {
    fn integer<T: DeserializeOwned + PartialReflect>() -> (TypeId, ReadScalar) {
        (TypeId::of::<T>(), |value| {
            // The keys of a table are text.
            let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
            let whole = number.filter(|number| number.fract() == 0.0 && number.abs() < 1e15);
            Ok(Box::new(T::deserialize(whole.map_or(value, |whole| (whole as i64).into()))?))
        })
    }
    let boolean: ReadScalar = |value| match value.as_f64() {
        Some(number @ (0.0 | 1.0)) => Ok(Box::new(number == 1.0)),
        _ => Ok(Box::new(bool::deserialize(value)?)),
    };
    let signed = [integer::<i8>(), integer::<i16>(), integer::<i32>(), integer::<i64>()];
    let unsigned = [integer::<u8>(), integer::<u16>(), integer::<u32>(), integer::<u64>()];
    let others = [integer::<usize>(), (TypeId::of::<bool>(), boolean)];
    let mut readers = signed.into_iter().chain(unsigned).chain(others);
    readers.find(|reader| reader.0 == of).map(|reader| reader.1)
}

/// Loads an asset's name where a component has a `Handle`, and reads scalars leniently.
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
        if let Some(read) = lenient_reader(registration.type_id()) {
            return read(Value::deserialize(json)?).map(Ok).map_err(D::Error::custom);
        }
        let Some(handle) = registration.data::<ReflectHandle>() else {
            return Ok(Err(json));
        };
        let name = String::deserialize(json)?;
        // Levels that lead to each other would wait for each other for ever.
        let is_tree = handle.asset_type_id() == TypeId::of::<version::SceneAsset>();
        if is_tree && self.lazy.contains(&AssetId::of(&name)) {
            let why = format!(
                "{name} is loaded lazily, so its field must be a `String`; or put it under `asset`"
            );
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
