//! The loading screen, and what lies over the level.

use lodestone_runtime::{
    Font, Handle, Texture,
    glam::{Vec2, vec2},
    overlay::{Overlay, Text, srgb},
};

pub(crate) struct Hud {
    pub font: Handle<Font>,
    pub sprites: Handle<Texture>,
}

impl Hud {
    /// For a picture of `size`. While `scene` is loading, `progress` goes from 0 to 1.
    pub fn overlay(&self, scene: &str, progress: Option<f32>, size: Vec2) -> Overlay<'_> {
        let (mut overlay, unit) = (Overlay::new(), (size.min_element() / 270.0).round().max(1.0));
        let name = scene.trim_end_matches(".scene.toml").to_uppercase();
        let title = Text::new(&self.font, name).size(12.0 * unit).color(srgb(0xFFE2B0));
        if let Some(share) = progress {
            let (corner, bar) = (size * vec2(0.25, 0.5), vec2(size.x / 2.0, 4.0 * unit));
            overlay.background(srgb(0x14161C)).rect(corner, bar, srgb(0x303542));
            overlay.rect(corner, bar * vec2(share, 1.0), srgb(0xFFBC59));
            overlay.text(title.anchor([0.5, 1.5]), size / 2.0);
        } else {
            let (corner, panel) =
                (Vec2::splat(6.0 * unit), title.measure() + vec2(20.0, 10.0) * unit);
            overlay.sprite(&self.sprites, corner).named("panel").scale(unit).size(panel);
            overlay.text(title.anchor([0.5, 0.5]), corner + panel / 2.0);
        }
        overlay
    }
}
