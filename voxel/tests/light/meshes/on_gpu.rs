//! The light of triangles on a GPU with WebGPU's default limits, against the CPU.

use std::sync::Arc;

use glam::{Affine2, Mat4, Vec2, Vec3};
use lodestone_formats::{
    chunk::{Rgb9e5, SunShare},
    texture::Wrap,
    world::LightGroup,
};
use lodestone_light::{
    PackedLight,
    gpu::{Gpu, GpuError, solve_level},
    mesh::{
        Block, Effort, Given, Lamp, LampShape, Level, Lights, Lit, Material, Opacity, Sky,
        Solution, Texture, TextureMap, Traced, in_turn,
    },
};

use super::sets::*;
use crate::on_gpu::{GPU, gpu_with_buffers_of};

fn effort() -> Effort {
    Effort { bounce_rays: 48, ..Effort::draft() }
}

fn blocks(level: &Level) -> Vec<Block> {
    let cubes = Block::Cubes(Arc::new([Vec3::Y, at(-1.0, 0.5, 2.0), at(3.0, 1.0, 3.0)]));
    [Block::all(level), vec![cubes]].concat()
}

fn solve_on(gpu: &Arc<Gpu>, level: &Level, given: &Given<'_>) -> Solution {
    solve_level(gpu, level, &blocks(level), given, &effort(), &in_turn).unwrap()
}

/// The light of each instance that was solved, and of the cubes.
fn all_lit<'a>(level: &'a Level, solution: &'a Solution) -> impl Iterator<Item = &'a Lit> {
    let solved = level.instances().filter(|(instance, _)| !instance.is_given);
    solved.map(|(instance, _)| solution.texels(instance.id).unwrap()).chain(solution.cubes())
}

/// On each instance, each group is within a mean of one level of 255 on white, over what either lights.
/// The sun and the direction are as close. Returns the groups that have light.
#[track_caller]
fn assert_like_the_cpu(level: &Level, given: &Given<'_>, found: &Solution) -> Vec<LightGroup> {
    let traced =
        Vec::from_iter(blocks(level).iter().map(|block| Traced::new(level, block, &effort())));
    let (wanted, mut groups) =
        (Solution::new(level, &traced, given, &effort(), &in_turn), Vec::new());
    for (nth, (found, wanted)) in all_lit(level, found).zip(all_lit(level, &wanted)).enumerate() {
        assert_eq!(found.is_buried, wanted.is_buried);
        let compare = |what: &str, value: &dyn Fn(&Lit, usize) -> Vec3| {
            let pairs = (0..wanted.direction.len()).map(|at| [value(found, at), value(wanted, at)]);
            let lit = pairs.filter(|pair| *pair != [Vec3::ZERO; 2]);
            let apart = Vec::from_iter(lit.map(|[a, b]| 255.0 * (a - b).abs().max_element()));
            let mean = apart.iter().sum::<f32>() / apart.len().max(1) as f32;
            assert!(mean < 1.0, "{what} of object {nth} is a mean of {mean} levels off");
        };
        for group in LightGroup::all() {
            compare(&format!("{group:?}"), &|lit, at| {
                let light = lit.light.groups[group].get(at).copied().unwrap_or_default();
                (Vec3::from(light.rgb()) / std::f32::consts::PI).min(Vec3::ONE).powf(1.0 / 2.2)
            });
        }
        compare("the sun", &|lit, at| lit.light.sun[at].rgb().into());
        compare("the sun's mask", &|lit, at| lit.sun_mask[at].rgb().into());
        compare("the direction", &|lit, at| 0.5 * lit.direction[at]);
        groups.extend(found.light.groups.iter().map(|(group, _)| group));
    }
    groups.sort();
    groups.dedup();
    groups
}

/// Two by two squares, of which one is a hole and one is half clear.
fn checks(wrap: Wrap) -> Option<TextureMap> {
    let texels = [[1.0, 0.2, 0.2, 1.0], [0.0; 4], [0.2, 0.2, 1.0, 0.6], [1.0; 4]];
    let transform = Affine2::from_scale_angle_translation(Vec2::splat(2.5), 0.3, Vec2::splat(-0.7));
    Some(TextureMap {
        texture: Arc::new(Texture::new([2, 2], texels)),
        uv_set: 0,
        transform,
        wrap: [wrap; 2],
    })
}

/// Every kind of surface and of lamp, under a sky with a bright side.
fn yard() -> (Set, Lights) {
    let prop = solid(Vec3::ZERO, Vec3::splat(0.6));
    let place = |x, z| Mat4::from_translation(at(x, 0.0, z)) * Mat4::from_rotation_y(x);
    let sheet = |opacity, wrap| Material {
        opacity,
        color_map: checks(wrap),
        is_double_sided: true,
        ..grey(0.9)
    };
    let glass = Material { opacity: Opacity::Glass, ..Material::matte([1.0, 0.5, 0.2]) };
    let screen = Material {
        emit_map: checks(Wrap::Repeat),
        group: LightGroup::of_emitter(3),
        ..glowing(0.2, 4.0)
    };
    let mut set = Set::default()
        .with(&[ground(4.0, 0.0)], Material { color_map: checks(Wrap::Mirror), ..grey(0.8) })
        .with(
            &solid(at(2.0, 0.0, 2.0), at(3.5, 1.5, 3.5))[1..],
            Material { is_double_sided: true, ..grey(0.7) },
        )
        .with_moved(&prop, grey(0.5), place(-3.0, -3.0) * Mat4::from_scale(at(-1.0, 2.0, 1.5)))
        .with_moved(&prop, glowing(0.5, 5.0), place(1.0, -2.0))
        .with_moved(&[ground(0.7, 1.0), ground(0.5, 1.3)], glass, place(-1.0, 2.0))
        .with_moved(
            &[ground(1.0, 1.2)],
            sheet(Opacity::Cutout(0.5), Wrap::Repeat),
            place(-2.2, -0.5),
        )
        .with_moved(&[ground(0.8, 0.8)], sheet(Opacity::Blend, Wrap::Clamp), place(2.4, -0.3))
        .with(&[[at(-0.5, 0.05, 3.6), Vec3::Y, Vec3::X]], screen)
        .with_moved(&prop, grey(0.5), place(0.2, 0.4));
    set.instances[8].casts_shadow = false;
    let lamp =
        |position, group| Lamp::point(position, [4.0, 3.0, 2.0], LightGroup::of_emitter(group));
    let cone = LampShape::Spot { cos_inner: 0.9, cos_outer: 0.6 };
    let lamps = vec![
        Lamp { range: 3.0, radius: 0.1, ..lamp(at(-3.0, 1.5, -2.0), 1) },
        Lamp { shape: cone, ..lamp(at(-1.0, 2.5, 2.0), 2) },
        Lamp {
            shape: LampShape::Directional,
            direction: at(0.6, -0.8, 0.0),
            intensity: [0.3; 3],
            ..lamp(Vec3::ZERO, 2)
        },
    ];
    let sky = Vec::from_iter(
        (0..24).map(|nth| if nth == 9 { [9.0; 3] } else { [0.02 * nth as f32, 0.1, 0.3] }),
    );
    (set, Lights { lamps, sky: Sky::cube_map(2, &sky), ..sunny() })
}

#[test]
fn every_surface_and_source_matches_the_cpu_with_the_same_bytes_every_time() {
    let (set, lights) = yard();
    let level = Level::new(set.instances, lights);
    let solution = solve_on(&GPU, &level, &|_| None);
    assert_eq!(assert_like_the_cpu(&level, &|_| None, &solution).len(), 6);

    // With small buffers the work is cut in other places, and threads bring blocks in any order.
    let backwards = |count: usize, work: &(dyn Fn(usize) + Sync)| (0..count).rev().for_each(work);
    let gpu = gpu_with_buffers_of(1 << 19);
    let again = solve_level(&gpu, &level, &blocks(&level), &|_| None, &effort(), &backwards);
    assert!(format!("{:?}", again.unwrap()) == format!("{solution:?}"));
}

#[test]
fn given_light_is_reflected_and_groups_that_do_not_fit_take_turns() {
    let wall = [at(-1.0, 0.0, -1.0), Vec3::X * 2.0, Vec3::Y];
    let mut set = Set::default().with(&[ground(20.0, 0.0)], grey(0.5)).with(&[wall], grey(0.8));
    set.instances[0].is_given = true;
    let count = set.instances[0].receiver_count() as usize;
    let groups = (0..4)
        .map(|nth| (LightGroup::of_emitter(nth), vec![Rgb9e5::new([0.5 + nth as f32; 3]); count]));
    let light = PackedLight { groups: groups.collect(), sun: vec![SunShare::new([1.0; 3]); count] };
    let lamp = Lamp::point(at(0.5, 0.5, 0.0), [2.0; 3], LightGroup::of_emitter(3));
    let level = Level::new(set.instances, Lights { lamps: vec![lamp], ..sunny() });
    let solution = solve_on(&gpu_with_buffers_of(1 << 18), &level, &|_| Some(&light));
    assert_eq!(assert_like_the_cpu(&level, &|_| Some(&light), &solution).len(), 6);
}

#[test]
fn a_sealed_room_of_separate_walls_beside_a_bright_one_is_exactly_black() {
    let to = Mat4::from_translation(at(300.3, 7.1, -120.7)) * Mat4::from_rotation_y(0.61);
    let mut set = Set::default();
    for [corner, u, v] in room(Vec3::ZERO, at(3.0, 2.0, 2.0)) {
        set = set.with_moved(&[[Vec3::ZERO, u, v]], grey(0.9), to * Mat4::from_translation(corner));
    }
    let set = set.with_moved(&room(at(3.0, 0.0, 0.0), at(5.0, 2.0, 2.0)), glowing(0.5, 100.0), to);
    let lamp =
        Lamp::point(to.transform_point3(at(3.1, 1.0, 1.0)), [500.0; 3], LightGroup::of_emitter(1));
    let level = Level::new(set.instances, Lights { lamps: vec![lamp], ..sunny() });
    let solution =
        solve_level(&GPU, &level, &Block::all(&level), &|_| None, &Effort::draft(), &in_turn)
            .unwrap();
    let is_black = |lit: &Lit| {
        lit.light.groups.iter().all(|(_, light)| light.iter().all(|&one| one == Rgb9e5::BLACK))
            && lit.light.sun.iter().chain(&lit.sun_mask).all(|&share| share == SunShare::NONE)
    };
    let black = Vec::from_iter(all_lit(&level, &solution).map(is_black));
    assert_eq!(black, [true, true, true, true, true, true, false]);
}

#[test]
fn an_empty_level_has_the_light_of_the_sky_and_one_that_does_not_fit_is_an_error() {
    let empty = Level::new(Vec::new(), overcast());
    assert_eq!(
        assert_like_the_cpu(&empty, &|_| None, &solve_on(&GPU, &empty, &|_| None)),
        [LightGroup::SKY]
    );
    assert!(
        solve_level(&GPU, &empty, &[], &|_| None, &effort(), &in_turn).unwrap().cubes().is_empty()
    );
    let error = solve_level(
        &gpu_with_buffers_of(1 << 12),
        &empty,
        &blocks(&empty),
        &|_| None,
        &effort(),
        &in_turn,
    );
    assert!(matches!(error, Err(GpuError::TooLarge(_, 4096))));
}
