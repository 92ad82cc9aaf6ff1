//! Tints a model with copies of its materials, since Bevy has no colour for one entity.

use bevy::{platform::collections::HashMap, prelude::*};

use crate::version::{SceneInstance, SceneSpawner};

/// Multiplies the base colours of the model that this entity's `WorldAssetRoot` spawns. A scene's
/// `tint` becomes this, and a game may add, change and remove it.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Component, Clone, Debug)]
pub struct Tint(pub Color);

/// On a mesh that has a tinted copy in place of its material.
#[derive(Component)]
pub(super) struct Tinted {
    plain: Handle<StandardMaterial>,
    copy: AssetId<StandardMaterial>,
}

/// For each material, its copies by the bits of their tints. Equal tints share one, and are drawn together.
type Copies = HashMap<AssetId<StandardMaterial>, HashMap<[u32; 4], WeakCopy>>;
type WeakCopy = std::sync::Weak<bevy::asset::StrongHandle>;

#[derive(Resource, Default)]
pub(super) struct TintedCopies(Copies);

impl TintedCopies {
    /// The copy stays empty until the material has loaded.
    fn get(
        &mut self,
        materials: &mut Assets<StandardMaterial>,
        plain: AssetId<StandardMaterial>,
        tint: [u32; 4],
    ) -> Handle<StandardMaterial> {
        let copies = self.0.entry(plain).or_default();
        if let Some(copy) = copies.get(&tint).and_then(WeakCopy::upgrade) {
            return Handle::Strong(copy);
        }
        // Sweeping only before the table grows keeps a fading tint from filling it.
        if copies.len() == copies.capacity() {
            copies.retain(|_, copy| copy.strong_count() > 0);
        }
        let copy = materials.reserve_handle();
        if let Handle::Strong(strong) = &copy {
            copies.insert(tint, std::sync::Arc::downgrade(strong));
        }
        fill(materials, plain, tint, &copy);
        copy
    }
}

fn fill(
    materials: &mut Assets<StandardMaterial>,
    plain: AssetId<StandardMaterial>,
    tint: [u32; 4],
    copy: &Handle<StandardMaterial>,
) {
    let Some(mut material) = materials.get(plain).cloned() else { return };
    let mut tint = Vec4::from(tint.map(f32::from_bits));
    if material.alpha_mode == AlphaMode::Premultiplied {
        tint = (tint.truncate() * tint.w).extend(tint.w);
    }
    material.base_color =
        LinearRgba::from_vec4(material.base_color.to_linear().to_vec4() * tint).into();
    materials.insert(copy, material).expect("a handle keeps its place");
}

pub(super) fn swap_materials(
    mut commands: Commands,
    (changed, mut removed): (Query<Entity, Changed<Tint>>, RemovedComponents<Tint>),
    models: Query<(&SceneInstance, Option<&Tint>)>,
    mut meshes: Query<(&mut MeshMaterial3d<StandardMaterial>, Option<&Tinted>)>,
    spawner: Res<SceneSpawner>,
    mut copies: ResMut<TintedCopies>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let removed = removed.read().filter(|&entity| !changed.contains(entity));
    for (instance, tint) in models.iter_many(removed.chain(&changed)) {
        for entity in spawner.iter_instance_entities(**instance) {
            let Ok((mut shown, tinted)) = meshes.get_mut(entity) else { continue };
            // The game may have given it another material since.
            let tinted = tinted.filter(|tinted| tinted.copy == shown.id());
            let plain = tinted.map_or(&shown.0, |tinted| &tinted.plain).clone();
            if let Some(Tint(color)) = tint {
                let bits = color.to_linear().to_f32_array().map(f32::to_bits);
                shown.0 = copies.get(&mut materials, plain.id(), bits);
                commands.entity(entity).try_insert(Tinted { plain, copy: shown.id() });
            } else {
                shown.0 = plain;
                commands.entity(entity).try_remove::<Tinted>();
            }
        }
    }
}

/// Keeps the copies in step with materials that load late, reload or are edited.
pub(super) fn follow_materials(
    mut events: MessageReader<AssetEvent<StandardMaterial>>,
    mut copies: ResMut<TintedCopies>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                for (&tint, copy) in copies.0.get(&id).into_iter().flatten() {
                    if let Some(copy) = copy.upgrade() {
                        fill(&mut materials, id, tint, &Handle::Strong(copy));
                    }
                }
            }
            AssetEvent::Unused { id } => drop(copies.0.remove(&id)),
            _ => {}
        }
    }
}
