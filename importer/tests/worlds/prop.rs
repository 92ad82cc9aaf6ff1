use glam::{Mat4, Vec3};

use crate::{
    cooked::{Cooked, project},
    vox_file::tripod,
};

/// Each triangle of an exported scene, counter-clockwise from outside.
fn triangles(node: gltf::Node<'_>, parent: Mat4, blob: &[u8], all: &mut Vec<[Vec3; 3]>) {
    let matrix = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
    for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
        let reader = primitive.reader(|_| Some(blob));
        let points = reader.read_positions().unwrap();
        let points: Vec<_> = points.map(|p| matrix.transform_point3(p.into())).collect();
        let indices: Vec<_> = reader.read_indices().unwrap().into_u32().collect();
        all.extend(indices.as_chunks().0.iter().map(|corners| {
            let [a, b, c] = corners.map(|index| points[index as usize]);
            if matrix.determinant() > 0.0 { [a, b, c] } else { [a, c, b] }
        }));
    }
    node.children().for_each(|child| triangles(child, matrix, blob, all));
}

#[test]
fn by_rule_a_vox_is_a_model_of_named_parts_around_the_voxels_of_its_world() {
    let file = tripod()
        .transform(0, 1, -1, &[("_name", "body")], &[("_r", "17")])
        .group(1, &[2, 3])
        .transform(2, 4, 0, &[("_name", "left")], &[("_t", "5 1 2")])
        .transform(3, 4, 0, &[("_name", "right")], &[("_r", "68")])
        .shape(4, &[(0, "0")])
        .described("MATL", 2, &[("_type", "_emit"), ("_emit", "0.5")]);
    let (project, bytes) = (project(), file.bytes());
    project.configure(
        "[platforms.desktop]\n[[rules]]\nmatch = \"prop.vox\"\nimporter = \"vox-model\"",
    );
    project.write("prop.vox", &bytes);
    let world = Cooked::of(&project, "world.vox", bytes);
    assert_eq!(project.inspect("prop.vox")["kind"], "model");

    let glb = gltf::Gltf::from_slice(&project.export("prop.vox", "glb", &[])).unwrap();
    let names: Vec<_> = glb.nodes().filter_map(|node| node.name()).collect();
    assert_eq!(names, ["body", "left", "right"]);
    let glowing = glb.materials().filter(|m| m.emissive_factor() != [0.0; 3]);
    assert_eq!((glb.materials().len(), glowing.count()), (2, 1));

    let mut all = Vec::new();
    for root in glb.scenes().next().unwrap().nodes() {
        triangles(root, Mat4::IDENTITY, glb.blob.as_ref().unwrap(), &mut all);
    }
    // Each tripod has 18 faces, and no two of its voxels share a colour.
    assert_eq!(all.len(), 2 * 18 * 2);
    let lowest = all.iter().flatten().fold(Vec3::MAX, |a, &b| a.min(b));
    let voxels = world.voxels();
    let is_solid = |point: Vec3| voxels.contains_key(&point.floor().as_ivec3().to_array());
    for [a, b, c] in all {
        let (centre, normal) = ((a + b + c) / 3.0 - lowest, (b - a).cross(c - a));
        assert!(is_solid(centre - normal / 2.0) && !is_solid(centre + normal / 2.0));
    }
}
