//! Finds the clip that an object plays, and checks that it moves the object's model.

use foldhash::{HashMap, HashSet};
use lodestone_engine::{Context, Error, Result, names, suggest};
use lodestone_formats::{
    AssetId, Kind,
    animation::{ClipReader, bone_name},
    model::{Model, Part},
    scene::ObjectClip,
};

use crate::{inputs::Inputs, read::Dependency};

/// A clip's name and asset, as [`ObjectClip`] has them.
type ClipName = (String, Option<AssetId>);

/// With whether the clip is declared to play once.
type FoundClip = (ClipName, bool);

/// Remembers its answers, since many objects play the same.
#[derive(Default)]
pub(super) struct ClipChecker(HashMap<(AssetId, ClipName), FoundClip>);

impl ClipChecker {
    /// Gives `clip` its exact name, its asset and its looping. Returns the edge to one from another file.
    pub fn check(
        &mut self,
        cx: &Context<'_>,
        inputs: &mut Inputs,
        model: AssetId,
        clip: &mut ObjectClip,
    ) -> Result<Option<Dependency>> {
        let key = (model, (clip.name.clone(), clip.asset));
        if !self.0.contains_key(&key) {
            let model = Model::from_blob(&inputs.read(cx, model)?.0)?;
            let found = match clip.asset {
                Some(asset) => from_file(cx, inputs, &model, asset)?,
                None => {
                    let part = own(&model.clips, &clip.name)?;
                    let reader = ClipReader::new(inputs.read(cx, part.asset)?.0)?;
                    ((part.name.clone(), None), reader.plays_once())
                }
            };
            self.0.insert(key.clone(), found);
        }
        let (name, plays_once) = self.0[&key].clone();
        (clip.name, clip.asset) = name;
        clip.follow(plays_once);
        clip.asset.map(|asset| inputs.need(asset, Kind::ANIMATION)).transpose()
    }
}

/// Blender's FBX exporter puts the object's name and a `|` before an action's.
fn own<'a>(clips: &'a [Part], wanted: &str) -> Result<&'a Part> {
    let mut found: Vec<_> = clips.iter().filter(|clip| clip.name == wanted).collect();
    if found.is_empty() {
        found.extend(clips.iter().filter(|clip| clip.name.rsplit('|').next() == Some(wanted)));
    }
    let names = |clips: &[&'a Part]| clips.iter().map(|clip| &*clip.name).collect::<Vec<_>>();
    match found[..] {
        [only] => Ok(only),
        [] => {
            let help = if clips.is_empty() {
                "no clip of its own moves it; export its animation, or give the path of a clip"
                    .into()
            } else {
                suggest::one_of(wanted, &names(&Vec::from_iter(clips)))
            };
            let message = format!("the object's model has no clip called `{wanted}`");
            Err(Error::new("clip-not-found", message).help(help))
        }
        _ => {
            let message = format!("the object's model has {} clips called `{wanted}`", found.len());
            let help = format!(
                "give the whole name of one of `{}`, or the name of its asset",
                names(&found).join("`, `")
            );
            Err(Error::new("clip-ambiguous", message).help(help))
        }
    }
}

/// `asset` is a clip, or a model that has one.
fn from_file(
    cx: &Context<'_>,
    inputs: &mut Inputs,
    model: &Model,
    mut asset: AssetId,
) -> Result<FoundClip> {
    if inputs.asset(cx, asset)?.kind == Kind::MODEL {
        let clips = Model::from_blob(&inputs.read(cx, asset)?.0)?.clips;
        let file = inputs.name(asset)?;
        asset = match &clips[..] {
            [only] => only.asset,
            [] => {
                let error = Error::new("clip-not-found", format!("`{file}` has no clip"));
                return Err(error.help("export it with its animation"));
            }
            [first, ..] => {
                let error =
                    Error::new("clip-ambiguous", format!("`{file}` has {} clips", clips.len()));
                return Err(error.help(format!("name one, as in `/{}`", inputs.name(first.asset)?)));
            }
        };
    }
    let clip = ClipReader::new(inputs.read(cx, asset)?.0)?;
    let name = inputs.name(asset)?;
    let bones: HashSet<&str> = model.nodes.iter().map(|node| bone_name(&node.name)).collect();
    let targets = clip.targets();
    if let Some((first, _)) = targets.first()
        && !targets.iter().any(|(target, _)| bones.contains(bone_name(target)))
    {
        let message =
            format!("`{name}` moves no node of the object's model, which has no `{first}`");
        let help = suggest::did_you_mean(first, bones, "name a clip that was made for this model");
        return Err(Error::new("clip-mismatch", message).help(help));
    }
    let label = names::file_name(name);
    let label = label.strip_suffix(".clip.toml").unwrap_or(label);
    Ok(((label.into(), Some(asset)), clip.plays_once()))
}
