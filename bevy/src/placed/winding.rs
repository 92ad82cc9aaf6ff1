//! Keeps mirrored meshes from turning inside out.
//!
//! Under a negative scale a mesh's front faces wind clockwise, which Bevy takes for back faces. A
//! mirrored entity therefore shows a copy with its triangles reversed, whatever its material.

use std::collections::HashMap;

use bevy::prelude::*;

#[derive(Component, Reflect, Clone, Debug)]
#[reflect(opaque, Component, Clone, Debug)]
pub(crate) struct Winding {
    /// The mesh as it was cooked.
    pub cooked: Handle<Mesh>,
    /// Whether the joints that place it are mirrored against the entity's own transform.
    pub has_mirrored_joints: bool,
}

pub(super) fn reverse_mirrored(
    mut moved: Query<(&Winding, &GlobalTransform, &mut Mesh3d), Changed<GlobalTransform>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut events: MessageReader<AssetEvent<Mesh>>,
    mut copies: Local<HashMap<AssetId<Mesh>, AssetId<Mesh>>>,
) {
    for event in events.read() {
        match event {
            AssetEvent::Modified { id } => {
                if let Some(&copy) = copies.get(id)
                    && let Some(mesh) = reversed(&meshes, *id)
                {
                    // It fails if nothing shows the copy any more.
                    let _ = meshes.insert(copy, mesh);
                }
            }
            AssetEvent::Removed { id } => drop(copies.remove(id)),
            _ => {}
        }
    }
    for (winding, place, mut shown) in &mut moved {
        let is_mirrored =
            (place.affine().matrix3.determinant() < 0.0) != winding.has_mirrored_joints;
        let (cooked, copy) = (winding.cooked.id(), copies.get(&winding.cooked.id()).copied());
        // A mesh that the game has put in its place is left alone.
        if !is_mirrored && Some(shown.id()) == copy {
            shown.0 = winding.cooked.clone();
        } else if is_mirrored && shown.id() == cooked {
            let live = copy.and_then(|copy| meshes.get_strong_handle(copy));
            if let Some(copy) =
                live.or_else(|| reversed(&meshes, cooked).map(|new| meshes.add(new)))
            {
                copies.insert(cooked, copy.id());
                shown.0 = copy;
            }
        }
    }
}

fn reversed(meshes: &Assets<Mesh>, id: AssetId<Mesh>) -> Option<Mesh> {
    meshes.get(id)?.clone().with_inverted_winding().ok()
}
