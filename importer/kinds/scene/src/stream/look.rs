//! The look of a streamed scene, whose nested scenes are gone once it is cooked.

use lodestone_engine::{Context, Error, Result};
use lodestone_formats::{
    EdgeKind, Kind,
    scene::{Look, Scene},
};

use super::inputs::Names;
use crate::read::Dependencies;

/// The scene's look with what its nested scenes add. The picture of its sky is added to `edges`.
pub(super) fn with_nested(
    cx: &Context<'_>,
    scene: &Scene,
    dependencies: &Dependencies,
    edges: &mut Dependencies,
) -> Result<Look> {
    let mut names = Names::default();
    dependencies.iter().for_each(|(name, ..)| names.add(name));
    let nested = |id| Ok::<_, Error>(Scene::from_blob(&names.read(cx, id)?.0)?);
    let look = scene.look_with_nested(nested)?;
    if let Some(map) = look.environment() {
        edges.insert((names.of(map)?.into(), Some(Kind::TEXTURE), EdgeKind::Needed));
    }
    Ok(look)
}
