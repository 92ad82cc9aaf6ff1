//! What a game gives the renderer: a list of what is in a frame, and settings for how it is drawn.

mod camera;
mod debug_view;
mod draw_list;
mod light;
mod lighting;
mod settings;
mod texture_view;

pub use camera::Camera;
pub use debug_view::DebugView;
pub use draw_list::{DrawList, ModelDraw};
pub use light::Light;
pub(crate) use light::{Ambient, PackedLight};
pub(crate) use lighting::{Lighting, Surroundings};
pub use settings::{Settings, ToneMap};
pub use texture_view::TextureView;
