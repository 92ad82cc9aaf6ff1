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
//! # std::env::set_current_dir("../tests/format-1")?;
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
//! - When nothing moves, nothing changes. No pass keeps history or draws a random number.
//! - The camera's position alone picks LODs and shadow maps, so a turn reveals nothing unfinished.
//! - Whatever has not loaded yet is left out, and appears when it has.
//! - Caches are keyed by what they were made from, so hot reload needs no call here.

// A few phases and fields serve only the voxel pass.
#![cfg_attr(not(feature = "voxel"), allow(dead_code))]

mod bindings;
mod bloom;
mod camera;
#[cfg(feature = "voxel")]
mod chunks;
mod clusters;
mod debug_view;
mod device;
mod draw_list;
mod error;
mod frame;
mod light;
mod models;
mod occlusion;
mod offscreen;
mod pipeline;
mod post;
mod profiler;
mod renderer;
mod settings;
mod shadows;
mod targets;
mod texture_view;
mod view;

pub use camera::Camera;
pub use debug_view::DebugView;
pub use device::device_descriptor;
pub use draw_list::{DrawList, ModelDraw};
pub use error::{RenderError, ShaderError};
pub use light::Light;
pub use offscreen::Offscreen;
pub use profiler::{FrameStats, GpuTimes};
pub use renderer::Renderer;
pub use settings::{Settings, ToneMap};
pub use targets::{SceneFormat, SceneTargets};

/// Frames for which the renderer keeps what no list has used: bind groups, shaders and chunks.
const KEPT_FRAMES: u32 = 30;
