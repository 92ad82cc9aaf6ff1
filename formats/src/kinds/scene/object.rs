//! The objects of scenes and of cells.

use rkyv::{Archive, Deserialize, Serialize};

use super::LastingId;
use crate::{
    AssetId, Blob, BlobWriter, Descriptor, FormatError, Section, Trs,
    error::ensure,
    model::{Camera, Component, Light, ObjectClip, are_finite},
};

/// One object of a scene.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// What the author called it. It may be empty or repeat.
    pub name: String,
    /// An earlier object.
    pub parent: Option<u32>,
    /// Relative to the parent.
    pub transform: Trs,
    /// Whether it starts switched off, and with it all below it.
    pub inactive: bool,
    /// A model that it shows.
    pub model: Option<AssetId>,
    /// A scene whose objects become its children.
    pub scene: Option<AssetId>,
    /// A light that shines along its −Z.
    pub light: Option<Light>,
    /// A camera that looks along its −Z, with +Y up.
    pub camera: Option<Camera>,
    /// The game's own data, in the order of names.
    pub components: Vec<Component>,
    /// Always set in a streamed scene and in its cells. In any other scene it is set by the `id` key.
    #[rkyv(with = rkyv::with::Skip)]
    pub id: Option<LastingId>,
    /// In a cell, whether the cell's proxy shows it. In a scene it is the `static` key.
    #[rkyv(with = rkyv::with::Skip)]
    pub is_static: Option<bool>,
    /// Multiplies the base colours of its model. Linear, with alpha.
    #[rkyv(with = rkyv::with::Skip)]
    pub tint: Option<[f32; 4]>,
    /// The clip that its model plays. One from another file is a needed dependency.
    #[rkyv(with = rkyv::with::Skip)]
    pub clip: Option<ObjectClip>,
}

impl Object {
    /// An active object with no parent that shows nothing.
    pub fn new(name: impl Into<String>, transform: Trs) -> Self {
        Self { name: name.into(), transform, ..Self::default() }
    }
}

/// Holds [`Object::id`] and [`Object::is_static`], after the index of each object that has either.
#[derive(Archive, Serialize, Deserialize)]
struct ObjectKeys(Vec<(u32, Option<LastingId>, Option<bool>)>);

impl Section for ObjectKeys {
    const TAG: [u8; 4] = *b"objs";
}

/// Holds how objects are shown, for those that have any of it.
#[derive(Archive, Serialize, Deserialize)]
struct Appearances(Vec<Appearance>);

#[derive(Archive, Serialize, Deserialize)]
struct Appearance {
    object: u32,
    tint: Option<[f32; 4]>,
    clip: Option<ObjectClip>,
    light_shadows: Option<bool>,
}

impl Section for Appearances {
    const TAG: [u8; 4] = *b"show";
}

/// Stores the fields that a descriptor leaves out of its objects.
pub(super) fn add_section(objects: &[Object], writer: &mut BlobWriter) -> Result<(), FormatError> {
    let keys = (0..).zip(objects).map(|(index, object)| (index, object.id, object.is_static));
    let keys: Vec<_> =
        keys.filter(|(_, id, is_static)| id.is_some() || is_static.is_some()).collect();
    if !keys.is_empty() {
        writer.add_section(&ObjectKeys(keys))?;
    }
    let appearances = (0..).zip(objects).map(|(index, object)| Appearance {
        object: index,
        tint: object.tint,
        clip: object.clip.clone(),
        light_shadows: object.light.and_then(|light| light.shadows),
    });
    let is_set =
        |one: &Appearance| one.tint.is_some() || one.clip.is_some() || one.light_shadows.is_some();
    let appearances: Vec<_> = appearances.filter(is_set).collect();
    if appearances.is_empty() { Ok(()) } else { writer.add_section(&Appearances(appearances)) }
}

/// Gives deserialized objects the fields from their blob's section, and checks them.
pub(super) fn complete<D: Descriptor>(
    objects: &mut [Object],
    blob: &Blob<D>,
) -> Result<(), FormatError> {
    for (index, id, is_static) in blob.section()?.map_or_else(Vec::new, |ObjectKeys(keys)| keys) {
        let Some(object) = objects.get_mut(index as usize) else {
            return Err(FormatError::damaged("an id belongs to no object"));
        };
        (object.id, object.is_static) = (id, is_static);
    }
    for shown in blob.section()?.map_or_else(Vec::new, |Appearances(all)| all) {
        let object = objects.get_mut(shown.object as usize);
        let Some(object) = object.filter(|_| are_finite(shown.tint, shown.clip.as_ref())) else {
            return Err(FormatError::damaged("an object's tint or clip is invalid"));
        };
        (object.tint, object.clip) = (shown.tint, shown.clip);
        if let Some(light) = &mut object.light {
            light.shadows = shown.light_shadows;
        }
    }
    for (index, object) in (0..).zip(objects) {
        ensure(
            object.parent.is_none_or(|parent| parent < index) && object.transform.is_finite(),
            "a scene's object is invalid",
        )?;
    }
    Ok(())
}

/// Checks what holds for all objects of a streamed scene.
pub(super) fn check_flattened(objects: &[Object]) -> Result<(), FormatError> {
    ensure(
        objects.iter().all(|object| object.id.is_some() && object.scene.is_none()),
        "an object of a streamed scene has no id, or has a nested scene",
    )
}
