//! Spawned objects, drawn.

use lodestone_formats::{
    BlobWriter,
    model::{Light, LightShape},
};
use lodestone_runtime::{
    Model,
    render::Renderer,
    scene::{ModelNode, ObjectId, Objects, Transform},
};

use crate::{
    rig::{Rig, facing},
    sheets::{Sheet, matte},
};

// An ECS wants its resources to be both.
const _: () = {
    const fn is_shared<T: Send + Sync>() {}
    is_shared::<Renderer>();
};

#[test]
fn switching_off_a_node_hides_its_skinned_mesh_or_its_light() {
    let mut rig = Rig::new();
    let sheet = rig.sheet(Sheet { joint: Some(Default::default()), ..matte().into() });
    let mut model = sheet.get().unwrap().descriptor().clone();
    let mut lamp = model.nodes[1].clone();
    lamp.transform.translation = [0.0, 0.0, 1.0];
    lamp.light = Some(Light::new(LightShape::Point, [1.0; 3], 3.0));
    model.nodes.push(lamp);
    model.scenes[0].roots.push(2);
    let needs = [model.meshes[0].asset, model.materials[0].asset];
    let model = rig.add::<Model>(BlobWriter::new().finish(&model).unwrap(), &needs);

    let [whole, no_mesh, no_lamp] = [None, Some(0), Some(2)].map(|off| {
        let mut objects = Objects::new();
        objects.spawn_model(&model, Transform::IDENTITY).unwrap();
        let mut nodes = objects.query_mut::<(ObjectId, &ModelNode)>().into_iter();
        if let Some((id, _)) = nodes.find(|(_, node)| Some(node.index) == off) {
            objects.set_active(id, false);
        }
        let mut list = facing();
        objects.draw(&mut list);
        (rig.draw(&list).centre()[0] > 0, rig.stats.triangles)
    });
    assert_eq!([whole, no_mesh, no_lamp], [(true, 2), (false, 0), (false, 2)]);
}
