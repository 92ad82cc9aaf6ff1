//! Sprites, from an atlas in which every texel has a colour of its own.

use std::f32::consts::FRAC_PI_2;

use lodestone_formats::texture::{Direction, Filter, Role, Sprite, SpriteFrame, Tag};
use lodestone_runtime::{
    Handle, Texture,
    overlay::{Overlay, SpriteDraw},
};
use lodestone_tests::{Picture, assert_near};

use super::{WHITE, is_lit};
use crate::{
    rig::{Rig, levels},
    sheets::picture,
};

fn texel(x: u32, y: u32) -> [u8; 3] {
    [40 + 25 * x as u8, 40 + 25 * y as u8, 200]
}

fn atlas(rig: &Rig) -> Handle<Texture> {
    let mut hero = SpriteFrame::new([1, 1], [2, 3]);
    (hero.source_size, hero.trim_origin, hero.pivot) = ([8, 8], [5, 1], Some([4.0, 8.0]));
    let mut panel = SpriteFrame::new([4, 4], [3, 3]);
    panel.borders = Some([1; 4]);
    let mut walk =
        Sprite::from_frames("walk", (0..4).map(|x| SpriteFrame::new([x, 7], [1, 1])).collect());
    walk.tags.push(Tag::new("back", 1, 3, Direction::Reverse, 0));
    let mut texture = picture(Role::Color, [8, 8]);
    texture.sprites = vec![
        Sprite::from_frames("hero", vec![hero]),
        Sprite::from_frames("panel", vec![panel]),
        walk,
    ];
    let texels = (0..64).map(|at| texel(at % 8, at / 8)).map(|[r, g, b]| [r, g, b, 255]);
    rig.texture(texture, &texels.collect::<Vec<_>>())
}

fn draw(position: [f32; 2], set: impl FnOnce(&mut SpriteDraw<'_>)) -> Picture {
    let rig = Rig::new();
    let (atlas, mut overlay) = (atlas(&rig), Overlay::new());
    set(overlay.sprite(&atlas, position));
    rig.draw_overlay(&mut overlay).0
}

/// Asserts that just `extent` is drawn, and that each pixel of it shows the texel that `source` gives.
#[track_caller]
fn assert_shows(found: &Picture, extent: [u32; 4], source: impl Fn(u32, u32) -> (u32, u32)) {
    assert_eq!(found.extent(is_lit), Some(extent));
    let [left, top, right, bottom] = extent;
    for (x, y) in (top..bottom).flat_map(|y| (left..right).map(move |x| (x, y))) {
        let (u, v) = source(x - left, y - top);
        assert_near(found.pixel(x, y), texel(u, v), 1);
    }
}

#[test]
fn pixel_art_lands_on_whole_pixels_by_its_pivot_and_its_trim() {
    let found = draw([30.3, 39.6], |sprite| _ = sprite.named("hero").scale(3.0));
    assert_shows(&found, [33, 19, 39, 28], |x, y| (1 + x / 3, 1 + y / 3));
    let found = draw([30.3, 39.6], |sprite| _ = sprite.named("hero").scale(3.0).flip(true, false));
    assert_shows(&found, [21, 19, 27, 28], |x, y| (2 - x / 3, 1 + y / 3));
    let found = draw([30.0, 40.0], |sprite| _ = sprite.named("hero").scale(3.0).rotate(FRAC_PI_2));
    assert_shows(&found, [42, 43, 51, 49], |x, y| (1 + y / 3, 3 - x / 3));
    assert_shows(&draw([9.5, 9.49], |_| ()), [10, 9, 18, 17], |x, y| (x, y));
    let found = draw([20.0, 20.0], |sprite| _ = sprite.anchor([0.5, 1.0]));
    assert_shows(&found, [16, 12, 24, 20], |x, y| (x, y));
}

#[test]
fn a_nine_slice_keeps_its_borders_and_shrinks_them_when_they_do_not_fit() {
    let part = |at: u32, side: u32| 4 + u32::from(at >= 2) + u32::from(at >= side - 2);
    let found = draw([5.0, 6.0], |sprite| _ = sprite.named("panel").scale(2.0).size([41.0, 13.0]));
    assert_shows(&found, [5, 6, 46, 19], |x, y| (part(x, 41), part(y, 13)));
    let found = draw([5.0, 6.0], |sprite| _ = sprite.named("panel").scale(2.0).size([2.0, 13.0]));
    assert_shows(&found, [5, 6, 7, 19], |x, y| (4 + 2 * x, part(y, 13)));
}

#[test]
fn a_filtered_sprite_takes_nothing_from_its_neighbours() {
    let found = draw([3.0; 2], |sprite| {
        _ = sprite.named("walk").frame(2).scale(7.3).filter(Filter::Linear)
    });
    assert_shows(&found, [3, 3, 10, 10], |_, _| (2, 7));
}

#[test]
fn time_plays_all_frames_or_those_of_a_tag() {
    let found = draw([0.0; 2], |sprite| _ = sprite.named("walk").time(0.55));
    assert_shows(&found, [0, 0, 1, 1], |_, _| (1, 7));
    let found = draw([0.0; 2], |sprite| _ = sprite.named("walk").tag("back").time(0.05));
    assert_shows(&found, [0, 0, 1, 1], |_, _| (3, 7));
}

#[test]
fn later_calls_cover_earlier_ones_and_only_a_change_of_texture_takes_a_draw() {
    let rig = Rig::new();
    let (atlas, absent) = (atlas(&rig), rig.assets.load::<Texture>("absent.png"));
    let veil = rig.texture(picture(Role::Color, [1, 1]), &[[255, 0, 0, 51]]);
    let mut overlay = Overlay::new();
    for _ in 0..1000 {
        overlay.rect([0.0; 2], [8.0; 2], WHITE).sprite(&atlas, [0.0; 2]);
    }
    overlay.rect([0.0; 2], [2.0; 2], WHITE).sprite(&veil, [0.0; 2]).tint([0.5, 1.0, 1.0, 0.5]);
    overlay.sprite(&atlas, [4.0, 0.0]);
    overlay.sprite(&atlas, [-500.0, 0.0]);
    overlay.sprite(&atlas, [0.0; 2]).named("nobody");
    overlay.sprite(&absent, [0.0; 2]);
    let (found, stats) = rig.draw_overlay(&mut overlay);
    assert_eq!((stats.quads, stats.draws, stats.left_out), (2003, 3, 2));
    assert_near(found.pixel(0, 0), levels([0.95, 0.9, 0.9]), 1);
    assert_near(found.pixel(3, 0), texel(3, 0), 1);
    assert_near(found.pixel(4, 0), texel(0, 0), 1);
}
