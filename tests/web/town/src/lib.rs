//! What the example game does not do in a browser: stream a mesh world, follow new cooks, and go on
//! after an asset has failed. `../town.test.js` drives it.

#![cfg(target_family = "wasm")]

use lodestone_runtime::{
    Assets, Handle, Model,
    glam::Vec3,
    gpu::Textures,
    mesh_world::MeshWorld,
    render::{self, Camera, DrawList, Offscreen, Renderer},
    scene::Objects,
    wgpu,
};
use wasm_bindgen::prelude::*;

/// `town.scene.toml`, seen from above.
#[wasm_bindgen]
pub struct Town {
    device: wgpu::Device,
    queue: wgpu::Queue,
    renderer: Renderer,
    assets: Assets,
    world: MeshWorld,
    objects: Objects,
    eye: Vec3,
    extra: Option<Handle<Model>>,
}

#[wasm_bindgen]
impl Town {
    /// Opens the build, and watches it.
    pub async fn start() -> Result<Town, JsError> {
        let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&render::device_descriptor(&adapter)).await?;
        let platforms = [(Textures::Bc, "assets-built/desktop")];
        let assets =
            Assets::builder().watch(true).open_for_gpu(&device, &queue, &platforms).await?;
        Ok(Self {
            renderer: Renderer::new(&device, &queue)?,
            world: MeshWorld::new(&assets, assets.load("town.scene.toml")),
            objects: Objects::new(),
            eye: Vec3::ZERO,
            extra: None,
            device,
            queue,
            assets,
        })
    }

    /// Runs a frame's update with the camera over `x`, and says whether all has arrived.
    pub fn update(&mut self, x: f32) -> bool {
        self.eye = Vec3::new(x, 4.0, 0.0);
        self.assets.update();
        self.world.update(&[self.eye], &mut self.objects);
        self.world.is_settled() && self.assets.is_settled()
    }

    /// How many props are shown.
    pub fn props(&self) -> usize {
        self.world.stats().props
    }

    /// How many proxies are shown.
    pub fn proxies(&self) -> usize {
        self.world.stats().proxies_shown
    }

    /// Starts to load a model that is not drawn.
    pub fn load(&mut self, name: &str) {
        self.extra = Some(self.assets.load(name));
    }

    /// What has failed.
    pub fn errors(&self) -> Vec<String> {
        let extra = self.extra.iter().filter_map(|model| model.error());
        self.world.errors().chain(extra).map(|error| error.to_string()).collect()
    }

    /// A promise of the picture, as rows of RGBA bytes.
    pub fn screenshot(&mut self, side: u32) -> Result<JsValue, JsError> {
        let mut list = DrawList::new(Camera::from_yaw_pitch(self.eye, 0.0, -90.0));
        list.statics(self.world.statics()).sun(Vec3::NEG_Y, Vec3::splat(3.0)).sky(Vec3::ZERO);
        let target = Offscreen::new(&self.device, side, side);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.renderer.render(&self.assets, &list, &mut encoder, target.view())?;
        self.queue.submit([encoder.finish()]);
        let (device, queue) = (self.device.clone(), self.queue.clone());
        let pixels = async move {
            let pixels = target.read_async(&device, &queue).await;
            Ok(pixels.map_err(|error| error.to_string())?.into())
        };
        Ok(wasm_bindgen_futures::future_to_promise(pixels).into())
    }
}
