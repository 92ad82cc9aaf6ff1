//! What a game makes and alters is what is drawn.

use lodestone_runtime::{
    editing::{EditableMesh, EditableTexture},
    glam::{Mat4, Vec2, Vec3},
};

use crate::{
    rig::{Rig, at, facing},
    sheets::{reference, unlit},
};

#[test]
fn a_painted_texture_and_a_moved_vertex_show_in_the_next_settled_frame() {
    let mut rig = Rig::new();
    let (assets, red, blue) = (rig.assets.clone(), [200, 30, 0], [0, 90, 250]);
    let opaque = |[r, g, b]: [u8; 3]| [r, g, b, 255];
    let texture = assets.alter("paint", &EditableTexture::new([2, 2], opaque(red))).unwrap();
    let mut material = unlit([1.0; 4]);
    material.textures[0] = reference(&texture);

    // A square from −1 to 1 as two submeshes, with the texture's top at the top.
    let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(Vec2::from);
    let mut square = EditableMesh::new(corners.map(|at| at.extend(0.0)).into(), vec![[0, 1, 2]]);
    square.submeshes.push(vec![[0, 2, 3]]);
    square.uvs[0] = corners.map(|at| (at * Vec2::new(1.0, -1.0) + 1.0) / 2.0).into();
    let mesh = assets.alter("square", &square).unwrap();
    let model = mesh.with_material(&assets.make_material("flat", &material).unwrap());
    let mut list = facing();
    list.model(&model, Mat4::IDENTITY);
    let places = [(-0.5, 0.6), (0.6, -0.5), (1.5, -0.8)];
    let picture = rig.draw(&list);
    assert_eq!(places.map(|(x, y)| at(&picture, x, y)), [red, red, [0; 3]]);

    let mut painted: EditableTexture = assets.edit("paint").unwrap();
    painted.set([0, 0], opaque(blue));
    assets.alter("paint", &painted).unwrap();
    square.positions[1] += Vec3::X;
    assets.alter("square", &square).unwrap();
    let picture = rig.draw(&list);
    assert_eq!(places.map(|(x, y)| at(&picture, x, y)), [blue, red, red]);
}
