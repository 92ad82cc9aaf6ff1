//! Counts the objects that scenes have with their nested scenes, which no single import can see.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use lodestone_engine::{Content, Error};
use lodestone_formats::{
    AssetId, Blob,
    scene::{MAX_OBJECTS, Scene},
};

/// The scenes that have too many objects. One that only holds such a scene is not at fault.
pub(super) fn too_large(scenes: &[(AssetId, Content)]) -> Vec<(AssetId, Error)> {
    // For each scene: its own objects, and the scenes that they place.
    let contents: HashMap<AssetId, (usize, Vec<AssetId>)> = scenes
        .iter()
        .filter_map(|(id, content)| {
            let scene = Scene::from_blob(&Blob::parse(content.bytes()).ok()?).ok()?;
            let nested = scene.objects.iter().filter_map(|object| object.scene);
            Some((*id, (scene.objects.len(), nested.collect())))
        })
        .collect();

    // Depth first, with a stack of its own. A scene counts as empty until it is done, which ends cycles.
    let mut totals = HashMap::<AssetId, usize>::default();
    let mut errors = Vec::new();
    let mut stack: Vec<(AssetId, bool)> = scenes.iter().map(|&(id, _)| (id, false)).collect();
    while let Some((id, is_expanded)) = stack.pop() {
        let Some((own, nested)) = contents.get(&id) else {
            continue;
        };
        if is_expanded {
            let inner = nested.iter().filter_map(|inner| totals.get(inner));
            let total = own + inner.sum::<usize>();
            if total > MAX_OBJECTS {
                let message = format!(
                    "with its nested scenes it has {total} objects; the limit is {MAX_OBJECTS}"
                );
                let help = "place fewer copies, or load parts on demand with `lazy_asset`";
                errors.push((id, Error::new("scene-too-large", message).help(help)));
            } else {
                totals.insert(id, total);
            }
        } else if let Entry::Vacant(total) = totals.entry(id) {
            total.insert(0);
            stack.push((id, true));
            stack.extend(nested.iter().map(|&inner| (inner, false)));
        }
    }
    errors
}
