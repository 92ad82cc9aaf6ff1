//! Makes the assets that a scene's keys derive from cooked models: pieces, variants and levels.
//!
//! Each is a part of the scene, and a few hundred bytes that share the source's meshes, materials and
//! clips. All later steps see only models and nested scenes.
//!
//! | Module | Holds |
//! |---|---|
//! | `source` | a cooked model, and emitting what is derived from it |
//! | `clips` | checking the clip that an object plays |
//! | `variants` | `node`, `material` and `shadows` |
//! | `levels` | a model as a nested scene |

mod clips;
mod levels;
mod source;
mod variants;

use foldhash::HashMap;
use lodestone_engine::{Context, Result};
use lodestone_formats::{AssetId, Kind};

use self::{clips::ClipChecker, levels::Levels};
use crate::{
    inputs::{Inputs, read_all},
    read::SceneFile,
};

/// Emits the derived assets, and has the scene's objects and dependencies name them.
pub(crate) fn cook(cx: &mut Context<'_>, file: &mut SceneFile, inputs: &mut Inputs) -> Result<()> {
    let SceneFile { scene, dependencies, derivations, stream, .. } = file;
    if derivations.is_empty() {
        return Ok(());
    }
    let models = derivations.variants.keys().map(|variant| &variant.model);
    let mut sources: Vec<_> = models.map(|name| inputs.add_name(name)).collect();
    sources.dedup();
    sources.extend(derivations.levels.keys().map(|name| inputs.add_name(name)));
    read_all(sources, |id| inputs.asset(cx, id).map(drop))?;

    dependencies.extend(variants::cook(cx, inputs, &derivations.variants)?);

    // Cells hold the objects of a streamed scene's levels, so there those need no assets of their own.
    let mut levels = Levels::new(stream.is_none());
    let mut nested = HashMap::default();
    for (name, span) in &derivations.levels {
        let source = AssetId::of(name);
        let id = if inputs.asset(cx, source)?.kind == Kind::MODEL {
            let cooked = levels.cook(cx, inputs, source);
            cooked.map_err(|error| cx.error_at(span.clone(), error.within(&format!("`{name}`"))))?
        } else {
            source
        };
        dependencies.insert(inputs.need(id, Kind::SCENE)?);
        nested.insert(source, id);
    }

    let mut clips = ClipChecker::default();
    for object in &mut scene.objects {
        object.scene = object.scene.map(|id| nested.get(&id).copied().unwrap_or(id));
        if let Some((clip, model)) = object.clip.as_mut().zip(object.model) {
            let span = derivations.clips[&(model, clip.name.clone())].clone();
            if clip.asset.is_some() {
                inputs.add_name(&clip.name);
            }
            let checked = clips.check(cx, inputs, model, clip);
            dependencies.extend(checked.map_err(|error| cx.error_at(span, error))?);
        }
    }
    Ok(())
}
