//! Edited worlds on screen, against cooks of the same voxels.

use lodestone_runtime::{
    glam::Vec3,
    voxel::{MaterialId, Viewpoint, VoxelWorld},
};
use lodestone_tests::Picture;

use crate::{
    rig::Rig,
    worlds::{Block, open, seen_from},
};

const HEADER: &str = "
sky = { color = [0.4, 0.6, 1.0] }
sun = { direction = [-0.4, -1, -0.3], color = [3, 2.8, 2.5] }

[materials.ore]
emit = [20, 14, 8]
";

/// A room across chunk borders, with a pillar.
const HALL: [Block; 3] = [
    ([4, 0, 4], [60, 22, 60], "rock"),
    ([10, 6, 10], [54, 20, 54], "air"),
    ([26, 6, 22], [29, 20, 25], "rock"),
];
const ORE: Block = ([33, 6, 28], [36, 9, 31], "ore");
const EYE: [f32; 3] = [32.0, 13.0, 46.0];

fn draw(rig: &mut Rig, world: &VoxelWorld) -> Picture {
    rig.size = [160, 120];
    rig.draw(&seen_from(world, EYE, 0.0, -20.0))
}

fn carve(world: &mut VoxelWorld, (min, max, _): Block) {
    world.fill(min.into(), max.into(), MaterialId::AIR).unwrap();
}

fn viewpoint() -> Viewpoint {
    Viewpoint::new(EYE.into(), Vec3::NEG_Z)
}

fn apart(a: [u8; 3], b: [u8; 3]) -> u8 {
    (0..3).fold(0, |most, channel| a[channel].abs_diff(b[channel]).max(most))
}

#[track_caller]
fn assert_carving_matches_a_cook(blocks: &[Block], hole: Block) {
    let (_studio, mut rig, mut world) = open(HEADER, blocks);
    let before = draw(&mut rig, &world);
    carve(&mut world, hole);
    world.settle(viewpoint());
    let relit = draw(&mut rig, &world);
    let (_studio, mut rig, world) = open(HEADER, &[blocks, &[hole]].concat());
    let cooked = draw(&mut rig, &world);

    let pixels = before.pixels().zip(relit.pixels()).zip(cooked.pixels());
    let changed = pixels.filter(|&((before, _), cooked)| apart(before, cooked) > 8);
    let errors: Vec<_> = changed.map(|((_, a), b)| f32::from(apart(a, b))).collect();
    let mean = errors.iter().sum::<f32>() / errors.len() as f32;
    assert!(errors.len() > 200 && mean <= 4.0, "{mean} over {} pixels", errors.len());
}

#[test]
fn a_hole_in_rock_settles_to_a_full_cook() {
    let hole = ([29, 2, 33], [35, 6, 38], "air");
    assert_carving_matches_a_cook(&[&HALL[..], &[ORE]].concat(), hole);
}

#[test]
fn a_hole_at_an_emitter_settles_to_a_full_cook() {
    let hole = ([30, 4, 26], [35, 9, 32], "air");
    assert_carving_matches_a_cook(&[&HALL[..], &[ORE]].concat(), hole);
}

#[test]
fn a_room_that_is_opened_to_the_sky_and_the_sun_settles_to_a_full_cook() {
    assert_carving_matches_a_cook(&HALL, ([34, 20, 30], [42, 22, 38], "air"));
}

#[test]
fn a_removed_lamp_fades_out_frame_by_frame_to_black() {
    let (_studio, mut rig, mut world) = open(HEADER, &[&HALL[..], &[ORE]].concat());
    rig.size = [160, 120];
    let mut renderer = rig.renderer();
    let mut floor = |rig: &mut Rig, world: &VoxelWorld| {
        let picture = rig.draw_on(&mut renderer, &seen_from(world, EYE, 0.0, -20.0));
        picture.crop(0, 90, 160, 30).mean()[0]
    };
    let mut levels = vec![floor(&mut rig, &world)];
    carve(&mut world, ORE);
    while !world.is_settled() {
        rig.assets.update();
        world.update(viewpoint());
        levels.push(floor(&mut rig, &world));
    }
    // The first frame of the new chunks still has the old light.
    assert!(levels[..3].iter().all(|level| (level - levels[0]).abs() < 0.5), "{levels:?}");
    assert!(levels.is_sorted_by(|a, b| a + 0.5 >= *b), "{levels:?}");
    levels.dedup();
    assert!(levels.len() >= 10 && levels.last() == Some(&0.0), "{levels:?}");
}
