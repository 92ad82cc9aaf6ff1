//! Ten seconds at 60 m/s over the world, digging six holes a second.

use std::{
    thread,
    time::{Duration, Instant},
};

use lodestone_runtime::{
    glam::{Vec3, vec3},
    render::Camera,
};
use lodestone_testkit::bench::{Figure, heading, percentile};

use crate::game::{Game, MIDDLE, milliseconds};

const FRAMES: u32 = 600;

/// An S through the middle, at a metre a frame.
fn camera(frame: u32) -> Camera {
    let place = |frame: u32| {
        let along = frame as f32 - FRAMES as f32 / 2.0;
        MIDDLE + vec3(along * 0.85, 135.0, (along / 80.0).sin() * 60.0)
    };
    Camera::looking_at(place(frame), place(frame + 40) - Vec3::Y * 16.0)
}

pub fn run(game: &mut Game) {
    game.settle(camera(0));
    // A loading screen's frame, in which pipelines compile.
    game.draw(camera(0));
    game.renderer.gpu_times();
    let (start, mut holes) = (Instant::now(), 0);
    let (mut wholes, mut threads, mut gpus) = (Vec::new(), Vec::new(), Vec::new());
    for frame in 0..FRAMES {
        let due = start + Duration::from_secs(frame.into()) / 60;
        thread::sleep(due.saturating_duration_since(Instant::now()));
        let (camera, began) = (camera(frame), Instant::now());
        if frame % 10 == 0 {
            let hit = game.world.cast_ray(camera.position, camera.forward(), 200.0);
            if let Ok(Some(hit)) = hit {
                game.world.dig(hit.position, 4.0).unwrap();
                holes += 1;
            }
        }
        let digging = milliseconds(began);
        let cost = game.draw(camera);
        gpus.extend(game.renderer.gpu_times().iter().map(|it| it.total_ms));
        wholes.push(digging + cost.whole);
        threads.push(digging + cost.thread);
    }
    game.picture();

    heading(&format!("A flight of {FRAMES} frames with {holes} holes dug"));
    let whole = |what, share| Figure::new(what, percentile(wholes.clone(), share), "ms");
    whole("From update to finished picture, 99 %", 0.99).at_most(16.7);
    whole("The longest", 1.0).at_most(33.0);
    println!("  median, 99 % and longest");
    for (what, times) in
        [("update to finished picture", wholes), ("the game's thread", threads), ("the GPU", gpus)]
    {
        let [half, most, all] = [0.5, 0.99, 1.0].map(|share| percentile(times.clone(), share));
        println!("  {what}: {half:.2}, {most:.2} and {all:.2} ms");
    }
}
