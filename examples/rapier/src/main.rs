//! Drops balls into a cooked level, and rolls them at its door. Cook this folder, and run it there.

use std::error::Error;

use lodestone_rapier::LevelColliders;
use lodestone_runtime::{Assets, collision::CollisionWorld, glam::Quat, scene::Objects};
use rapier3d::prelude::*;

const RADIUS: f32 = 0.25;

fn main() -> Result<(), Box<dyn Error>> {
    let assets = Assets::open("assets-built/desktop")?;
    let (scene, mut objects) = (assets.load("hall.scene.toml"), Objects::new());
    scene.wait()?;
    objects.spawn_scene(&scene)?;

    let (mut level, mut physics) = (CollisionWorld::new(&assets), PhysicsWorld::new());
    let mut colliders = LevelColliders::default();
    // Lets a ball go, and returns where it is five seconds later.
    let mut throw = |objects: &mut Objects, from: [f32; 3], velocity: [f32; 3], damping: f32| {
        let ball = RigidBodyBuilder::dynamic().translation(from.into()).linvel(velocity.into());
        let (ball, _) =
            physics.insert(ball.angular_damping(damping), ColliderBuilder::ball(RADIUS));
        for _ in 0..300 {
            assets.update();
            objects.update(1.0 / 60.0);
            level.update(&*objects);
            colliders.follow(&level, &mut physics);
            physics.step();
        }
        physics.remove_body(ball).map(|ball| ball.translation()).unwrap_or_default()
    };

    let on_floor = throw(&mut objects, [-5.0, 2.0, 4.0], [0.0; 3], 5.0);
    println!("on the floor it rests at y = {:.2}", on_floor.y);
    let in_trough = throw(&mut objects, [5.6, 2.0, 4.0], [0.0; 3], 5.0);
    println!("in the trough it rests at x = {:.2}, y = {:.2}", in_trough.x, in_trough.y);

    let (from, velocity) = ([0.5, RADIUS, 2.0], [0.0, 0.0, -2.0]);
    let side = |end: Vector| if end.z < 0.0 { "rolls through" } else { "stays outside" };
    println!("with the door shut it {}", side(throw(&mut objects, from, velocity, 0.0)));
    let door = objects.find("Door").and_then(|door| objects.transform_mut(door));
    door.ok_or("the level has no door")?.rotation = Quat::from_rotation_y(1.6);
    println!("with the door open it {}", side(throw(&mut objects, from, velocity, 0.0)));
    Ok(())
}
