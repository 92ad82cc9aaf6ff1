//! Spawns a scene, sets its models turning, runs a second of frames and draws the last into
//! objects.png: `cargo run --example objects -- showcase.scene.toml`.

use lodestone_runtime::{
    Assets, Scene,
    glam::{Quat, Vec3},
    render::{self, DrawList, Offscreen, Renderer},
    scene::{Behavior, Camera, Frame, ModelInstance, ObjectId, Objects},
    wgpu,
};

/// A scene file can also give this to an object: `components.turn = { degrees_a_second = 90 }`.
#[derive(serde::Deserialize)]
struct Turn {
    degrees_a_second: f32,
}

impl Behavior for Turn {
    fn update(&mut self, frame: &mut Frame<'_>) {
        let angle = (self.degrees_a_second * frame.seconds).to_radians();
        if let Some(transform) = frame.objects.transform_mut(frame.id) {
            transform.rotation *= Quat::from_rotation_y(angle);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("name a cooked scene")?;
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let request = render::device_descriptor(&adapter);
    let (device, queue) = pollster::block_on(adapter.request_device(&request))?;
    let assets = Assets::open("assets-built/desktop")?;
    assets.attach_gpu(&device, &queue);
    let scene = assets.load::<Scene>(&name);
    assets.settle();

    let mut objects = Objects::new();
    objects.register_behavior::<Turn>("turn");
    objects.spawn_scene(&scene)?;
    let models = objects.query_mut::<ObjectId>().with::<&ModelInstance>();
    for id in Vec::from_iter(models) {
        let degrees_a_second = 30.0;
        objects.add_behavior(id, Turn { degrees_a_second });
    }
    for _ in 0..60 {
        assets.update();
        objects.update(1.0 / 60.0);
    }
    println!("{:?}", objects.stats());

    let cameras = objects.query_mut::<ObjectId>().with::<&Camera>();
    let camera = cameras.into_iter().next();
    let place = camera.and_then(|id| objects.world_transform(id));
    let place = place.ok_or("the scene has no camera")?;
    let [eye, target] = [Vec3::ZERO, Vec3::NEG_Z].map(|point| place.transform_point3(point));
    let mut list = DrawList::new(render::Camera::looking_at(eye, target));
    objects.draw(list.sky(Vec3::splat(0.5)));

    let target = Offscreen::new(&device, 960, 540);
    let mut encoder = device.create_command_encoder(&Default::default());
    Renderer::new(&device, &queue)?.render(&assets, &list, &mut encoder, target.view())?;
    queue.submit([encoder.finish()]);
    let pixels = target.read(&device, &queue)?;
    image::save_buffer("objects.png", &pixels, 960, 540, image::ColorType::Rgba8)?;
    Ok(())
}
