//! That a mesh finds its lightmap however it reaches the renderer, and only where it was baked.

use lodestone_formats::{
    Trs,
    bake::LightGroup,
    scene::{self, Object},
};
use lodestone_runtime::{
    Scene,
    glam::{Quat, Vec3},
    scene::{Objects, Transform},
};
use lodestone_tests::assert_near;

use super::{SIDE, Spawned, Workbench, lamps, white_under};
use crate::{
    rig::{Rig, at, facing},
    sheets::matte,
};

fn small_at(x: f32, y: f32) -> Trs {
    Trs { translation: [x, y, 0.0], scale: [0.2; 3], ..Trs::IDENTITY }
}

/// Where the tiles of [`tiled`] are, with the light of each.
fn tiles() -> impl Iterator<Item = (f32, f32, Vec3)> {
    (0..25).map(|at| ((at % 5) as f32, (at / 5) as f32)).map(|(column, row)| {
        (column * 0.7 - 1.4, row * 0.7 - 1.4, Vec3::new(column * 0.5, row * 0.5, 0.0))
    })
}

/// Enough tiles for objects to put them into a batch. Each has a page of its own, and the cubes are blue.
fn tiled() -> Workbench {
    let mut bench = Workbench::new();
    let model = bench.model(matte());
    for (x, y, light) in tiles() {
        let page = bench.even_page(light);
        bench.place(&model, small_at(x, y), page);
    }
    bench.cubes(&[], |_| Vec3::Z);
    bench
}

#[test]
fn meshes_of_all_pages_share_one_draw_as_objects_and_as_plain_placements() {
    let mut scene = tiled().spawn();
    scene.rig.settings.depth_prepass = false;
    let spawned = scene.draw();
    tiles().for_each(|(x, y, light)| assert_near(at(&spawned, x, y), white_under(light), 1));
    assert_eq!(scene.rig.stats.draws, 1);

    let loaded = scene.scene.get().unwrap();
    let (placements, mut list) = (loaded.placements(), facing());
    for placed in &placements {
        list.model(placed.model.as_ref().unwrap(), placed.transform);
    }
    assert_eq!(scene.rig.draw(list.look(&loaded.look())), spawned);
    assert_eq!(scene.rig.stats.draws, 1);
}

#[test]
fn an_object_that_is_moved_takes_the_cubes_until_it_is_put_back() {
    let mut scene = tiled().spawn();
    let before = scene.draw();
    let middle = scene.objects.find("sheet 12").unwrap();
    scene.objects.transform_mut(middle).unwrap().translation.x = 0.05;
    let moved = scene.draw();
    assert_near(moved.centre(), white_under(Vec3::Z), 1);
    assert_eq!(at(&moved, 0.7, 0.0), at(&before, 0.7, 0.0));
    scene.objects.transform_mut(middle).unwrap().translation.x = 0.0;
    assert_eq!(scene.draw(), before);
}

#[test]
fn a_scene_keeps_its_light_when_it_is_moved_turned_and_scaled() {
    let mut scene = tiled().spawn();
    scene.draw();
    let mut transform = Transform::at([0.5, 0.0, 0.0]).with_scale([0.75; 3]);
    transform.rotation = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    scene.objects.set_transform(scene.root, transform);
    let picture = scene.draw();
    for (x, y, light) in tiles() {
        assert_near(at(&picture, 0.5 - y * 0.75, x * 0.75), white_under(light), 1);
    }
}

#[test]
fn a_scene_that_is_nested_twice_has_its_light_and_its_own_gains_in_both_places() {
    let mut bench = Workbench::new();
    let (model, page) = (bench.model(matte()), bench.even_page(Vec3::ONE));
    bench.place(&model, small_at(0.0, 0.0), page);
    let (inner, mut rig) = (bench.publish("inner"), bench.rig);
    let nest = |(name, x)| {
        let mut object = Object::new(name, Trs { translation: [x, 0.0, 0.0], ..Trs::IDENTITY });
        object.scene = Some(inner.id());
        object
    };
    let outer = scene::Scene::new(None, [("left", -1.0), ("right", 1.0)].map(nest).into());
    let outer = rig.add::<Scene>(outer.to_blob().unwrap(), &[inner.id()]);

    let mut objects = Objects::new();
    objects.spawn_scene(&outer).unwrap();
    objects.set_gain(objects.find("right").unwrap(), LightGroup::SKY, 0.5);
    let mut list = facing();
    objects.draw(&mut list);
    let picture = rig.draw(&list);
    assert_near(at(&picture, -1.0, 0.0), white_under(Vec3::ONE), 1);
    assert_near(at(&picture, 1.0, 0.0), white_under([0.5; 3]), 1);

    let (loaded, mut list) = (outer.get().unwrap(), facing());
    for placed in loaded.placements().iter().filter(|placed| placed.model.is_some()) {
        list.model(&model, placed.transform);
    }
    let picture = rig.draw(list.look(&loaded.look()));
    assert_near(at(&picture, 1.0, 0.0), white_under(Vec3::ONE), 1);
}

#[test]
fn a_hot_reload_shows_the_new_light_and_keeps_gains_by_name() {
    let mut bench = tiled();
    let (scene, mut objects) = (bench.publish("live"), Objects::new());
    let root = objects.spawn_scene(&scene).unwrap();
    objects.set_gain(root, lamps(), 0.5);
    let mut middle = |bench: &mut Workbench| {
        let mut list = facing();
        objects.update(0.0);
        objects.draw(&mut list);
        bench.rig.draw(&list).centre()
    };
    assert_near(middle(&mut bench), white_under([1.0, 1.0, 0.0]), 1);

    let renumbered = LightGroup::of_emitter(3);
    bench.scene.bake.as_mut().unwrap().lights[0].group = renumbered;
    bench.bake.lightmaps[12].page = bench.page([SIDE; 2], &[(renumbered, &|_, _| Vec3::X * 3.0)]);
    bench.publish("live");
    assert_near(middle(&mut bench), white_under(Vec3::X * 1.5), 1);
}

#[test]
fn summed_pages_count_in_the_memory_budget_until_their_scene_is_gone() {
    let bench = tiled();
    let expected = bench.bake.working_bytes();
    let Spawned { mut rig, mut objects, .. } = bench.spawn();
    let beside_assets = |rig: &Rig| rig.assets.stats().memory - rig.assets.stats().gpu_bytes;
    let (mut renderer, mut list) = (rig.renderer(), facing());
    objects.draw(&mut list);
    rig.draw_on(&mut renderer, &list);
    assert_eq!(beside_assets(&rig), expected);
    for _ in 0..32 {
        rig.draw_on(&mut renderer, &facing());
    }
    assert_eq!((beside_assets(&rig), rig.stats.baked_memory), (0, 0));
}

#[test]
fn a_bake_that_the_device_has_no_room_for_falls_back_to_its_cubes() {
    let mut bench = Workbench::on(Rig::cramped());
    let page = bench.page([512, 256], &[(LightGroup::SKY, &|_, _| Vec3::X)]);
    bench.wall(matte(), page);
    bench.cubes(&[], |_| Vec3::Z);
    assert_near(bench.spawn().draw().centre(), white_under(Vec3::Z), 1);
}
