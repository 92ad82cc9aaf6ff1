//! The quads of text. Layouts are kept while they are drawn, since most text stays for many frames.

use std::collections::hash_map::Entry;

use glam::{Vec2, Vec4};
use read_fonts::types::GlyphId;
use rustc_hash::FxHashMap;

use super::{
    glyph_cache::GlyphCache,
    quads::{COVERAGE, GLYPH, NEAREST, Quad, Quads, nearest_pixel, premultiplied},
};
use crate::{
    Font, Handle,
    overlay::{
        Text,
        text::{Face, Layout},
    },
    render::device::Gpu,
};

/// A game may draw several overlays in turn.
const KEPT_OVERLAYS: u32 = 8;
/// Up to this size a glyph may lie at any quarter of a pixel, which keeps the gaps between letters even.
const SMALL_SIZE: f32 = 48.0;
/// A glyph whose origin is further than this many ems out of view is not even looked at.
const REACH: f32 = 12.0;

#[derive(Default)]
pub(super) struct TextCache {
    /// Each with the overlays since it was drawn.
    layouts: FxHashMap<u64, (Layout, u32)>,
    glyphs: GlyphCache,
}

impl TextCache {
    pub fn begin_frame(&mut self) {
        self.glyphs.begin_frame();
    }

    /// Returns the bytes that hold glyphs.
    pub fn end_frame(&mut self) -> u64 {
        self.layouts.retain(|_, (_, age)| {
            *age += 1;
            *age <= KEPT_OVERLAYS
        });
        self.glyphs.end_frame()
    }

    /// `None` if its first font has not loaded.
    pub fn add(
        &mut self,
        gpu: &Gpu,
        quads: &mut Quads,
        text: &Text<'_>,
        position: Vec2,
    ) -> Option<()> {
        let (layout, age) = match self.layouts.entry(text.layout_key()) {
            Entry::Occupied(kept) => kept.into_mut(),
            Entry::Vacant(place) => place.insert((text.lay_out()?, 0)),
        };
        *age = 0;
        // From a whole pixel, text looks the same wherever it is moved to.
        let corner = nearest_pixel(position - text.anchor * layout.size);
        for placed in &layout.glyphs {
            let glyph = (&layout.faces[placed.face], placed.glyph);
            push(&mut self.glyphs, gpu, quads, glyph, corner + placed.origin, text.color);
        }
        Some(())
    }

    /// `None` if the font has not loaded.
    pub fn add_glyph(
        &mut self,
        gpu: &Gpu,
        quads: &mut Quads,
        font: &Handle<Font>,
        glyph: u32,
        (origin, size): (Vec2, f32),
        color: Vec4,
    ) -> Option<()> {
        let face = Face::new(&*font.get()?, size, &[])?;
        push(&mut self.glyphs, gpu, quads, (&face, glyph.into()), origin, color);
        Some(())
    }
}

fn push(
    cache: &mut GlyphCache,
    gpu: &Gpu,
    quads: &mut Quads,
    (face, glyph): (&Face, GlyphId),
    origin: Vec2,
    color: Vec4,
) {
    if !(origin - quads.size / 2.0).abs().cmplt(quads.size / 2.0 + REACH * face.size).all() {
        return;
    }
    let steps = Vec2::new(if face.is_pixelated || face.size > SMALL_SIZE { 1.0 } else { 4.0 }, 1.0);
    let origin = nearest_pixel(origin * steps) / steps;
    let pixel = origin.floor();
    let Some(cached) = cache.get(gpu, face, glyph, origin.x - pixel.x, color.truncate()) else {
        return;
    };

    let frame = cached.frame;
    let (color, mut flags) = if cached.is_colored {
        (Vec4::ONE.with_w(color.w), GLYPH)
    } else {
        (color, GLYPH | COVERAGE)
    };
    if frame.zoom == 1.0 {
        flags |= NEAREST;
    }
    let quad = Quad::upright(
        pixel + frame.corner,
        frame.size.as_vec2() * frame.zoom,
        premultiplied(color),
    );
    quads.push(quad.showing(cached.uvs, GlyphCache::HALF_TEXEL, flags), Some(&cached.page));
}
