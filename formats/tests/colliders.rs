//! Shapes, their trees and their blobs.

use std::{collections::HashSet, f32::consts::PI, sync::Arc};

use glam::{Mat4, Quat, Vec3};
use lodestone_formats::{
    Aabb, Blob, Trs,
    bvh::{Bvh, BvhNode, Ray},
    collision::{Colliders, Geometry, Shape, TriangleMesh},
    model::{Model, Node, NodeMesh},
};

const CUBE: Geometry = Geometry::Box { half_size: [0.5; 3] };
const BALL: Geometry = Geometry::Sphere { radius: 1.0 };
const PILL: Geometry = Geometry::Capsule { radius: 1.0, half_height: 2.0 };

fn point(random: &mut fastrand::Rng) -> Vec3 {
    Vec3::from([(); 3].map(|()| random.f32() * 2.0 - 1.0))
}

fn mesh_of(geometry: &Geometry) -> TriangleMesh {
    let (points, triangles) = geometry.surface();
    TriangleMesh::new(points.into_owned(), &triangles).unwrap()
}

fn volume(geometry: &Geometry) -> f32 {
    let (points, triangles) = geometry.surface();
    let corners =
        triangles.iter().map(|triangle| triangle.map(|at| Vec3::from(points[at as usize])));
    corners.map(|[a, b, c]| a.cross(b).dot(c) / 6.0).sum()
}

#[test]
fn a_tree_finds_what_testing_every_triangle_finds() {
    let mut random = fastrand::Rng::with_seed(1);
    // The last two are the worst for splits by area: all in one place, and each far beyond the last.
    let spreads: [fn(usize) -> f32; 3] = [|_| 5.0, |_| 0.0, |at| 1.05f32.powi(at as i32)];
    for spread in spreads {
        let mut points = Vec::new();
        for at in 0..700 {
            let centre = point(&mut random) * spread(at);
            points.extend([(); 3].map(|()| (centre + point(&mut random)).to_array()));
        }
        let mesh = TriangleMesh::new(points, Vec::from_iter(0..2100).as_chunks().0).unwrap();
        let stored = bytemuck::cast_slice(mesh.bvh().nodes()).to_vec();
        assert_eq!(Bvh::from_bytes(stored.into(), 700).as_ref(), Ok(mesh.bvh()));
        let mut hits = 0;
        for _ in 0..300 {
            let ray = Ray::new(point(&mut random).into(), point(&mut random).into());
            let all = (0..700).filter_map(|at| ray.hit_triangle(mesh.corners(at), 9.0));
            let nearest = all.map(|hit| hit.distance).reduce(f32::min);
            assert_eq!(mesh.cast(&ray, 9.0).map(|(_, hit)| hit.distance), nearest);
            hits += usize::from(nearest.is_some());
        }
        assert!(hits > 100, "{hits}");
    }
}

#[test]
fn no_ray_leaves_a_closed_mesh_through_an_edge_or_a_corner() {
    let mut random = fastrand::Rng::with_seed(2);
    for (geometry, offset) in [(CUBE, 0.0), (BALL, 0.0), (PILL, 1000.0)] {
        let (points, triangles) = geometry.surface();
        let moved = points.iter().map(|point| point.map(|x| x + offset)).collect();
        let mesh = TriangleMesh::new(moved, &triangles).unwrap();
        for triangle in 0..triangles.len() {
            let [a, b, _] = mesh.corners(triangle).map(Vec3::from);
            for origin in [Vec3::ZERO, point(&mut random) * 0.3].map(|inside| inside + offset) {
                for target in [a, a.midpoint(b), a.lerp(b, random.f32())] {
                    let hit = mesh.cast(&Ray::new(origin.into(), (target - origin).into()), 2.0);
                    assert!((hit.unwrap().1.distance - 1.0).abs() < 1e-3);
                }
            }
        }
    }
}

#[test]
fn a_ray_along_the_side_of_a_box_hits_it_and_slack_reaches_no_further_than_it_says() {
    let cube = mesh_of(&CUBE);
    let down = |x: f32, slack: f32| {
        let ray = Ray::new([x, 2.0, 0.5], [0.0, -1.0, -0.0]).with_slack(slack);
        cube.cast(&ray, f32::INFINITY).map(|(_, hit)| hit.distance)
    };
    assert_eq!([down(0.5, 0.0), down(-0.5, 0.0), down(0.5001, 0.0)], [Some(1.5), Some(1.5), None]);
    assert_eq!([down(0.5009, 0.001), down(0.5011, 0.001)], [Some(1.5), None]);
}

#[test]
fn a_stored_tree_that_could_loop_or_overrun_is_refused() {
    let boxes: Vec<Aabb> = (0..40).map(|at| Aabb::around([[at as f32; 3]])).collect();
    let (bvh, _) = Bvh::build(&boxes);
    let root = bvh.nodes()[0].children;
    for link in [0, root[1], 1000, BvhNode::LEAF | 40 << 3 | 1] {
        let mut nodes = bvh.nodes().to_vec();
        nodes[0].children[0] = link;
        assert!(Bvh::from_bytes(bytemuck::cast_slice(&nodes).to_vec().into(), 40).is_err());
    }
    for origin in [f32::NAN, f32::INFINITY, 0.0] {
        let ray = Ray::new([origin; 3], [0.0; 3]);
        assert!(mesh_of(&BALL).cast(&ray, f32::INFINITY).is_none());
        assert_eq!(Bvh::default().cast(&ray, 1.0, |_, _| unreachable!()), 1.0);
    }
}

#[test]
fn surfaces_are_closed_face_outwards_and_hold_their_volume() {
    let round = Geometry::Capsule { radius: 1.0, half_height: 0.0 };
    let ball = PI * 4.0 / 3.0;
    for (geometry, exact) in [(CUBE, 1.0), (BALL, ball), (round, ball), (PILL, ball + 4.0 * PI)] {
        let (points, triangles) = geometry.surface();
        assert_eq!(geometry.surface_len(), (points.len(), triangles.len()));
        let edges = triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]);
        let edges: HashSet<_> = edges.collect();
        assert_eq!(edges.len(), triangles.len() * 3);
        assert!(edges.iter().all(|&(from, to)| edges.contains(&(to, from))));
        assert!((0.97..1.0001).contains(&(volume(&geometry) / exact)), "{geometry:?}");
    }
}

#[test]
fn scales_shears_and_mirrors_go_into_the_form() {
    let turn =
        Mat4::from_rotation_translation(Quat::from_rotation_y(0.7), Vec3::new(1.0, 2.0, 3.0));
    let scaled = |x, y, z| turn * Mat4::from_scale(Vec3::new(x, y, z));
    let sheared = Mat4::from_scale(Vec3::new(3.0, 1.0, -1.0)) * turn;
    let mesh = Geometry::Mesh(mesh_of(&PILL));
    for (geometry, matrix, name) in [
        (&CUBE, scaled(1.0, -2.0, 3.0), "box"),
        (&CUBE, sheared, "hull"),
        (&BALL, scaled(-2.0, 2.0, 2.0), "sphere"),
        (&BALL, scaled(2.0, 1.0, 2.0), "hull"),
        (&PILL, scaled(2.0, -2.0, 2.0), "capsule"),
        (&PILL, scaled(1.0, 2.0, 1.0), "hull"),
        (&mesh, sheared, "mesh"),
    ] {
        let placed = geometry.placed(&matrix.to_cols_array_2d()).unwrap();
        assert_eq!(placed.geometry.name(), name);
        let expected = volume(geometry) * matrix.determinant().abs();
        assert!((volume(&placed.geometry) / expected - 1.0).abs() < 1e-4);
        let rotation = Quat::from_array(placed.rotation);
        let rigid = Mat4::from_rotation_translation(rotation, placed.position.into());
        let points = placed.geometry.surface().0;
        for &point in geometry.surface().0.iter() {
            let wanted = matrix.transform_point3(point.into());
            assert!(
                points.iter().any(|&at| rigid.transform_point3(at.into()).distance(wanted) < 1e-4)
            );
        }
    }
    assert!(CUBE.placed(&scaled(4.0, 0.0, 4.0).to_cols_array_2d()).is_some());
    assert!(CUBE.placed(&scaled(4.0, 0.0, 0.0).to_cols_array_2d()).is_none());
}

/// Nodes 0 to 999 have a ball as a mesh, node 1000 has a trigger, and node 1001 is passable.
fn row() -> Colliders {
    let on = |node: u32, geometry: Geometry| {
        let mut shape = Shape::new(geometry);
        (shape.node, shape.node_name) = (Some(node), format!("n{node}"));
        (shape.in_node[3][1], shape.in_model[3]) = (1.0, [node as f32, 1.0, 0.0, 1.0]);
        shape.is_trigger = node == 1000;
        shape
    };
    let ball = mesh_of(&BALL);
    let balls = (0..1000).rev().map(|node| on(node, Geometry::Mesh(ball.clone())));
    Colliders::new(balls.chain([on(1000, CUBE)]).collect(), vec![1001])
}

#[test]
fn a_blob_reads_back_the_same_and_holds_a_repeated_geometry_once() {
    let blob = row().to_blob().unwrap();
    assert!(blob.len() < 250_000, "{}", blob.len());
    let read = Colliders::from_blob(&Blob::parse(blob).unwrap()).unwrap();
    assert!(read == row());
    assert!(Arc::ptr_eq(&read.shapes()[0].geometry, &read.shapes()[999].geometry));
    assert_eq!(read.surface_len().1, 1000 * BALL.surface_len().1);
}

#[test]
fn a_derived_model_has_the_shapes_of_its_nodes_in_its_own_space() {
    let (row, mut model) = (row(), Model::default());
    model.nodes.push(Node::new("frame", None, Trs::IDENTITY));
    model.nodes.push(Node::new("door", Some(0), Trs { scale: [2.0; 3], ..Trs::IDENTITY }));
    model.nodes[1].mesh = Some(NodeMesh::default());
    let derived = row.derive(&model, &[None, Some(7)]).unwrap();
    let [shape] = derived.shapes() else { panic!("{derived:?}") };
    assert_eq!((shape.node, shape.node_name.as_str()), (Some(1), "door"));
    assert_eq!(derived.bounds(), Aabb { min: [-2.0, 0.0, -2.0], max: [2.0, 4.0, 2.0] });
    assert!(row.derive(&model, &[2000, 1001].map(Some)).unwrap().shapes().is_empty());
    assert!(row.derive(&model, &[1001, 2000].map(Some)).is_none());
    let keys = row.shape_keys(2001);
    let hashes = [3, 4, 1000, 1001, 2000].map(|node| keys[node]);
    assert!(hashes[0] == hashes[1] && HashSet::from(hashes).len() == 4);
}

#[test]
fn a_scale_of_zero_leaves_only_the_triangles_that_still_have_an_area() {
    for (scale, count) in [([0.0; 3], 0), ([1.0, 0.0, 1.0], 4), ([1.0; 3], 12)] {
        let mut shape = Shape::new(CUBE);
        shape.in_model = Mat4::from_scale(scale.into()).to_cols_array_2d();
        let (_, triangles) = Colliders::new(vec![shape], Vec::new()).surface().unwrap();
        assert_eq!(triangles.len(), count);
    }
}
