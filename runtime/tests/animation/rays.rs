//! Rays against shapes, beside closed forms and brute force.

use std::{collections::BTreeMap, f32::consts::FRAC_PI_2, time::Duration};

use lodestone_formats::{
    AssetId, Kind, MemoryBuild,
    collision::Colliders,
    model::{self, ModelScene},
};
use lodestone_runtime::{
    Assets, Handle, Model,
    collision::{Body, CollisionWorld, Geometry, Ray, Shape, TriangleMesh},
    glam::{DVec3, Mat4, Quat, Vec3, vec3},
    source::MemorySource,
};

const CUBE: Geometry = Geometry::Box { half_size: [1.0; 3] };
const BALL: Geometry = Geometry::Sphere { radius: 1.0 };
const PILL: Geometry = Geometry::Capsule { radius: 1.0, half_height: 2.0 };

/// An empty level, and a model for each list of shapes.
fn level<const N: usize>(models: [Vec<Shape>; N]) -> (CollisionWorld, [Handle<Model>; N]) {
    let mut build = MemoryBuild::new();
    for (number, shapes) in models.into_iter().enumerate() {
        let (name, mut model) = (format!("{number}#collision"), model::Model::default());
        (model.scenes, model.collision) = (vec![ModelScene::default()], Some(AssetId::of(&name)));
        build.add(
            &name,
            Kind::COLLISION,
            Colliders::new(shapes, Vec::new()).to_blob().unwrap(),
            &[],
        );
        build.add(&number.to_string(), Kind::MODEL, model.to_blob().unwrap(), &[&name]);
    }
    let (assets, source) =
        (Assets::builder().without_workers(Duration::ZERO).build(), MemorySource::new());
    source.publish(&build).unwrap();
    assets.mount(source).unwrap();
    (CollisionWorld::new(&assets), std::array::from_fn(|number| assets.load(&number.to_string())))
}

fn shape(geometry: Geometry, at: Mat4) -> Shape {
    let mut shape = Shape::new(geometry);
    shape.in_model = at.to_cols_array_2d();
    shape
}

fn mesh(geometry: &Geometry) -> Geometry {
    let (points, triangles) = geometry.surface();
    Geometry::Mesh(TriangleMesh::new(points.into_owned(), &triangles).unwrap())
}

fn point(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::from([(); 3].map(|()| random.f32() * 2.0 - 1.0))
}

#[test]
fn each_primitive_is_hit_where_its_closed_form_says() {
    let (mut level, models) = level([CUBE, BALL, PILL].map(|geometry| vec![Shape::new(geometry)]));
    let stretched = Mat4::from_scale(vec3(-2.0, 1.0, 1.0));
    let turned = Mat4::from_rotation_z(FRAC_PI_2 / 2.0);
    // Each ray falls from 10 m, or rises from within.
    for (model, matrix, from, height, normal) in [
        (0, Mat4::IDENTITY, vec3(0.6, 10.0, 0.0), 1.0, Vec3::Y),
        (0, turned, vec3(0.5, 10.0, 0.0), 2f32.sqrt() - 0.5, vec3(1.0, 1.0, 0.0)),
        (0, Mat4::from_scale(vec3(5.0, 0.0, 5.0)), vec3(3.0, 10.0, 0.0), 0.0, Vec3::Y),
        (0, Mat4::IDENTITY, Vec3::ZERO, 1.0, Vec3::NEG_Y),
        (1, Mat4::IDENTITY, vec3(0.6, 10.0, 0.0), 0.8, vec3(0.6, 0.8, 0.0)),
        (1, stretched, vec3(1.2, 10.0, 0.0), 0.8, vec3(0.3, 0.8, 0.0)),
        (2, Mat4::IDENTITY, vec3(0.0, 10.0, 0.6), 2.8, vec3(0.0, 0.8, 0.6)),
        (2, Mat4::from_rotation_z(FRAC_PI_2), vec3(1.5, 10.0, 0.6), 0.8, vec3(0.0, 0.8, 0.6)),
        (2, Mat4::IDENTITY, Vec3::ZERO, 3.0, Vec3::NEG_Y),
    ] {
        level.place(0, &models[model], matrix, None);
        level.settle(());
        let direction = if from.y > 0.0 { Vec3::NEG_Y } else { Vec3::Y };
        let hit = level.cast_ray(Ray::new(from, direction)).unwrap().unwrap();
        assert!(hit.point.abs_diff_eq(from.with_y(height), 1e-4), "{hit:?}");
        assert!((hit.distance - (from.y - height).abs()).abs() < 1e-4, "{hit:?}");
        assert!(hit.normal.abs_diff_eq(normal.normalize(), 1e-5), "{hit:?}");
        assert_eq!(level.is_clear(Ray::between(from, hit.point)), Ok(true));
        assert_eq!(level.is_clear(Ray::between(from, hit.point + direction * 0.01)), Ok(false));
    }
    for (origin, direction) in
        [(Vec3::NAN, Vec3::Y), (Vec3::ZERO, Vec3::ZERO), (Vec3::Y * 5.0, Vec3::Y)]
    {
        assert_eq!(level.cast_ray(Ray::new(origin, direction)), Ok(None));
    }
}

#[test]
fn filters_choose_among_triggers_bodies_and_shapes() {
    let at = |y: f32| shape(CUBE, Mat4::from_translation(Vec3::Y * y));
    let (mut zone, mut glass) = (at(6.0), at(3.0));
    (zone.is_trigger, glass.node_name) = (true, "Glass".into());
    let (mut level, [model]) = level([vec![zone, glass, at(0.0)]]);
    level.place(0, &model, Mat4::IDENTITY, None);
    level.place(1, &model, Mat4::from_translation(Vec3::Y * -20.0), None);
    level.settle(());
    let down = Ray::new(Vec3::Y * 10.0, Vec3::NEG_Y);
    let opaque = |_, shape: &Shape| shape.node_name != "Glass";
    let rays = [down.with_triggers(), down, down.filter(&opaque), down.ignoring(&[Body::Own(0)])];
    assert_eq!(
        rays.map(|ray| level.cast_ray(ray).unwrap().unwrap().point.y),
        [7.0, 4.0, 1.0, -16.0]
    );
}

#[test]
fn no_ray_slips_between_tiles_that_abut() {
    let mut random = fastrand::Rng::with_seed(1);
    let corners = vec![[-1.0, 0.0, -1.0], [-1.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 0.0, -1.0]];
    let sheet = Geometry::Mesh(TriangleMesh::new(corners, &[[0, 1, 2], [0, 2, 3]]).unwrap());
    let slab = shape(CUBE, Mat4::from_translation(Vec3::NEG_Y));
    let (mut level, models) = level([vec![Shape::new(sheet)], vec![slab]]);
    for (model, distance) in [(0, 0.0), (0, 900.0), (1, 0.0), (1, 900.0)] {
        let floor =
            Mat4::from_rotation_translation(Quat::from_rotation_y(distance), Vec3::splat(distance));
        for tile in 0..100 {
            let at = vec3((tile % 10) as f32, 0.0, (tile / 10) as f32) * 2.0 + vec3(1.0, 0.0, 1.0);
            let turn = Quat::from_rotation_y(FRAC_PI_2 * (tile % 4) as f32);
            level.place(
                tile,
                &models[model],
                floor * Mat4::from_rotation_translation(turn, at),
                None,
            );
        }
        level.settle(());
        for number in 0..2000 {
            let along =
                if number % 2 == 0 { random.f32() * 8.0 + 1.0 } else { random.u8(1..10).into() };
            let seam = floor.transform_point3(vec3(random.u8(1..10).into(), 0.0, along) * 2.0);
            let slant = if number % 3 == 0 { Vec3::ZERO } else { point(&mut random) };
            let from = seam + slant.with_y(1.0) * 3.0;
            let hit = level.cast_ray(Ray::new(from, seam - from)).unwrap();
            assert!(hit.is_some_and(|hit| hit.point.distance(seam) < 2e-3), "{seam}: {hit:?}");
        }
    }
}

/// Möller and Trumbore's test, in doubles.
fn distance_to(origin: DVec3, direction: DVec3, [a, b, c]: [DVec3; 3]) -> Option<f64> {
    let (across, up) = (direction.cross(c - a), (origin - a).cross(b - a));
    let sums = [(origin - a).dot(across), direction.dot(up), (c - a).dot(up)];
    let [u, v, distance] = sums.map(|sum| sum / (b - a).dot(across));
    (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance >= 0.0).then_some(distance)
}

#[test]
fn a_level_that_keeps_changing_gives_what_testing_every_triangle_gives() {
    let mut random = fastrand::Rng::with_seed(2);
    let placing = |random: &mut fastrand::Rng, spread: f32| {
        let (turn, scale) = (Quat::from_scaled_axis(point(random) * 3.0), point(random));
        Mat4::from_scale_rotation_translation(
            scale + scale.signum() * 0.3,
            turn,
            point(random) * spread,
        )
    };
    let cluster =
        [CUBE, mesh(&CUBE), CUBE].map(|geometry| shape(geometry, placing(&mut random, 2.0)));
    let shapes = [cluster.to_vec(), vec![Shape::new(mesh(&CUBE))]];
    let ((mut level, models), mut placed, mut hits) = (level(shapes.clone()), BTreeMap::new(), 0);
    for round in 0..40 {
        for _ in 0..[60, 1, 3, 9][round % 4] {
            let (key, model, matrix) =
                (random.u64(..80), random.usize(..2), placing(&mut random, 12.0));
            if random.u8(..4) == 0 {
                level.remove(key);
                placed.remove(&key);
            } else {
                level.place(key, &models[model], matrix, None);
                placed.insert(key, (model, matrix));
            }
        }
        level.settle(());
        let mut triangles = Vec::new();
        for (&key, (model, matrix)) in &placed {
            for (points, own) in
                shapes[*model].iter().map(|shape| shape.surface(&matrix.to_cols_array_2d()))
            {
                triangles.extend(
                    own.iter()
                        .map(|at| (key, at.map(|at| Vec3::from(points[at as usize]).as_dvec3()))),
                );
            }
        }
        for _ in 0..25 {
            let (origin, direction) = (point(&mut random) * 10.0, point(&mut random).normalize());
            let all = triangles.iter().filter_map(|&(key, corners)| {
                Some((
                    distance_to(origin.as_dvec3(), direction.as_dvec3(), corners)?,
                    Body::Own(key),
                ))
            });
            let expected = all.min_by(|a, b| a.0.total_cmp(&b.0));
            let hit = level.cast_ray(Ray::new(origin, direction)).unwrap();
            assert_eq!(hit.map(|hit| hit.body), expected.map(|(_, body)| body));
            if let Some((hit, (distance, _))) = hit.zip(expected) {
                assert!((f64::from(hit.distance) - distance).abs() < 1e-3);
                hits += 1;
            }
        }
    }
    assert!(hits > 150, "{hits}");
}
