//! Loads a model as a scene, in which each node is an object and equal pieces share a model.

use std::{collections::HashMap, sync::Arc};

use lodestone_formats::{
    AssetId, BlobHash,
    scene::{self, Level, LevelPiece, ObjectClip},
};

use super::Scene;
use crate::{Error, Handle, LoadContext, Material, Model, Result, UntypedHandle};

impl Scene {
    pub(crate) fn of_model(cx: &mut LoadContext<'_>, source: AssetId) -> Result<Self> {
        let model = cx.dependency_value::<Model>(source)?;
        let stand_ins = need_named_assets(cx, &model)?;

        let (descriptor, colliders) = (model.descriptor(), model.newest_colliders());
        let shapes = colliders.as_ref().map(|all| all.shape_keys(descriptor.nodes.len()));
        let shapes = shapes.unwrap_or_default();
        let level = Level::of(descriptor, &shapes, |mesh| model.newest_bounds(mesh));
        let add_piece = |LevelPiece { name, piece, material, .. }: LevelPiece| {
            // A piece is known by its content, so one that a reload leaves alone stays the same asset.
            let mut content = piece.model.to_blob()?;
            let own_shapes = piece.sources.iter().filter_map(|&node| shapes.get(node? as usize));
            content.extend(own_shapes.flat_map(|shape| shape.to_le_bytes()));
            let (key, name) = (BlobHash::of(&content), format!("{} (piece {name})", cx.name()));
            let material = material.map(|id| cx.dependency::<Material>(id)).transpose()?;
            Ok(cx.add_part(&format!("{source} {key}"), &name, || {
                let own =
                    colliders.as_ref().and_then(|all| all.derive(&piece.model, &piece.sources));
                model.share(piece.model, material.as_ref(), own.map(Arc::new))
            }))
        };
        let pieces: Vec<Handle<Model>> =
            level.pieces.into_iter().map(add_piece).collect::<Result<_>>()?;

        let mut objects = level.objects;
        for (object, shown) in objects.iter_mut().zip(level.shown) {
            let piece = shown.map(|piece| &pieces[piece as usize]);
            object.scene = object.scene.and_then(|named| stand_ins.scenes.get(&named).copied());
            if let Some(clip) = &mut object.clip {
                let named = object.model.map(|id| cx.dependency(id)).transpose()?;
                let shown = piece.or(named.as_ref()).map(Handle::newest).transpose()?;
                stand_ins.complete_clip(clip, shown.as_deref());
            }
            object.model = piece.map(|piece| piece.id()).or(object.model);
        }
        let pieces = pieces.into_iter().map(|piece| (piece.id(), piece)).collect();
        Self::new(scene::Scene::new(None, objects), &pieces, cx)
    }
}

/// The assets that are meant where a property names a model, by the id that it gives.
#[derive(Default)]
struct StandIns {
    scenes: HashMap<AssetId, AssetId>,
    clips: HashMap<AssetId, UntypedHandle>,
}

impl StandIns {
    /// Gives a clip the name and the asset that a cooked scene would have.
    fn complete_clip(&self, clip: &mut ObjectClip, model: Option<&Model>) {
        if let Some(asset) = clip.asset.and_then(|named| self.clips.get(&named)) {
            let file = asset.name().rsplit('/').next().unwrap_or_default();
            (clip.name, clip.asset) =
                (file.trim_end_matches(".clip.toml").into(), Some(asset.id()));
            return;
        }
        // Blender's FBX exporter puts the object's name and a `|` before an action's.
        let own = model.into_iter().flat_map(|model| &model.descriptor().clips);
        let alike = own.filter(|own| own.name.rsplit('|').next() == Some(&clip.name));
        if let [only] = alike.collect::<Vec<_>>()[..] {
            clip.name.clone_from(&only.name);
        }
    }
}

/// Waits for what the nodes' properties name, which the model alone does not need.
fn need_named_assets(cx: &LoadContext<'_>, model: &Model) -> Result<StandIns> {
    let descriptor = model.descriptor();
    // The pieces' bounds and shapes are computed from these, so the scene must reload with them.
    let measured = descriptor.meshes.iter().map(|mesh| mesh.asset).chain(descriptor.collision);
    let mut needs: Vec<UntypedHandle> =
        measured.filter_map(|id| model.untyped_dependency(id).cloned()).collect();
    let mut stand_ins = StandIns::default();
    for keys in descriptor.scene_nodes(0).filter_map(|(_, node)| node.keys.as_deref()) {
        if let Some((_, message)) = &keys.fault {
            return Err(Error::invalid(format!("it cannot be a scene: {message}")));
        }
        needs.extend(keys.model.into_iter().chain(keys.material).map(|id| cx.request_untyped(id)));
        if let Some(id) = keys.clip.as_ref().and_then(|clip| clip.asset) {
            let file = cx.request_untyped(id);
            let clip = only_clip(&file).unwrap_or_else(|| file.clone());
            stand_ins.clips.insert(id, clip.clone());
            needs.extend([file, clip]);
        }
        if let Some(id) = keys.scene {
            let scene = cx.request::<Scene>(id)?;
            stand_ins.scenes.insert(id, scene.id());
            needs.push(scene.into());
        }
    }
    cx.need_all(&needs).map(|()| stand_ins)
}

/// The clip that a model stands for, once that has loaded and if it has just one.
fn only_clip(file: &UntypedHandle) -> Option<UntypedHandle> {
    let model = file.typed::<Model>()?.newest().ok()?;
    let [only] = &model.descriptor().clips[..] else { return None };
    model.untyped_dependency(only.asset).cloned()
}
