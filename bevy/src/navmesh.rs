//! A scene's navmesh, for the game's own queries.

use bevy::prelude::*;
use lodestone_runtime::{Error, navigation::Navigation};

use crate::Builds;

/// The navmesh of a scene, in that scene's space. Put it on any entity, and it loads and hot reloads.
///
/// ```
/// # use bevy::prelude::*;
/// # use lodestone_bevy::{Builds, Navmesh};
/// fn load(mut commands: Commands, builds: Res<Builds>) {
///     commands.spawn(Navmesh::new(&builds, "temple.scene.toml"));
/// }
///
/// fn plan(navmesh: Single<&Navmesh>) {
///     if let Some(corners) = navmesh.path(Vec3::ZERO, vec3(4.0, 0.0, -4.5)) {
///         info!("by way of {corners:?}");
///     }
/// }
/// ```
#[derive(Component, Debug)]
pub struct Navmesh {
    navigation: Navigation,
    error: Option<Error>,
}

impl Navmesh {
    /// Starts to load the whole navmesh of the scene called `scene`.
    pub fn new(builds: &Builds, scene: &str) -> Self {
        let mut navigation = Navigation::new(&builds.runtime, scene);
        // A streamed scene arrives whole in Bevy, so its navmesh does too.
        navigation.set_distance(f32::INFINITY);
        Self { navigation, error: None }
    }

    /// Whether all of it has loaded.
    pub fn is_ready(&self) -> bool {
        self.navigation.is_settled()
    }

    /// Why it or one of its tiles has failed to load. That is also logged.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The nearest place where the agent's feet can be, if there is one `within` so many metres.
    pub fn nearest(&self, point: Vec3, within: f32) -> Option<Vec3> {
        Some(self.navigation.nearest(point.to_array().into(), within)?.to_array().into())
    }

    /// The corners of the shortest path for the agent's feet. If it cannot get to `to`, the path ends
    /// as near as it can. `None` until the navmesh is ready, and where `from` is not on it.
    pub fn path(&self, from: Vec3, to: Vec3) -> Option<Vec<Vec3>> {
        let [from, to] = [from, to].map(|point| point.to_array().into());
        let path = self.is_ready().then(|| self.navigation.path(from, to))??;
        Some(path.points.iter().map(|point| point.to_array().into()).collect())
    }

    /// Its triangles, counter-clockwise from above: to draw, or for another crate's crowds.
    pub fn triangles(&self) -> impl Iterator<Item = Triangle3d> {
        let triangles = self.navigation.triangles();
        triangles.map(|corners| Triangle3d { vertices: corners.map(|at| at.to_array().into()) })
    }
}

/// A navmesh counts as changed when its tiles have, so that a game knows when to plan again.
pub(crate) fn update(builds: Res<Builds>, mut navmeshes: Query<&mut Navmesh>) {
    builds.runtime.update();
    for mut navmesh in &mut navmeshes {
        let Navmesh { navigation, error } = navmesh.bypass_change_detection();
        let revision = navigation.revision();
        let failure = navigation.update(&[default()]).err();
        if let (Some(failure), None) = (&failure, &error) {
            error!("{failure}");
        }
        *error = failure;
        if navigation.revision() != revision {
            navmesh.set_changed();
        }
    }
}
