//! The quads of a sprite: one, or nine for a nine-slice that is stretched.

use glam::{UVec2, Vec2};
use lodestone_formats::texture::{
    Channels, Filter, Role, Shape, SpriteFrame, Texture, TextureFormat,
};

use super::quads::{
    ENCODED, GREY, NEAREST, OPAQUE, Quad, Quads, SPRITE, STRAIGHT_ALPHA, nearest_pixel,
    premultiplied,
};
use crate::overlay::SpriteDraw;

/// Where a sprite is cut along both axes, from its first edge to its last.
struct Cuts {
    /// In the target's pixels, from the corner of the untrimmed sprite.
    pixels: Vec<Vec2>,
    /// As shares of the frame's texels.
    shares: Vec<Vec2>,
}

/// `None` if there is no such picture, or it has not loaded.
pub(super) fn add(quads: &mut Quads, sprite: &SpriteDraw<'_>) -> Option<()> {
    let loaded = sprite.texture.get()?;
    let (texture, resident) = (loaded.descriptor(), loaded.gpu()?);
    let frame = sprite.frame_in(texture).filter(|_| texture.shape == Shape::Flat)?;
    let source = vector(frame.source_size);
    let size = nearest_pixel(sprite.size.unwrap_or(source * sprite.scale));
    if frame.size.contains(&0) || !size.cmpgt(Vec2::ZERO).all() {
        return Some(());
    }
    let borders = frame.borders.filter(|_| sprite.size.is_some());
    let (cuts, zoom) = match borders {
        Some(borders) => {
            (nine_cuts(source, borders, size, sprite.scale), Vec2::splat(sprite.scale))
        }
        None => (trimmed_cuts(&frame, size / source), size / source),
    };

    // A mirrored sprite is cut as it is, and each place is then counted from its other side.
    let mirrored = |at: Vec2| Vec2::select(sprite.flip, size - at, at);
    let own_pivot = frame.pivot.map(|pivot| mirrored(Vec2::from(pivot) * size / source));
    let pivot = sprite.anchor.map(|share| share * size).or(own_pivot).unwrap_or_default();
    let corner = nearest_pixel(sprite.position - pivot);
    let turn = Vec2::from_angle(sprite.rotation);

    // The texture on the GPU may lack the finest mips, and be padded otherwise than the cooked one.
    let [low, high] = texture
        .uv_rect(&frame)
        .map(|uv| Vec2::from(uv) * Vec2::from(resident.uv_scale()) / Vec2::from(texture.uv_scale));
    let texels_a_pixel = vector(frame.size) / (vector(frame.trim_size) * zoom);
    let is_sharp = sprite.filter.map_or_else(
        || is_pixel_art(texture, texels_a_pixel, borders.is_some()),
        |filter| filter == Filter::Nearest,
    );
    let (finest, last) = (resident.finest_mip() as f32, (texture.mip_count() - 1) as f32);
    // By the less shrunk axis, so that a shortened bar keeps its edges.
    let mip =
        if is_sharp { finest } else { texels_a_pixel.min_element().log2().min(last).max(finest) };
    let inset = (high - low) / vector(frame.size) * (0.5 * mip.ceil().exp2());
    let flags = flags_of(texture) | if is_sharp { NEAREST } else { 0 };

    let count = cuts.pixels.len() - 1;
    for cell in 0..count * count {
        let (column, row) = (cell % count, cell / count);
        let ends =
            |cuts: &[Vec2]| [0, 1].map(|end| Vec2::new(cuts[column + end].x, cuts[row + end].y));
        let [from, to] = ends(&cuts.pixels).map(mirrored);
        if from.cmpeq(to).any() {
            continue;
        }
        let uvs = ends(&cuts.shares).map(|share| low + (high - low) * share);
        let start = corner + pivot + turn.rotate(from - pivot);
        let mut quad = Quad::upright(start, to - from, premultiplied(sprite.tint));
        (quad.across, quad.down) = (turn.rotate(quad.across), turn.rotate(quad.down));
        quad.detail = mip - finest;
        quads.push(quad.showing(uvs, inset, flags), Some(resident.view()));
    }
    Some(())
}

fn trimmed_cuts(frame: &SpriteFrame, zoom: Vec2) -> Cuts {
    let start = vector(frame.trim_origin);
    let pixels = [start, start + vector(frame.trim_size)].map(|at| nearest_pixel(at * zoom));
    Cuts { pixels: pixels.into(), shares: vec![Vec2::ZERO, Vec2::ONE] }
}

fn nine_cuts(source: Vec2, [left, top, right, bottom]: [u32; 4], size: Vec2, scale: f32) -> Cuts {
    let (before, after) = (vector([left, top]), vector([right, bottom]));
    // Borders that do not fit shrink together.
    let scale = (size / (before + after)).min(Vec2::splat(scale));
    let first = nearest_pixel(before * scale);
    let second = (size - nearest_pixel(after * scale)).max(first);
    Cuts {
        pixels: vec![Vec2::ZERO, first, second, size],
        shares: vec![Vec2::ZERO, before / source, 1.0 - after / source, Vec2::ONE],
    }
}

/// The cook keeps pixel art exact, but stores a nearest filter only where a rule asks for one.
fn is_pixel_art(texture: &Texture, texels_a_pixel: Vec2, is_nine_slice: bool) -> bool {
    let zoom = texels_a_pixel.recip();
    let is_whole = zoom.abs_diff_eq(zoom.round(), 1e-3);
    let is_enlarged = is_nine_slice || zoom.min_element() > 1.5;
    texture.sampling.filter == Filter::Nearest
        || (texture.format == TextureFormat::Rgba8 && is_whole && is_enlarged)
}

fn flags_of(texture: &Texture) -> u32 {
    let has_alpha = !texture.opaque && texture.channels == Channels::Rgba;
    let flags = [
        (SPRITE, true),
        (OPAQUE, !has_alpha),
        (STRAIGHT_ALPHA, !texture.premultiplied),
        // Data shows as its levels, as it does in a paint program.
        (ENCODED, !texture.srgb && texture.role != Role::Hdr),
        (GREY, texture.channels == Channels::R),
    ];
    flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).sum()
}

fn vector(pair: [u32; 2]) -> Vec2 {
    UVec2::from(pair).as_vec2()
}
