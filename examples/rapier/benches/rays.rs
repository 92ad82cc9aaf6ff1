//! Casts the same rays against the same shapes with Lodestone and with Rapier, on one thread, and
//! compares both the times and the answers.

use std::{hint::black_box, time::Instant};

use lodestone_rapier::LevelColliders;
use lodestone_runtime::{
    AssetId, Assets, Handle, Kind, Model,
    collision::{CollisionWorld, Geometry, Ray, Shape, TriangleMesh},
    formats::{
        MemoryBuild,
        collision::Colliders,
        model::{self, ModelScene},
    },
    glam::{Mat4, Quat, Vec3, vec3},
    source::MemorySource,
};
use lodestone_testkit::bench::{Figure, heading};
use rapier3d::prelude::{self as rapier, PhysicsWorld, QueryFilter};

const RAYS: usize = 20_000;
/// The sides take turns at batches of rays, and each batch counts with its best time.
const BATCH: usize = 250;
const ROUNDS: usize = 7;
const REACH: f32 = 200.0;

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    heading("A landscape of 500,000 triangles");
    let land = sheet(500, |x, z| {
        vec3(x * 400.0, ((x * 90.0).sin() + (z * 70.0).cos()) * 2.0 - 3.0, z * 400.0)
    });
    compare(vec![land], &[(0, Mat4::IDENTITY)], &mut random);

    heading("A level of 10,000 pieces: meshes of 512 triangles, boxes, capsules and hulls");
    let tile = sheet(16, |x, z| {
        vec3(x * 4.0 - 2.0, (x * 40.0).sin() * (z * 30.0).sin() * 0.1, z * 4.0 - 2.0)
    });
    let ball = Geometry::Sphere { radius: 1.5 };
    let rock =
        ball.placed(&Mat4::from_scale(vec3(1.0, 0.8, 0.6)).to_cols_array_2d()).unwrap().geometry;
    let wall = Geometry::Box { half_size: [2.0, 3.0, 0.2] };
    let pillar = Geometry::Capsule { radius: 0.4, half_height: 3.0 };
    let pieces = (0..10_000).map(|number| {
        let (at, is_floor) = (number % 6400, number < 6400);
        let at = if is_floor { at } else { random.usize(..6400) };
        let turn = Quat::from_rotation_y(random.f32() * if is_floor { 0.0 } else { 6.3 });
        let place = Mat4::from_rotation_translation(
            turn,
            vec3((at % 80) as f32, 0.0, (at / 80) as f32) * 4.0,
        );
        (if is_floor { 0 } else { [1, 1, 2, 3][number % 4] }, place)
    });
    let pieces: Vec<_> = pieces.collect();
    compare(vec![tile, wall, pillar, rock], &pieces, &mut random);
}

/// A grid of `side` by `side` squares over 0..=1.
fn sheet(side: u32, at: impl Fn(f32, f32) -> Vec3) -> Geometry {
    let (row, share) = (side + 1, |step: u32| step as f32 / side as f32);
    let points = (0..row * row).map(|number| at(share(number % row), share(number / row)).into());
    let corners = (0..side * side).map(|square| square + square / side);
    let triangles =
        corners.flat_map(|at| [[at, at + row, at + 1], [at + 1, at + row, at + row + 1]]);
    Geometry::Mesh(TriangleMesh::new(points.collect(), &Vec::from_iter(triangles)).unwrap())
}

fn mounted(geometries: Vec<Geometry>) -> Assets {
    let (mut build, source, assets) =
        (MemoryBuild::new(), MemorySource::new(), Assets::builder().build());
    for (number, geometry) in geometries.into_iter().enumerate() {
        let (name, mut model) = (format!("{number}#collision"), model::Model::default());
        (model.scenes, model.collision) = (vec![ModelScene::default()], Some(AssetId::of(&name)));
        let colliders = Colliders::new(vec![Shape::new(geometry)], Vec::new());
        build.add(&name, Kind::COLLISION, colliders.to_blob().unwrap(), &[]);
        build.add(&number.to_string(), Kind::MODEL, model.to_blob().unwrap(), &[&name]);
    }
    source.publish(&build).unwrap();
    assets.mount(source).unwrap();
    assets
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

fn compare(geometries: Vec<Geometry>, pieces: &[(usize, Mat4)], random: &mut fastrand::Rng) {
    let count = geometries.len();
    let assets = mounted(geometries);
    let (mut level, mut physics) = (CollisionWorld::new(&assets), PhysicsWorld::new());
    let mut models: Vec<Handle<Model>> = Vec::new();
    let ours = seconds(|| {
        models.extend((0..count).map(|number| assets.load(&number.to_string())));
        assets.settle();
        for (key, &(model, place)) in (0..).zip(pieces) {
            level.place(key, &models[model], place, None);
        }
        level.update(());
    });
    let theirs = seconds(|| {
        LevelColliders::default().follow(&level, &mut physics);
        physics.step();
    });
    Figure::new("Ready for rays", ours * 1e3, "ms").faster_than("Rapier", theirs * 1e3).record();

    // The rays start at eye height and go every way, so no two share a path through memory.
    let rays = (0..RAYS).map(|_| {
        let direction = Vec3::from([(); 3].map(|()| random.f32() - 0.5)) * vec3(1.0, 0.3, 1.0);
        (vec3(random.f32() * 316.0, 1.7, random.f32() * 316.0), direction.normalize())
    });
    let rays: Vec<(Vec3, Vec3)> = rays.collect();
    let ours = |&(origin, direction): &(Vec3, Vec3)| {
        let hit = level.cast_ray(Ray::new(origin, direction).within(REACH)).unwrap();
        hit.map(|hit| black_box(hit).distance)
    };
    let theirs = |(origin, direction): &(Vec3, Vec3)| {
        let ray = rapier::Ray::new(origin.to_array().into(), direction.to_array().into());
        let hit = physics.cast_ray_and_get_normal(&ray, REACH, false, QueryFilter::default());
        hit.map(|hit| black_box(hit).1.time_of_impact)
    };
    let mut best = vec![[f64::MAX; 2]; RAYS / BATCH];
    for _ in 0..ROUNDS {
        for (batch, best) in rays.chunks(BATCH).zip(&mut best) {
            best[0] = best[0].min(seconds(|| batch.iter().filter_map(ours).sum::<f32>()));
            best[1] = best[1].min(seconds(|| batch.iter().filter_map(theirs).sum::<f32>()));
        }
    }
    let each = |side: usize| best.iter().map(|times| times[side]).sum::<f64>() * 1e9 / RAYS as f64;
    Figure::new("A ray, with its normal", each(0), "ns")
        .faster_than("Rapier", each(1))
        .at_least(1.0);
    let differs =
        |ray: &&_| (ours(ray).unwrap_or(REACH) - theirs(ray).unwrap_or(REACH)).abs() > 0.01;
    let differing = rays.iter().filter(differs).count();
    Figure::new(format!("Of {RAYS} rays, those that end over 1 cm apart"), differing as f64, "")
        .record();

    let moved = (1..100).map(|step| {
        let place = Mat4::from_translation(Vec3::Y * step as f32) * pieces[0].1;
        seconds(|| {
            level.place(0, &models[pieces[0].0], place, None);
            level.update(());
        })
    });
    Figure::new("An update in which one piece has moved", moved.sum::<f64>() / 99.0 * 1e6, "µs")
        .record();
}
