//! Doors that swing open for whoever comes near. They are not static, so the navmesh leads through them.

use lodestone_runtime::{
    glam::{Quat, Vec3},
    scene::{ObjectId, Objects},
};

const REACH: f32 = 3.0;
const SWINGS_A_SECOND: f32 = 2.0;

/// A custom property in Blender, on a door whose origin is its hinge.
#[derive(serde::Deserialize)]
pub(crate) struct Door {
    /// In degrees.
    angle: f32,
    /// From 0 when it is shut to 1.
    #[serde(skip)]
    opening: f32,
}

pub(crate) fn swing(objects: &mut Objects, walkers: &[Vec3], seconds: f32) {
    let mut turns = Vec::new();
    for (id, door) in &mut objects.query::<(ObjectId, &mut Door)>() {
        let hinge = objects.world_position(id).unwrap_or_default();
        let is_wanted = walkers.iter().any(|walker| walker.distance(hinge) < REACH);
        let most = SWINGS_A_SECOND * seconds;
        let change = (f32::from(is_wanted) - door.opening).clamp(-most, most);
        door.opening += change;
        turns.extend((change != 0.0).then_some((id, change * door.angle.to_radians())));
    }
    for (id, turn) in turns {
        if let Some(place) = objects.transform_mut(id) {
            place.rotation *= Quat::from_rotation_y(turn);
        }
    }
}
