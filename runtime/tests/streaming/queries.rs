//! Voxel reads, ray casts and box queries.

use lodestone_runtime::{
    glam::{IVec3, Vec3},
    voxel::{MaterialId, NotLoaded},
};

use crate::worlds::{Draft, Game, ROCK, at};

fn loaded(voxel_size: f32, cells: &[[i32; 3]]) -> Game {
    let mut game = Game::new(&Draft::of_cells(voxel_size, cells));
    game.world.settle(at(0.0));
    game
}

fn scattered(random: &mut fastrand::Rng) -> Vec<[i32; 3]> {
    let mut cells: Vec<_> = (0..4000).map(|_| [(); 3].map(|()| random.i32(-36..36))).collect();
    cells.sort_unstable();
    cells.dedup();
    cells
}

fn point(random: &mut fastrand::Rng, reach: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| (random.f32() * 2.0 - 1.0) * reach))
}

#[test]
fn a_ray_reports_the_face_that_it_hits_in_metres() {
    let game = loaded(0.5, &[[-3, 2, 40]]);
    let origin = Vec3::new(-1.25, 1.25, 100.0);
    let hit = game.world.cast_ray(origin, Vec3::NEG_Z * 7.0, 80.0);
    let hit = hit.unwrap().unwrap();
    assert_eq!((hit.voxel.cell, hit.voxel.material), (IVec3::new(-3, 2, 40), ROCK));
    assert_eq!((hit.normal, hit.distance), (IVec3::Z, 79.5));
    assert_eq!(hit.position, Vec3::new(-1.25, 1.25, 20.5));
    assert_eq!(game.world.cast_ray(origin, Vec3::NEG_Z, 79.0), Ok(None));

    let inside = game.world.cast_ray(hit.position - 0.1, Vec3::X, 1.0);
    let inside = inside.unwrap().unwrap();
    assert_eq!((inside.normal, inside.distance), (IVec3::ZERO, 0.0));
}

#[test]
fn rays_agree_with_testing_every_voxel() {
    let random = &mut fastrand::Rng::with_seed(1);
    let cells = scattered(random);
    let game = loaded(0.25, &cells);
    let mut hits = 0;
    for _ in 0..400 {
        let origin = point(random, 24.0);
        let direction = (point(random, 6.0) - origin).normalize();
        let entry = |&cell: &[i32; 3]| {
            let low = IVec3::from_array(cell).as_vec3() * 0.25;
            let [a, b] = [low, low + 0.25].map(|corner| (corner - origin) / direction);
            let enter = a.min(b).max_element().max(0.0);
            (enter < a.max(b).min_element()).then_some((enter, cell))
        };
        let expected = cells.iter().filter_map(entry).min_by(|a, b| a.0.total_cmp(&b.0));
        let found = game.world.cast_ray(origin, direction, f32::INFINITY).unwrap();
        assert_eq!(found.map(|hit| hit.voxel.cell.to_array()), expected.map(|nearest| nearest.1));
        if let Some((found, expected)) = found.zip(expected) {
            assert!((found.distance - expected.0).abs() < 1e-3);
            hits += 1;
        }
    }
    assert!(hits > 100, "{hits}");
}

#[test]
fn a_ray_does_not_slip_between_voxels_that_share_an_edge() {
    let game = loaded(1.0, &[[5, 0, 4], [4, 0, 5]]);
    let hit = game.world.cast_ray(Vec3::splat(0.5), Vec3::new(1.0, 0.0, 1.0), 20.0);
    assert!(hit.unwrap().is_some());
}

#[test]
fn boxes_agree_with_testing_every_voxel() {
    let random = &mut fastrand::Rng::with_seed(2);
    let cells = scattered(random);
    let game = loaded(0.25, &cells);
    let mut total = 0;
    for _ in 0..100 {
        let min = point(random, 10.0);
        let max = min + point(random, 8.0).abs();
        let overlaps = |&cell: &[i32; 3]| {
            let low = IVec3::from_array(cell).as_vec3() * 0.25;
            low.cmplt(max).all() && (low + 0.25).cmpgt(min).all()
        };
        let expected: Vec<_> = cells.iter().copied().filter(overlaps).collect();
        let found = game.world.voxels_in(min, max).unwrap();
        let mut found: Vec<_> = found.map(|voxel| voxel.cell.to_array()).collect();
        found.sort_unstable();
        assert_eq!(found, expected);
        total += found.len();
    }
    assert!(total > 500, "{total}");
}

#[test]
fn a_box_that_rests_on_the_floor_does_not_overlap_it() {
    let game = loaded(0.5, &[[0, 0, 0]]);
    let count = |y| {
        let voxels = game.world.voxels_in(Vec3::new(0.0, y, 0.0), Vec3::splat(2.0));
        voxels.unwrap().count()
    };
    assert_eq!((count(0.5), count(0.49)), (0, 1));
}

#[test]
fn what_is_not_loaded_is_not_mistaken_for_air() {
    let mut game = Game::new(&Draft::road(10, 0));
    game.world.settings_mut().view_distance = 10.0;
    game.world.settle(at(16.0));
    let world = &game.world;
    assert_eq!(world.voxel(IVec3::new(5, 0, 5)), Ok(ROCK));
    assert_eq!(world.voxel(IVec3::new(5, 500, 5)), Ok(MaterialId::AIR));
    assert_eq!(world.voxel(IVec3::new(200, 0, 5)), Err(NotLoaded));
    let eye = Vec3::new(16.0, 8.0, 16.0);
    assert_eq!(world.cast_ray(eye, Vec3::X, 10.0), Ok(None));
    assert_eq!(world.cast_ray(eye, Vec3::X, 20.0), Err(NotLoaded));
    assert!(world.voxels_in(eye, eye + 20.0).is_err());
}

#[test]
fn absurd_queries_find_nothing_or_everything() {
    let game = loaded(1.0, &[[0, 0, 0], [70, 0, 0]]);
    let world = &game.world;
    for (origin, direction) in [
        (Vec3::NAN, Vec3::X),
        (Vec3::ONE, Vec3::ZERO),
        (Vec3::ONE, Vec3::NAN),
        (Vec3::splat(1e30), Vec3::X),
    ] {
        assert_eq!(world.cast_ray(origin, direction, f32::INFINITY), Ok(None));
    }
    let count = |min, max| world.voxels_in(min, max).unwrap().count();
    assert_eq!(count(Vec3::NEG_INFINITY, Vec3::INFINITY), 2);
    assert_eq!(count(Vec3::splat(5.0), Vec3::splat(-5.0)), 0);
    assert_eq!(world.voxel(IVec3::MIN), Ok(MaterialId::AIR));
}

#[test]
fn a_box_stops_at_a_floor_at_any_speed_and_slides_along_it_to_a_wall() {
    let floor = (0..8).map(|x| [x, 0, 0]);
    let game = loaded(0.25, &Vec::from_iter(floor.chain([[6, 1, 0]])));
    let (min, size) = (Vec3::new(0.1, 3.0, 0.05), Vec3::new(0.3, 0.4, 0.1));
    let slide = |min, motion| game.world.slide_box(min, min + size, motion).unwrap();

    let made = slide(min, Vec3::new(50.0, -900.0, 0.0));
    assert!(made.abs_diff_eq(Vec3::new(1.1, -2.75, 0.0), 1e-5), "{made}");
    let pressed = slide(min + made, Vec3::new(1.0, -1.0, 0.0));
    assert!(pressed.abs_diff_eq(Vec3::ZERO, 1e-5), "{pressed}");
    assert_eq!(slide(min + made, Vec3::NEG_X), Vec3::NEG_X);
    // From inside the floor it can climb out.
    assert_eq!(slide(Vec3::new(0.1, 0.1, 0.05), Vec3::Y), Vec3::Y);
}

#[test]
fn a_box_that_slides_at_random_never_enters_a_voxel() {
    let random = &mut fastrand::Rng::with_seed(4);
    let game = loaded(0.3, &scattered(random));
    let size = Vec3::new(0.5, 0.9, 0.5);
    let overlaps = |min: Vec3| {
        let voxels = game.world.voxels_in(min + 1e-3, min + size - 1e-3);
        voxels.unwrap().count()
    };
    let free = std::iter::repeat_with(|| point(random, 2.0)).find(|&min| overlaps(min) == 0);
    let (mut min, mut blocked) = (free.unwrap(), 0);
    for _ in 0..2000 {
        let motion = point(random, 1.5) - min * 0.1;
        let made = game.world.slide_box(min, min + size, motion).unwrap();
        min += made;
        blocked += usize::from(made != motion);
        assert_eq!(overlaps(min), 0, "at {min}");
    }
    assert!((200..1800).contains(&blocked), "{blocked}");
}
