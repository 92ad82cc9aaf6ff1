//! Loads a model and draws it into model.png: `cargo run --example first_model -- props/cart.gltf`.

use lodestone_runtime::render::{self, Camera, DrawList, Offscreen, Renderer};
use lodestone_runtime::{Assets, Model, glam::Mat4, wgpu};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("name a cooked model")?;
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let request = render::device_descriptor(&adapter);
    let (device, queue) = pollster::block_on(adapter.request_device(&request))?;

    let assets = Assets::open("assets-built/desktop")?;
    assets.attach_gpu(&device, &queue);
    let model = assets.load::<Model>(&name);
    assets.settle(); // A game calls `assets.update()` once a frame instead.
    let bounds = model.try_get()?.descriptor().bounds;

    let mut list = DrawList::new(Camera::framing(bounds.min.into(), bounds.max.into(), 1.0));
    list.studio().model(&model, Mat4::IDENTITY);
    let target = Offscreen::new(&device, 512, 512);
    let mut encoder = device.create_command_encoder(&Default::default());
    Renderer::new(&device, &queue)?.render(&assets, &list, &mut encoder, target.view())?;
    queue.submit([encoder.finish()]);

    let pixels = target.read(&device, &queue)?;
    image::save_buffer("model.png", &pixels, 512, 512, image::ColorType::Rgba8)?;
    Ok(())
}
