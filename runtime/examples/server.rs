//! A level with no GPU, as a server has it: loads it, finds the ground, and checks for leaks.
//! `cargo run --example server --no-default-features --features voxel -- showcase.scene.toml`

use lodestone_runtime::{
    Assets, Scene,
    glam::Vec3,
    voxel::{Viewpoint, VoxelWorld},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("name a cooked scene")?;
    let assets = Assets::open("assets-built/desktop")?;
    let before = assets.snapshot();
    play(&assets, &name)?;
    assets.unload_unused();
    let leaked = assets.snapshot().since(&before);
    println!("leaked: {}", leaked.assets().len());
    Ok(())
}

fn play(assets: &Assets, name: &str) -> Result<(), Box<dyn std::error::Error>> {
    let handle = assets.load::<Scene>(name);
    let scene = handle.wait()?;
    let mut world = VoxelWorld::of_scene(assets, &handle)?;
    // Nobody looks at what players dig here, so it needs no mesh and no light.
    world.settings_mut().relight = false;

    for object in scene.placements() {
        let above = object.transform.transform_point3(Vec3::Y);
        world.settle(Viewpoint::new(above, Vec3::ZERO));
        match world.cast_ray(above, Vec3::NEG_Y, 100.0)? {
            Some(hit) => println!("{}: the ground is at {:.2} m", object.name, hit.position.y),
            None => println!("{}: there is no ground", object.name),
        }
    }
    Ok(())
}
