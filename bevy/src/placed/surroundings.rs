//! Gives cameras the sky, fog and exposure of the scene that is spawned, and lights its sun.
//!
//! In Bevy those belong to each camera. They are only lent: a camera keeps any that the game has given
//! it, and loses the scene's when the scene goes.

use bevy::{camera::Exposure, light::Skybox, prelude::*};

/// On the root of a scene that has a sky, a sun, fog or an exposure, itself or in a nested scene, or a bake.
#[derive(Component, Reflect, Clone, Default)]
#[reflect(opaque, Component, Clone)]
pub(crate) struct Surroundings {
    pub sky: Option<(Skybox, EnvironmentMapLight)>,
    pub fog: Option<DistanceFog>,
    pub exposure: Option<Exposure>,
    pub has_sun: bool,
    pub is_baked: bool,
}

/// A scene's sun, below its root. It is hidden unless that scene's surroundings apply.
#[derive(Component, Reflect, Clone)]
#[reflect(Component, Clone)]
pub(crate) struct Sun;

/// What a camera has of a scene, as the steps that take it away again.
#[derive(Component)]
pub(super) struct Lent {
    scene: Entity,
    undo: Vec<fn(&mut EntityWorldMut<'_>)>,
}

/// The root of the scene whose surroundings apply.
#[derive(Resource, Default)]
pub(super) struct CurrentScene(Option<Entity>);

/// Of the visible scenes that no other one nests, the first stays current for as long as it lasts.
pub(super) fn choose_scene(
    scenes: Query<Entity, With<Surroundings>>,
    parents: Query<&ChildOf>,
    visibilities: Query<&Visibility>,
    mut current: ResMut<CurrentScene>,
) {
    // Inherited visibility is not known until later in a scene's first frame.
    let is_hidden = |entity| visibilities.get(entity).is_ok_and(|own| *own == Visibility::Hidden);
    let applies = |&root: &Entity| {
        !parents.iter_ancestors(root).any(|above| scenes.contains(above) || is_hidden(above))
    };
    current.0 = scenes.iter_many(current.0).find(applies).or_else(|| scenes.iter().find(applies));
}

pub(super) fn lend_to_cameras(
    mut commands: Commands,
    current: Res<CurrentScene>,
    scenes: Query<&Surroundings>,
    cameras: Query<(Entity, Option<&Lent>), With<Camera3d>>,
) {
    for (camera, lent) in &cameras {
        if lent.map(|lent| lent.scene) == current.0 {
            continue;
        }
        let next = current.0.and_then(|root| Some((root, scenes.get(root).ok()?.clone())));
        commands.entity(camera).queue_silenced(move |mut camera: EntityWorldMut<'_>| {
            for undo in camera.take::<Lent>().into_iter().flat_map(|lent| lent.undo) {
                undo(&mut camera);
            }
            if let Some((scene, surroundings)) = next {
                lend(&mut camera, scene, surroundings);
            }
        });
    }
}

fn lend(camera: &mut EntityWorldMut<'_>, scene: Entity, surroundings: Surroundings) {
    let mut lent = Lent { scene, undo: Vec::new() };
    // A sky or a bake takes the place of Bevy's global ambient light.
    if surroundings.sky.is_some() || surroundings.is_baked {
        lent.add(camera, AmbientLight { brightness: 0.0, ..default() });
    }
    if let Some((skybox, light)) = surroundings.sky {
        lent.add(camera, skybox);
        lent.add(camera, light);
    }
    if let Some(fog) = surroundings.fog {
        lent.add(camera, fog);
    }
    // Every camera has an exposure, so the default counts as none.
    let is_unset =
        camera.get::<Exposure>().is_none_or(|own| own.ev100 == Exposure::default().ev100);
    if let Some(exposure) = surroundings.exposure.filter(|_| is_unset) {
        camera.insert(exposure);
        lent.undo.push(|camera| {
            camera.insert(Exposure::default());
        });
    }
    camera.insert(lent);
}

impl Lent {
    fn add<C: Component>(&mut self, camera: &mut EntityWorldMut<'_>, component: C) {
        if !camera.contains::<C>() {
            camera.insert(component);
            self.undo.push(|camera| {
                camera.remove::<C>();
            });
        }
    }
}

/// The current scene's sun takes the place of that scene's other directional lights.
pub(super) fn light_sun(
    current: Res<CurrentScene>,
    scenes: Query<&Surroundings>,
    parents: Query<&ChildOf>,
    mut suns: Query<(&ChildOf, &mut Visibility), With<Sun>>,
    mut others: Query<(Entity, &mut DirectionalLight), Without<Sun>>,
) {
    for (parent, mut visibility) in &mut suns {
        let is_lit = Some(parent.0) == current.0;
        visibility.set_if_neq(if is_lit { Visibility::Inherited } else { Visibility::Hidden });
    }
    let sunny = current.0.filter(|&root| scenes.get(root).is_ok_and(|scene| scene.has_sun));
    for (entity, mut light) in &mut others {
        if light.illuminance > 0.0 && parents.iter_ancestors(entity).any(|at| Some(at) == sunny) {
            (light.illuminance, light.shadow_maps_enabled) = (0.0, false);
        }
    }
}
