//! Sprites, rectangles and text over the picture, and debug lines in the world.
//!
//! An [`Overlay`] is a list that the game builds anew for each frame. The renderer draws it over a scene,
//! or by itself for a loading screen or a 2D game.
//!
//! ```no_run
//! # use lodestone_runtime::{Assets, Font, Texture, overlay::{Overlay, Text, srgb}, render::DrawList};
//! # let assets = Assets::open("assets-built/desktop")?;
//! let font = assets.load::<Font>("ui/lantern.ttf");
//! let hud = assets.load::<Texture>("ui/hud.texture.toml");
//!
//! let mut overlay = Overlay::new();
//! overlay.sprite(&hud, [8.0, 8.0]).named("panel").size([160.0, 48.0]);
//! overlay.text(Text::new(&font, "12 gems").size(24.0).color(srgb(0xFFBC59)), [20.0, 18.0]);
//! DrawList::new(Default::default()).overlay(&overlay);
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```
//!
//! Principles:
//!
//! - Places are in the target's pixels, from its top left corner. Colours are linear, and blend in linear
//!   light whatever the target's format is.
//! - Later calls draw over earlier ones.
//! - Whatever has not loaded yet is left out, and appears when it has.
//! - It keeps no state and takes no input: it is no UI toolkit.

pub(crate) mod glyphs;
mod list;
mod sprite;
pub(crate) mod text;

pub(crate) use self::list::Item;
pub use self::{
    list::{LineDraw, Overlay, srgb},
    sprite::SpriteDraw,
    text::{Align, Text},
};
