//! The forward renderer: a plain [`DrawList`] in, pixels in the game's own target out.
//!
//! It owns no window, loop or scene. It records into the game's encoder, on the game's device.
//!
//! ```
//! use lodestone_runtime::{
//!     Assets, Model,
//!     glam::Mat4,
//!     render::{self, Camera, DrawList, Offscreen, Renderer},
//!     wgpu,
//! };
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1"))?;
//! let instance = wgpu::Instance::default();
//! let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
//! let request = render::device_descriptor(&adapter);
//! let (device, queue) = pollster::block_on(adapter.request_device(&request))?;
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! assets.attach_gpu(&device, &queue);
//! let flag = assets.load::<Model>("flag.gltf");
//! let bounds = flag.wait()?.descriptor().bounds;
//! assets.settle();
//!
//! let mut list = DrawList::new(Camera::framing(bounds.min.into(), bounds.max.into(), 1.0));
//! list.studio().model(&flag, Mat4::IDENTITY);
//!
//! let mut renderer = Renderer::new(&device, &queue)?;
//! let target = Offscreen::new(&device, 512, 512);
//! let mut encoder = device.create_command_encoder(&Default::default());
//! renderer.render(&assets, &list, &mut encoder, target.view())?;
//! queue.submit([encoder.finish()]);
//! let rgba = target.read(&device, &queue)?;
//! # Ok(()) }
//! ```
//!
//! Principles:
//!
//! - When nothing moves, nothing changes. No pass keeps a picture or draws a random number.
//! - The camera's position alone picks LODs and shadow maps, so a turn reveals nothing unfinished.
//! - Whatever has not loaded yet is left out, and appears when it has.
//! - Caches are keyed by what they were made from, so hot reload needs no call here.

// A few phases and fields serve only voxel chunks.
#![cfg_attr(not(feature = "voxel"), allow(dead_code, unused_imports))]

// Each of these imports only from those above it.
mod inputs;

mod device;

mod shaders;

mod frame;

mod materials;

mod geometry;

mod passes;

#[cfg(feature = "overlay")]
mod overlay;

mod renderer;

pub use device::{
    FrameStats, GpuTimes, Offscreen, RenderError, SceneFormat, SceneTargets, ShaderError,
    device_descriptor,
};
pub use inputs::{Camera, DebugView, DrawList, Light, ModelDraw, Settings, TextureView, ToneMap};
#[cfg(feature = "overlay")]
pub use overlay::OverlayStats;
pub use renderer::Renderer;
