//! Where charts lie.

use std::collections::HashMap;

use glam::{Vec3, vec2, vec3};
use lodestone_engine::Job;

use super::{chart, chart_count, fragments, shapes::*, taps};
use crate::{BLOCK, ChartJob, ChartedMesh, Geometry, NONE, pack_pages};

/// Checks that each fragment reads only texels within `reach` metres of it, that no block has two charts,
/// and that each texel is what its triangle and its links say.
fn check(charted: &ChartedMesh, reach: f32) {
    for fragment in fragments(charted, 0) {
        for (pixel, _) in taps(charted, &fragment) {
            let texel = charted.texels[charted.sheets[fragment.sheet].numbers[pixel] as usize];
            let distance = fragment.position.distance(texel.position.into());
            assert!(distance < reach, "{} reads {texel:?}", fragment.position);
        }
    }
    for sheet in &charted.sheets {
        let mut owners = HashMap::new();
        for (pixel, &number) in (0..).zip(&sheet.numbers).filter(|&(_, &number)| number != NONE) {
            let block = [pixel % sheet.size[0] / BLOCK, pixel / sheet.size[0] / BLOCK];
            let chart = charted.texels[number as usize].chart;
            assert_eq!(*owners.entry(block).or_insert(chart), chart);
        }
    }
    let meshes: Vec<_> =
        charted.sheets.iter().map(|sheet| Geometry::decode(&sheet.mesh).unwrap()).collect();
    for (number, texel) in (0..).zip(&charted.texels) {
        let mesh = &meshes[texel.sheet as usize];
        let corners = mesh.levels[0][texel.triangle as usize].corners;
        let [a, b, c] = corners.map(|corner| Vec3::from(mesh.vertices[corner as usize].position));
        let [second, third] = texel.barycentrics;
        assert!(second >= 0.0 && third >= 0.0 && second + third <= 1.0001);
        assert!((a + (b - a) * second + (c - a) * third).distance(texel.position.into()) < 1e-3);
        for &link in texel.links.iter().filter(|&&link| link != NONE) {
            assert!(charted.texels[link as usize].links.contains(&number));
        }
    }
}

fn area(charted: &ChartedMesh) -> f32 {
    charted.texels.iter().map(|texel| f64::from(texel.area)).sum::<f64>() as f32
}

#[test]
fn a_cube_is_six_squares_with_texels_on_their_borders() {
    let charted = chart(&cube(1.75), 0.25);
    check(&charted, 0.4);
    assert_eq!((chart_count(&charted), charted.texels.len()), (6, 6 * 8 * 8));
    assert_eq!(charted.sheets[0].numbers.len(), 6 * 8 * 8);
    assert!((area(&charted) - 6.0 * 1.75 * 1.75).abs() < 1e-3);
    let is_at_corner = |texel: &&crate::Texel| Vec3::from(texel.position).length() < 0.03;
    assert_eq!(charted.texels.iter().filter(is_at_corner).count(), 3);
}

#[test]
fn a_sphere_has_few_charts_and_even_texels() {
    let charted = chart(&sphere(4.0, 48), 0.25);
    check(&charted, 0.9);
    assert!(chart_count(&charted) <= 20, "{}", chart_count(&charted));
    assert!((area(&charted) / (64.0 * std::f32::consts::PI) - 1.0).abs() < 0.01);
    assert!(charted.texels.iter().all(|texel| texel.area < 2.2 * 0.25 * 0.25));
}

#[test]
fn a_spiral_ramp_does_not_lie_on_itself() {
    for turns in [1.1, 3.0] {
        let ramp = sheet([3, 96], |at| {
            [around(at.y * turns) * (2.0 + 3.0 * at.x) + Vec3::Y * at.y * turns * 3.0, Vec3::Y]
        });
        check(&chart(&ramp, 0.25), 0.7);
    }
}

#[test]
fn duplicate_and_degenerate_triangles_take_no_texels() {
    let mut soup = cube(1.75);
    let turned: Soup = soup.iter().map(|&[a, b, c]| [b, c, a]).collect();
    soup.extend(turned);
    let clean = chart(&cube(1.75), 0.25);
    check(&chart(&soup, 0.25), 0.4);
    soup.extend([triangle([Vec3::ONE; 3]), triangle([Vec3::ZERO, Vec3::X, Vec3::X / 2.0])]);
    assert_eq!(chart(&soup, 0.25).texels, clean.texels);

    let nothing = chart(&vec![triangle([Vec3::ONE; 3])], 0.25);
    assert_eq!((nothing.texels.len(), nothing.sheets[0].size), (0, [BLOCK; 2]));
}

#[test]
fn a_heap_of_random_triangles_and_slivers_is_laid_out() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = || vec3(random.f32(), random.f32(), random.f32());
    let points: Vec<Vec3> = (0..24).map(|_| point() * point() * 6.0).collect();
    let mut pick = || points[random.usize(..points.len())];
    let mut soup = Soup::new();
    while soup.len() < 400 {
        let [a, b, c] = [pick(), pick(), pick()];
        if a != b && b != c && c != a {
            soup.extend([triangle([a, b, c]), triangle([b, a, a.midpoint(b) + c * 1e-4])]);
        }
    }
    check(&chart(&soup, 0.25), 1.0);
}

#[test]
fn texels_are_square_under_uneven_and_mirrored_scale() {
    let mesh = blob(&[(&floor([0.0; 2], [1.0; 2]), 0.0)], 1);
    let charted = ChartJob::new(mesh, [-7.75, 1.0, 1.75], 0.25, 2048).unwrap().chart().unwrap();
    assert_eq!(charted.sheets[0].size, [32, 8]);
    assert!((area(&charted) - 7.75 * 1.75).abs() < 1e-3);
}

#[test]
fn a_tiny_prop_takes_a_block_a_side_and_a_crowd_of_leaves_shares_blocks() {
    assert_eq!(chart(&cube(0.001), 0.25).sheets[0].numbers.len(), 6 * 16);

    let mut random = fastrand::Rng::with_seed(2);
    let mut point = || vec3(random.f32(), random.f32(), random.f32());
    let leaf = |_| {
        let place = point() * 2.0;
        triangle([(); 3].map(|()| place + point() * 0.05))
    };
    let bush = chart(&(0..10_000).map(leaf).collect(), 0.25);
    check(&bush, 1.1);
    assert!(bush.sheets[0].numbers.len() < 20_000, "{:?}", bush.sheets[0].size);
}

#[test]
fn a_mesh_that_outgrows_a_page_becomes_sheets_that_draw_the_same() {
    let mesh = blob(&[(&floor([0.0; 2], [50.0, 30.0]), 0.0)], 1);
    let job = ChartJob::new(mesh, [1.0; 3], 0.25, 64).unwrap();
    let charted = ChartedMesh::read(&job.run(&mut Default::default()).unwrap().into()).unwrap();
    check(&charted, 0.6);
    assert!((area(&charted) - 1500.0).abs() < 0.1);
    assert!((6..=14).contains(&charted.sheets.len()), "{}", charted.sheets.len());
    let mut drawn = 0.0;
    for sheet in &charted.sheets {
        let geometry = Geometry::decode(&sheet.mesh).unwrap();
        assert!(sheet.size.iter().all(|&side| side <= 64));
        assert_eq!(geometry.mesh.uv_density(0, 1), Some([2.0; 2]));
        assert!(geometry.vertices.iter().all(|at| at.uvs[0] == [at.position[0], at.position[2]]));
        drawn += geometry.area([1.0; 3]);
    }
    assert!((drawn - 1500.0).abs() < 1e-3);
}

#[test]
fn a_mesh_whose_floats_are_coarser_than_a_page_is_still_laid_out() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut point = || Vec3::from([(); 3].map(|()| 1e7 + 12.0 * random.f32()));
    let soup: Soup = (0..8).map(|_| triangle([point(), point(), point()])).collect();
    let job = ChartJob::new(blob(&[(&soup, 0.0)], 1), [3.0, 1.0, 1.0], 0.25, 16).unwrap();
    assert!(
        job.chart().unwrap().sheets.iter().all(|sheet| sheet.size.iter().all(|&side| side <= 16))
    );
}

#[test]
fn a_mesh_past_the_limit_is_refused_with_a_texel_that_would_do() {
    let mesh = blob(&[(&floor([0.0; 2], [4096.0; 2]), 0.0)], 1);
    let error = ChartJob::new(mesh.clone(), [1.0; 3], 0.25, 2048).err().unwrap();
    assert!(format!("{error:?}").contains("raise `bake.texel` to 1 or more"), "{error:?}");
    assert_eq!(ChartJob::new(mesh, [1.0; 3], 1.0, 2048).unwrap().least_texels(), 1 << 24);
}

#[test]
fn an_authors_layout_is_used_and_a_tiling_set_is_not_but_both_are_kept() {
    for (size, is_used) in
        [(vec2(1.0, 0.3), true), (vec2(-1.0, 0.3), true), (vec2(8.0, 2.0), false)]
    {
        let mut tube = sheet([32, 1], |at| [around(at.x) + Vec3::Y * at.y * 2.0, around(at.x)]);
        for corner in tube.iter_mut().flatten() {
            corner.second_uv = corner.second_uv * size - size.min(glam::Vec2::ZERO);
        }
        let job = ChartJob::new(blob(&[(&tube, 0.0)], 2), [1.0; 3], 0.25, 2048).unwrap();
        let charted = job.chart().unwrap();
        check(&charted, 0.7);
        assert_eq!(chart_count(&charted) == 1, is_used);
        let Geometry { vertices, levels, .. } = Geometry::decode(&charted.sheets[0].mesh).unwrap();
        let kept =
            levels[0].iter().flat_map(|one| one.corners.map(|at| vertices[at as usize].uvs[1]));
        assert!(kept.eq(tube.iter().flatten().map(|corner| corner.second_uv.to_array())));
    }
}

#[test]
fn the_bytes_are_the_same_for_any_number_of_threads() {
    let mesh = blob(&[(&sphere(4.0, 48), 0.0), (&sphere(4.0, 12), 0.14)], 1);
    let [one, five] = [1, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let job = ChartJob::new(mesh.clone(), [1.0; 3], 0.25, 2048).unwrap();
        pool.install(|| job.run(&mut Default::default()).unwrap())
    });
    assert!(one == five);
}

#[test]
fn rectangles_fill_pages_and_do_not_overlap() {
    let mut random = fastrand::Rng::with_seed(3);
    let sizes: Vec<[u32; 2]> = (0..600).map(|_| [(); 2].map(|()| 4 * random.u32(1..20))).collect();
    let pages = pack_pages(&sizes, 512);
    let mut taken: Vec<_> =
        pages.sizes.iter().map(|&[x, y]| vec![vec![false; x as usize]; y as usize]).collect();
    for (place, [width, height]) in pages.places.iter().zip(&sizes) {
        let [x, y] = place.corner.map(|texels| texels as usize);
        for row in &mut taken[place.page as usize][y..][..*height as usize] {
            assert!(
                row[x..][..*width as usize].iter_mut().all(|texel| !std::mem::replace(texel, true))
            );
        }
    }
    let area = |sizes: &[[u32; 2]]| sizes.iter().map(|[x, y]| x * y).sum::<u32>() as f32;
    assert!(pages.sizes.iter().flatten().all(|&side| side <= 512));
    assert!(area(&sizes) > 0.9 * area(&pages.sizes), "{}", area(&sizes) / area(&pages.sizes));
    assert_eq!(pack_pages(&[], 512).sizes.len(), 0);
}
