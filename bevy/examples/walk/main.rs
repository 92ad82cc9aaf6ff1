//! An FBX miner walks through a hall of kit pieces. `scripts/test-bevy --example` cooks and runs it.

use bevy::prelude::*;
use lodestone_bevy::{Clips, LodestonePlugin};

/// `components.walker` in hall.scene.toml: laps of an ellipse, in metres and seconds.
#[derive(Component, Reflect)]
#[reflect(Component)]
struct Walker {
    radii: Vec2,
    lap: f32,
}

fn main() -> Result<AppExit> {
    let lodestone = LodestonePlugin::open("examples/walk/assets-built/desktop")?;
    let mut app = App::new();
    app.add_plugins((lodestone, DefaultPlugins));
    Ok(app.add_systems(Startup, spawn_hall).add_systems(Update, (play, walk)).run())
}

fn spawn_hall(mut commands: Commands, assets: Res<AssetServer>) {
    commands.spawn(WorldAssetRoot(assets.load("hall.scene.toml")));
}

fn play(mut models: Query<(&Clips, &mut AnimationPlayer), Added<Clips>>) -> Result {
    for (clips, mut player) in &mut models {
        clips.play(&mut player, "Walk")?;
    }
    Ok(())
}

fn walk(time: Res<Time>, mut walkers: Query<(&Walker, &mut Transform)>) {
    for (Walker { radii, lap }, mut place) in &mut walkers {
        let (sin, cos) = (time.elapsed_secs() / lap * std::f32::consts::TAU).sin_cos();
        place.translation = vec3(radii.x * sin, 0.0, radii.y * (cos - 1.0));
        place.look_to(vec3(radii.x * cos, 0.0, -radii.y * sin), Vec3::Y);
    }
}
