//! The copies of materials that lightmapped meshes are drawn with.
//!
//! Bevy keeps a lightmap's exposure in the material, and has one lightmap for both sides of a mesh.

use bevy::{
    mesh::UvChannel, platform::collections::HashMap, prelude::*, render::render_resource::Face,
};

use super::Lit;
use crate::version;

/// Which faces an entity draws.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    /// Those that its material says.
    Any,
    Front,
    Back,
}

/// A copy lasts as long as the material that it was made of.
#[derive(Resource, Default)]
pub(crate) struct LitCopies(
    HashMap<AssetId<StandardMaterial>, HashMap<Side, Handle<StandardMaterial>>>,
);

type Shown = MeshMaterial3d<StandardMaterial>;
type NewlyShown = Or<(Changed<Lit>, Changed<Shown>)>;

/// Gives the children of each lit mesh copies of its material, and keeps those in step with it.
pub(in crate::placed) fn follow_materials(
    mut commands: Commands,
    meshes: Query<(&Lit, &Shown), NewlyShown>,
    mut events: MessageReader<AssetEvent<StandardMaterial>>,
    mut copies: ResMut<LitCopies>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                for (&side, copy) in copies.0.get(&id).into_iter().flatten() {
                    fill(&mut materials, id, side, copy);
                }
            }
            AssetEvent::Unused { id } => drop(copies.0.remove(&id)),
            _ => {}
        }
    }
    for (lit, shown) in &meshes {
        for &(child, side) in &lit.children {
            let copy = copies.0.entry(shown.id()).or_default().entry(side).or_insert_with(|| {
                let copy = materials.reserve_handle();
                fill(&mut materials, shown.id(), side, &copy);
                copy
            });
            commands.entity(child).try_insert(MeshMaterial3d(copy.clone()));
        }
    }
}

/// The copy stays empty until the material has loaded.
fn fill(
    materials: &mut Assets<StandardMaterial>,
    plain: AssetId<StandardMaterial>,
    side: Side,
    copy: &Handle<StandardMaterial>,
) {
    let Some(mut material) = materials.get(plain).cloned() else { return };
    material.lightmap_exposure *= version::light_scale();
    material.cull_mode = match side {
        Side::Any => material.cull_mode,
        Side::Front => Some(Face::Back),
        Side::Back => Some(Face::Front),
    };
    // The lightmap has taken that channel, and Bevy applies no occlusion to a lightmap anyway.
    if material.occlusion_channel == UvChannel::Uv1 {
        material.occlusion_texture = None;
    }
    materials.insert(copy, material).expect("a handle keeps its place");
}
