//! Clips and collision meshes as assets.

use lodestone_formats::{
    BlobWriter, Descriptor, MemoryBuild,
    animation::{Clip, Property},
    collision::Collision,
};
use lodestone_runtime::{Assets, CollisionMesh, animation::AnimationClip, source::MemorySource};

use crate::ClipMaker;

const POINTS: [[f32; 3]; 3] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];

fn holding<D: Descriptor>(blob: Vec<u8>) -> Assets {
    let (assets, source) = (Assets::builder().build(), MemorySource::new());
    source.publish(MemoryBuild::new().add("part", D::KIND, blob, &[])).unwrap();
    assets.mount(source).unwrap();
    assets
}

fn collision(triangle: [u32; 3]) -> Assets {
    let mut writer = BlobWriter::new();
    let mut collision = Collision::default();
    collision.vertices = writer.push(&POINTS);
    collision.triangles = writer.push(&triangle);
    holding::<Collision>(writer.finish(&collision).unwrap())
}

#[test]
fn a_collision_mesh_is_plain_slices() {
    let mesh = collision([0, 1, 2]).load::<CollisionMesh>("part").wait().unwrap();
    assert_eq!((mesh.vertices(), mesh.triangles()), (&POINTS[..], &[[0, 1, 2]][..]));
}

#[test]
fn a_collision_index_out_of_range_never_reaches_a_physics_engine() {
    let error = collision([0, 1, 3]).load::<CollisionMesh>("part").wait().unwrap_err();
    assert!(error.to_string().contains("collision mesh is invalid"), "{error}");
}

#[test]
fn a_clip_loads_unless_its_keys_are_damaged() {
    let load =
        |maker: ClipMaker| holding::<Clip>(maker.blob()).load::<AnimationClip>("part").wait();
    assert_eq!(load(ClipMaker::new(true).turn("Arm", 9.0)).unwrap().name(), "part");
    assert!(load(ClipMaker::new(true).track("Arm", Property::Rotation, &[[0.0; 3]])).is_err());
    assert!(load(ClipMaker::new(true).track("Arm", Property::Scale, &[[f32::NAN; 3]])).is_err());
}
