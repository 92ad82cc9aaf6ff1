//! The keys that say what an object shows: `model` and `scene`, and `node`, `material`, `shadows`, `tint`
//! and `clip`.

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use lodestone_engine::{Error, Result, names};
use lodestone_formats::{
    AssetId, Kind,
    scene::{Object, ObjectClip},
};
use toml::Spanned;

use super::{
    manifest::{ClipKey, ObjectKeys},
    pieces::Piece,
    references::References,
};

/// The endings of the files that hold a clip and nothing else.
const CLIP_MARKS: [&str; 2] = [".clip.toml", "#animation/"];

/// What a scene asks for that takes the cooked assets of other sources. Each item has its place in the
/// file, for errors.
#[derive(Default)]
pub(crate) struct Derivations {
    /// With the name of the derived model, which the objects already have.
    pub variants: BTreeMap<Variant, (String, Range<usize>)>,
    /// The files that `scene` names and that may be models.
    pub levels: BTreeMap<String, Range<usize>>,
    pub clips: HashMap<PlayedClip, Range<usize>>,
}

/// A model with an object's keys applied.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variant {
    pub model: String,
    pub node: Option<String>,
    pub material: Option<String>,
    pub shadows: Option<bool>,
}

/// A model, and the name of one of its clips or of another file's asset.
pub(crate) type PlayedClip = (AssetId, String);

impl Derivations {
    pub fn is_empty(&self) -> bool {
        self.variants.is_empty() && self.levels.is_empty() && self.clips.is_empty()
    }

    /// Gives an object what it shows.
    pub(super) fn read(
        &mut self,
        piece: &Piece<'_>,
        references: &mut References<'_>,
        keys: &ObjectKeys,
        object: &mut Object,
    ) -> Result<()> {
        object.scene = self.scene(piece, references, keys.scene.as_ref())?;
        object.model = self.model(piece, references, keys)?;
        object.tint = keys.tint.as_ref().map(|key| tint(piece, key)).transpose()?;
        if let Some((key, model)) = keys.clip.as_ref().zip(object.model) {
            let clip = clip(piece, references, key)?;
            self.clips.entry((model, clip.name.clone())).or_insert(piece.in_file(key.span()));
            object.clip = Some(clip);
        }
        Ok(())
    }

    fn scene(
        &mut self,
        piece: &Piece<'_>,
        references: &mut References<'_>,
        key: Option<&Spanned<String>>,
    ) -> Result<Option<AssetId>> {
        // Any other file is looked at once it is cooked.
        let Some(key) = key.filter(|key| !names::has_ending(key.as_ref(), ".scene.toml")) else {
            return references.optional(piece, key, Kind::SCENE);
        };
        let name = references.name(piece, key)?;
        let id = AssetId::of(&name);
        self.levels.entry(name).or_insert(piece.in_file(key.span()));
        Ok(Some(id))
    }

    fn model(
        &mut self,
        piece: &Piece<'_>,
        references: &mut References<'_>,
        keys: &ObjectKeys,
    ) -> Result<Option<AssetId>> {
        let spans = [
            ("node", keys.node.as_ref().map(Spanned::span)),
            ("material", keys.material.as_ref().map(Spanned::span)),
            ("shadows", keys.shadows.as_ref().map(Spanned::span)),
            ("tint", keys.tint.as_ref().map(Spanned::span)),
            ("clip", keys.clip.as_ref().map(Spanned::span)),
        ];
        let Some(model) = &keys.model else {
            let Some((key, Some(span))) = spans.into_iter().find(|(_, span)| span.is_some()) else {
                return Ok(None);
            };
            let help = if key == "shadows" && keys.light.is_some() {
                "for a light, write `light.shadows`"
            } else {
                "give the object a `model`, or remove the key"
            };
            let message = format!("`{key}` applies to an object's own `model`, and this has none");
            return Err(piece.error_at(span, Error::new("scene-value", message).help(help)));
        };
        let Some(span) = spans[..3].iter().find_map(|(_, span)| span.clone()) else {
            return references.optional(piece, Some(model), Kind::MODEL);
        };
        let material = keys.material.as_ref().map(|key| references.name(piece, key));
        let variant = Variant {
            material: material.transpose()?,
            model: references.name(piece, model)?,
            node: keys.node.as_ref().map(|node| node.as_ref().clone()),
            shadows: keys.shadows.as_ref().map(|shadows| *shadows.as_ref()),
        };
        let entry = self.variants.entry(variant);
        let (name, _) =
            entry.or_insert_with_key(|new| (piece.cx.part(&new.part()), piece.in_file(span)));
        Ok(Some(AssetId::of(name)))
    }
}

impl Variant {
    /// Its name among the scene's parts, which only its own keys decide.
    fn part(&self) -> String {
        let Self { model, node, material, shadows } = self;
        let hash = AssetId::of(&serde_json::json!([node, material, shadows]).to_string());
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || "_-.".contains(*letter);
        let label: String = node.as_deref().unwrap_or("whole").chars().filter(is_plain).collect();
        format!("piece/{model}/{label:.40}-{:.12}", hash.to_string())
    }
}

fn tint(piece: &Piece<'_>, key: &Spanned<Vec<f32>>) -> Result<[f32; 4]> {
    let is_valid = key.as_ref().iter().all(|value| (0.0..=f32::MAX).contains(value));
    match key.as_ref()[..] {
        [r, g, b] if is_valid => Ok([r, g, b, 1.0]),
        [r, g, b, alpha] if is_valid && alpha <= 1.0 => Ok([r, g, b, alpha]),
        _ => {
            let message = "`tint` is linear red, green and blue, none negative, and may have an \
                           alpha from 0 to 1";
            Err(piece.error_at(key.span(), Error::new("scene-value", message)))
        }
    }
}

/// One from another file has that asset's name for now.
fn clip(
    piece: &Piece<'_>,
    references: &References<'_>,
    key: &Spanned<ClipKey>,
) -> Result<ObjectClip> {
    let keys = &key.as_ref().0;
    let is_path = CLIP_MARKS.iter().any(|mark| keys.name.contains(mark));
    let mut clip = match references.resolve(&keys.name) {
        Ok(asset) => ObjectClip::new(&asset, Some(AssetId::of(&asset))),
        Err(error) if is_path => return Err(piece.error_at(key.span(), error)),
        Err(_) => ObjectClip::new(&keys.name, None),
    };
    clip.set_loop(keys.looping);
    clip.speed = keys.speed.unwrap_or(1.0);
    if !(0.0..=f32::MAX).contains(&clip.speed) {
        let error = Error::new("scene-value", "a clip's `speed` must be finite and not negative");
        return Err(piece.error_at(key.span(), error));
    }
    Ok(clip)
}
