//! What a scene's keys say of an object is drawn alike however the object gets there.

use lodestone_runtime::{
    Model, Scene,
    glam::{Vec3, Vec4},
    mesh_world::MeshWorld,
    render::DrawList,
    scene::{Objects, Transform},
};
use lodestone_tests::{DESKTOP, Picture, studio};

use crate::rig::{Rig, at, facing};

/// A wall that fills the frame, and a card of 0.5 m.
const KIT: &str = "o Wall\nv -3 -3 0\nv 3 -3 0\nv 3 3 0\nv -3 3 0\nf 1 2 3 4
o Card\nv -.25 -.25 0\nv .25 -.25 0\nv .25 .25 0\nv -.25 .25 0\nf 5 6 7 8\n";

const RISE: &str = "model = 'kit.obj'\n[nodes.Card]\nkeys = [{ time = 0, position = [0, 1, 0] }]";

/// Each card's place on the wall, half a metre in front of it, and its keys.
const CARDS: [([f32; 2], &str); 4] = [
    ([-1.5, 1.0], "material = 'green.material.toml'"),
    ([0.5, 1.0], "tint = [1, 0, 0]"),
    ([-1.5, -1.0], "shadows = false"),
    ([0.5, -1.0], "clip = 'rise.clip.toml'"),
];

fn scene() -> String {
    let card = |([x, y], keys): ([f32; 2], &str)| {
        format!(
            "[[objects]]\nmodel = 'kit.obj'\nnode = 'Card'\nposition = [{x}, {y}, 0.5]\n{keys}\n"
        )
    };
    let top = "sun = { direction = [1, 0, -1], color = [2, 2, 2] }\n[[objects]]\nmodel = 'kit.obj'\nnode = 'Wall'\n";
    format!("{top}{}", CARDS.map(card).concat())
}

#[track_caller]
fn assert_keys_show(picture: &Picture) {
    // What is half a metre nearer to the camera is seen this much further out.
    let card = |x: f32, y: f32| at(picture, x * 1.17, y * 1.17);
    let ([red, green, _], tinted) = (card(-1.5, 1.0), card(0.5, 1.0));
    assert!(red < 60 && green > 100 && tinted[0] > 100 && tinted[1] < 60);
    // The clip has lifted the last card by a metre, with its shadow.
    let shadows = [[-1.0, 1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [1.0, 0.0]];
    assert_eq!(shadows.map(|[x, y]| at(picture, x, y)[0] < 20), [true, true, false, false, true]);
}

#[test]
fn keys_look_the_same_spawned_streamed_set_in_code_and_in_the_viewer() {
    let studio = studio!(DESKTOP);
    studio.write("kit.obj", KIT);
    studio.write("rise.clip.toml", RISE);
    studio.write("green.material.toml", "color = [0, 1, 0, 1]");
    studio.write("whole.scene.toml", scene());
    studio.write("streamed.scene.toml", format!("stream = {{ cell = 64 }}\n{}", scene()));
    studio.cook();
    let mut rig = Rig::open(&studio.built("desktop"));
    let assets = rig.assets.clone();
    let mut draw = |objects: &mut Objects, mut list: DrawList<'_>| {
        objects.update(0.0);
        objects.draw(&mut list);
        rig.draw(&list)
    };

    let (whole, mut objects) = (assets.load::<Scene>("whole.scene.toml"), Objects::new());
    whole.wait().unwrap();
    objects.spawn_scene(&whole).unwrap();
    let spawned = draw(&mut objects, facing());
    assert_keys_show(&spawned);

    let (mut world, mut objects) =
        (MeshWorld::new(&assets, assets.load("streamed.scene.toml")), Objects::new());
    world.settle(&[Vec3::ZERO], &mut objects);
    let mut list = facing();
    list.statics(world.statics());
    assert_eq!(draw(&mut objects, list), spawned);
    // The scene's own tint is no change of the game's.
    assert!(world.changes(&mut objects).is_empty());

    let (kit, mut objects) = (assets.load::<Model>("kit.obj"), Objects::new());
    let (green, rise) = (assets.load("green.material.toml"), assets.load("rise.clip.toml"));
    assets.settle();
    objects.spawn_model(&kit.node("Wall"), Transform::IDENTITY).unwrap();
    let cards = CARDS.map(|([x, y], _)| {
        objects.spawn_model(&kit.node("Card"), Transform::at([x, y, 0.5])).unwrap()
    });
    objects.set_material(cards[0], &green);
    objects.set_tint(cards[1], Vec4::new(1.0, 0.0, 0.0, 1.0));
    objects.set_shadows(cards[2], false);
    objects.animator_mut(cards[3]).unwrap().add_clip("rise", &rise).unwrap();
    objects.play(cards[3], "rise", 0.0).unwrap();
    let mut list = facing();
    list.look(&whole.get().unwrap().look());
    assert_eq!(draw(&mut objects, list), spawned);

    let view = ["--camera", "0,0,3.4641,0,0", "--size", "64x64"];
    for scene in ["whole.scene.toml", "streamed.scene.toml"] {
        assert_keys_show(&studio.screenshot(scene, &view));
    }
    let level = studio.screenshot("kit.obj", &[&view[..], &["--as-scene"]].concat());
    assert!(level.share(|pixel| pixel[0] > 50) > 0.99);
}
