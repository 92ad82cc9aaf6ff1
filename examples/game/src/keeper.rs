//! The temple's keeper, who finds his way from goal to goal.

use lodestone_runtime::{
    glam::Quat,
    navigation::{Navigation, Path},
    scene::{ObjectId, Objects},
};

use crate::Result;

const TURN_RATE: f32 = 10.0;

/// On the object called `keeper`: `components.keeper = { speed = 2.6 }`.
#[derive(serde::Deserialize)]
pub struct Keeper {
    speed: f32,
    /// How many goals he has reached.
    #[serde(skip)]
    pub visits: usize,
}

/// A custom property of an empty in Blender.
#[derive(serde::Deserialize)]
pub(crate) struct Goal {
    order: usize,
}

/// Asking for a path in every frame is cheap in a small level, and follows any recook.
pub(crate) fn walk(
    objects: &mut Objects,
    id: ObjectId,
    navigation: &Navigation,
    seconds: f32,
) -> Result<()> {
    let path = path_to_goal(objects, id, navigation);
    let (Some(path), Some(keeper)) = (path, objects.get_mut::<Keeper>(id)) else {
        return Ok(());
    };
    let stride = keeper.speed * seconds;
    let is_at_end = path.length() <= stride;
    keeper.visits += usize::from(is_at_end && !path.is_partial);
    if let Some(place) = objects.transform_mut(id) {
        place.translation = path.point_at(stride);
        let ahead = (path.point_at(stride + 0.5) - place.translation).with_y(0.0);
        if let Some(ahead) = ahead.try_normalize() {
            let facing = Quat::from_rotation_y((-ahead.x).atan2(-ahead.z));
            place.rotation = place.rotation.lerp(facing, (TURN_RATE * seconds).min(1.0));
        }
    }
    Ok(objects.play(id, if is_at_end && path.is_partial { "Idle" } else { "Walk" }, 0.2)?)
}

fn path_to_goal(objects: &Objects, id: ObjectId, navigation: &Navigation) -> Option<Path> {
    let mut goals = objects.query::<(ObjectId, &Goal)>();
    let order = objects.get::<Keeper>(id)?.visits.checked_rem(goals.iter().count())?;
    let (goal, _) = goals.iter().find(|(_, goal)| goal.order == order)?;
    navigation.path(objects.world_position(id)?, objects.world_position(goal)?)
}
