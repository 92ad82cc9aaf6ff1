//! What a lightmap's texels become on screen.

use std::f32::consts::PI;

use lodestone_formats::{
    Trs,
    bake::{Layer, LightGroup, Page, Rectangle},
    material::{Alpha, Slot},
    scene::Sky,
    texture::{Role, TextureFormat},
    world::Sun,
};
use lodestone_runtime::{
    Assets,
    glam::{Mat4, Vec3},
    render::{Camera, DebugView, DrawList},
};
use lodestone_tests::assert_near;

use super::{SIDE, Spawned, Workbench, lamps, texels_of, white_under};
use crate::{
    rig::{Rig, at, facing, levels},
    sheets::{matte, picture, reference},
};

const WARM: Vec3 = Vec3::new(2.0, 1.0, 0.5);

#[test]
fn groups_are_summed_by_their_gains_on_every_kind_of_device() {
    for rig in Rig::on_every_device(|| Assets::builder().workers(1).build()) {
        let mut bench = Workbench::on(rig);
        let left = |x, _| if x < 4 { WARM } else { Vec3::ZERO };
        let below = |_, y| if y < 4 { Vec3::ZERO } else { Vec3::Z };
        let page = bench.page([SIDE; 2], &[(LightGroup::SKY, &left), (lamps(), &below)]);
        bench.wall(matte(), page);
        let mut scene = bench.spawn();
        let picture = scene.draw();
        assert_near(at(&picture, -1.0, 1.0), white_under(WARM), 1);
        assert_near(at(&picture, -1.0, -1.0), white_under(WARM + Vec3::Z), 1);
        assert_eq!(at(&picture, 1.0, 1.0), [0; 3]);

        scene.objects.set_gain(scene.root, LightGroup::SKY, 0.0);
        scene.objects.set_gain(
            scene.root,
            scene.scene.get().unwrap().light_group("lamps").unwrap(),
            2.0,
        );
        let picture = scene.draw();
        assert_eq!(at(&picture, -1.0, 1.0), [0; 3]);
        assert_near(at(&picture, -1.0, -1.0), white_under(Vec3::Z * 2.0), 1);
    }
}

#[test]
fn a_gain_scales_the_sky_and_the_glow_of_its_own_material_too() {
    let mut bench = Workbench::new();
    let mut glowing = matte();
    glowing.emissive = [0.8, 0.4, 0.2];
    let (model, page) = (bench.model(glowing), bench.page([SIDE; 2], &[]));
    bench.place(&model, Trs::IDENTITY, page);
    let material = model.get().unwrap().descriptor().materials[0].asset;
    bench.scene.bake.as_mut().unwrap().lights[0].materials.push(material);
    bench.scene.look.sky = Some(Sky::Color([0.4; 3]));
    let mut scene = bench.spawn();
    assert_near(scene.draw().centre(), levels([0.8, 0.4, 0.2]), 1);
    scene.objects.set_gain(scene.root, lamps(), 0.5);
    scene.objects.set_gain(scene.root, LightGroup::SKY, 0.25);
    let picture = scene.draw();
    assert_near(picture.centre(), levels([0.4, 0.2, 0.1]), 1);
    assert_near(at(&picture, 1.5, 1.5), levels([0.1; 3]), 1);
}

#[test]
fn eight_bits_hold_light_in_stops_and_a_mask_makes_texels_exactly_black() {
    let mut bench = Workbench::new();
    let mut page = Page::new([SIDE; 2]);
    page.light = Some(bench.texture(
        TextureFormat::Rgba8,
        page.size,
        &texels_of(page.size, |_, _| [51, 102, 0, 0]),
    ));
    let lit = Page::mask((0..SIDE * SIDE).map(|texel| texel / SIDE >= 5 && texel % SIDE < 4));
    page.layers.push(Layer { group: LightGroup::SKY, scale: 0.1, stops: 10.0, lit });
    bench.bake.pages.push(page);
    bench.wall(matte(), 0);
    let picture = bench.spawn().draw();
    assert_near(at(&picture, -1.0, -1.5), white_under([0.3, 1.5, 0.0]), 1);
    assert_eq!([at(&picture, 0.5, -1.5), at(&picture, -1.0, 0.0)], [[0; 3]; 2]);
}

#[test]
fn each_side_of_a_sheet_has_its_own_light_whether_it_is_solid_cut_out_or_blended() {
    for alpha in [Alpha::Opaque, Alpha::Mask(0.5), Alpha::Blend] {
        let mut bench = Workbench::new();
        let halves = |x, _| if x < SIDE { WARM } else { Vec3::Z };
        let page = bench.page([2 * SIDE, SIDE], &[(LightGroup::SKY, &halves)]);
        let mut material = matte();
        (material.double_sided, material.alpha) = (true, alpha);
        bench.wall(material, page).back =
            Rectangle { origin: [SIDE as f32, 0.0], size: [SIDE as f32; 2] };
        let mut scene = bench.spawn();
        assert_near(scene.draw().centre(), white_under(WARM), 1);
        let behind = DrawList::new(Camera::looking_at(Vec3::NEG_Z * 3.0, Vec3::ZERO));
        assert_near(scene.draw_with(behind).centre(), white_under(Vec3::Z), 1);
    }
}

#[test]
fn a_normal_map_shades_baked_light_as_it_would_a_lamp_in_its_direction() {
    let mut bench = Workbench::new();
    let page = bench.even_page(Vec3::ONE);
    bench.shade(page, Vec3::new(1.0, 0.0, 1.0), |_, _| 0.0, [255; 4]);
    // The three columns lean 30° left, not at all, and 30° right.
    let texels = [[64, 128, 255, 255], [128, 128, 255, 255], [191, 128, 255, 255]];
    let bumps = bench.rig.texture(picture(Role::Normal, [3, 1]), &texels);
    let mut material = matte();
    material.textures[Slot::Normal as usize] = reference(&bumps);
    bench.wall(material, page);
    let picture = bench.spawn().draw();
    for (x, degrees) in [(-1.5, 75f32), (0.0, 45.0), (1.5, 15.0)] {
        let share = degrees.to_radians().cos() / 45f32.to_radians().cos();
        assert_near(at(&picture, x, 0.0), white_under([share; 3]), 2);
    }
}

/// A wall under a sun that shines straight at it, of which the bake lets `share` through to each column of texels.
fn sunlit(share: [f32; SIDE as usize], tint: [u8; 4]) -> Spawned {
    let mut bench = Workbench::new();
    let page = bench.page([SIDE; 2], &[]);
    bench.shade(page, Vec3::Z, |x, _| share[x as usize], tint);
    bench.wall(matte(), page);
    bench.scene.look.sun = Some(Sun { direction: [0.0, 0.0, -1.0], color: [2.0; 3] });
    bench.scene.bake.as_mut().unwrap().sun = Some([0.0, 0.0, -1.0]);
    bench.spawn()
}

#[test]
fn the_sun_keeps_its_live_shadow_and_takes_the_baked_one_where_that_ends() {
    let mut scene = sunlit([0.0, 0.0, 0.0, 0.5, 0.5, 1.0, 1.0, 1.0], [255; 4]);
    let full = at(&scene.draw(), 1.0, 0.0);
    assert_near(full, levels([1.94 / PI; 3]), 2);

    // Nothing casts a live shadow, so only the bake keeps the sun off the left. It does not soften the edge.
    let near = scene.draw();
    assert_eq!(at(&near, -1.0, 0.0), [0; 3]);
    assert_near(at(&near, 0.0, 0.0), full, 1);
    let caster = scene.rig.sheet(matte());
    let mut list = facing();
    list.model(&caster, Mat4::from_translation(Vec3::new(1.0, 2.0, 6.0)));
    let shadowed = scene.draw_with(list);
    assert_eq!(at(&shadowed, 1.0, 1.2), [0; 3]);
    assert_near(at(&shadowed, 1.0, 0.8), full, 1);

    scene.rig.settings.shadow_distance = 1.0;
    let far = scene.draw();
    assert_eq!(at(&far, -1.0, 0.0), [0; 3]);
    assert_near(at(&far, 0.0, 0.0), levels([0.97 / PI; 3]), 3);
}

#[test]
fn glass_tints_the_sun_and_its_gain_dims_it() {
    let mut scene = sunlit([1.0; SIDE as usize], [255, 128, 0, 255]);
    scene.objects.set_gain(scene.root, LightGroup::SUN, 0.5);
    assert_near(scene.draw().centre(), levels(Vec3::new(1.0, 0.5, 0.0) * 0.97 / PI), 2);
}

#[test]
fn another_sun_than_the_baked_one_is_kept_only_from_where_no_daylight_comes() {
    let mut scene = sunlit([0.0, 0.0, 0.0, 0.0, 0.2, 0.2, 0.2, 0.2], [255; 4]);
    scene.rig.settings.shadows = false;
    let mut list = facing();
    list.sun(Vec3::new(0.6, 0.0, -0.8), Vec3::splat(2.0));
    let picture = scene.draw_with(list);
    assert_eq!(at(&picture, -1.0, 0.0), [0; 3]);
    assert_near(at(&picture, 1.0, 0.0), levels([1.55 / PI; 3]), 2);
}

#[test]
fn the_light_view_shows_baked_light_without_the_material() {
    let mut bench = Workbench::new();
    let mut red = matte();
    red.base_color = [0.5, 0.0, 0.0, 1.0];
    let page = bench.even_page(WARM);
    bench.wall(red, page);
    let mut scene = bench.spawn();
    scene.rig.settings.debug_view = DebugView::Light;
    assert_near(scene.draw().centre(), white_under(WARM), 1);
}
