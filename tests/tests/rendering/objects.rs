//! Spawned objects, drawn.

use lodestone_formats::{
    BlobWriter,
    model::{Light, LightShape},
};
use lodestone_runtime::{
    Model,
    glam::{Vec3, Vec4},
    render::Renderer,
    scene::{ModelInstance, ModelNode, ObjectId, Objects, Transform},
};

use crate::{
    rig::{Rig, at, facing, levels},
    sheets::{Sheet, matte, unlit},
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

#[test]
fn objects_that_stand_still_are_retained_and_still_follow_any_change_at_once() {
    let mut rig = Rig::new();
    let sheet = rig.sheet(unlit([1.0; 4]));
    let mut objects = Objects::new();
    let group = objects.spawn("group", Transform::IDENTITY, ());
    let tile = |number: usize| {
        let place = [(number % 20) as f32 * 0.2 - 1.9, (number / 20) as f32 * 0.2 - 1.9, 0.0];
        objects.spawn_model(&sheet, Transform::at(place).with_scale([0.09; 3])).unwrap()
    };
    let tiles: Vec<_> = (0..400).map(tile).collect();
    tiles[..30].iter().for_each(|&tile| objects.set_parent(tile, Some(group)).unwrap());
    let node = objects.children(tiles[130]).next().unwrap();
    let changes: [&dyn Fn(&mut Objects); 9] = [
        &|_| {},
        &|objects| objects.transform_mut(tiles[50]).unwrap().translation.y += 0.1,
        &|objects| objects.set_active(tiles[300], false),
        &|objects| objects.set_active(tiles[300], true),
        &|objects| objects.set_tint(tiles[70], Vec4::X),
        &|objects| objects.transform_mut(group).unwrap().translation.x += 0.1,
        &|objects| objects.destroy(tiles[90]),
        &|objects| drop(objects.remove::<ModelInstance>(tiles[110])),
        &|objects| objects.set_active(node, false),
    ];
    let mut last = None;
    for change in changes {
        change(&mut objects);
        objects.update(0.0);
        let models = objects
            .query::<(ObjectId, &ModelInstance)>()
            .iter()
            .map(|(id, shown)| (id, shown.clone()))
            .collect::<Vec<_>>();
        let mut one_by_one = facing();
        for (id, shown) in models.iter().filter(|(id, _)| objects.is_active(*id)) {
            let draw = one_by_one.model(shown.model(), objects.world_transform(*id).unwrap());
            draw.tint(shown.tint());
            if let Some(pose) = shown.pose() {
                draw.pose(pose);
            }
        }
        let expected = rig.draw(&one_by_one);
        let mut list = facing();
        objects.draw(&mut list);
        assert_eq!(rig.draw(&list), expected);
        assert_ne!(last.replace(expected), last);
    }

    // A list keeps what it was given, while the objects are read and even changed.
    let mut list = facing();
    objects.draw(&mut list);
    assert!(objects.is_active(tiles[200]));
    objects.set_active(tiles[200], false);
    objects.set_active(node, true);
    objects.update(0.0);
    assert_eq!(Some(rig.draw(&list)), last);
    drop(list);

    // No batch keeps the model loaded once its objects have gone.
    let name = sheet.name().to_owned();
    tiles.iter().for_each(|&tile| objects.destroy(tile));
    objects.update(0.0);
    let snapshot = rig.assets.snapshot();
    assert_eq!(snapshot.assets().iter().find(|asset| asset.name == name).unwrap().handles, 1);
}

#[test]
fn an_object_takes_a_material_a_tint_and_no_shadows_at_once() {
    let mut rig = Rig::new();
    let (sheet, green) = (rig.sheet(matte()), rig.sheet(unlit([0.0, 1.0, 0.0, 1.0])));
    let green = green.get().unwrap().parts().next().unwrap().materials[0].clone();
    let mut objects = Objects::new();
    let [_, card] =
        [Transform::IDENTITY.with_scale([2.0; 3]), Transform::at(Vec3::Z).with_scale([0.4; 3])]
            .map(|place| objects.spawn_model(&sheet, place).unwrap());
    // The sun throws the card's shadow one metre along the wall.
    let mut card_and_shadow = |objects: &mut Objects| {
        let mut list = facing();
        objects.draw(list.sun(Vec3::new(1.0, 0.0, -1.0), Vec3::splat(2.0)));
        let picture = rig.draw(&list);
        (picture.centre(), at(&picture, 1.0, 0.0) == [0; 3])
    };
    let (own, has_shadow) = card_and_shadow(&mut objects);
    assert!(own[0] > 100 && has_shadow);
    objects.set_material(card, &green);
    objects.set_tint(card, Vec4::new(1.0, 0.25, 1.0, 1.0));
    assert_eq!(card_and_shadow(&mut objects), (levels([0.0, 0.25, 0.0]), true));
    objects.set_shadows(card, false);
    assert_eq!(card_and_shadow(&mut objects), (levels([0.0, 0.25, 0.0]), false));
    objects.set_material(card, None);
    objects.set_tint(card, Vec4::ONE);
    assert_eq!(card_and_shadow(&mut objects), (own, false));
}
