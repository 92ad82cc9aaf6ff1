//! A game's changes survive unloading, a hot reload, a save and a patch.

use lodestone_runtime::{
    glam::{Vec3, Vec4, vec3, vec4},
    mesh_world::{Changes, Transform},
    source::{Folder, Patched},
};
use lodestone_testkit::copy_tree;

use crate::town::{Clock, EAST, Game, Health, SCENE, WEST, WEST_END, cook, id, scene};

const RED: Vec4 = vec4(1.0, 0.0, 0.0, 1.0);
const STATUE: Vec3 = vec3(491.0, 2.0, 20.0);
const CART: Vec3 = vec3(507.0, 2.0, 22.0);

/// Makes every kind of change, to props by id and to objects as any game would.
fn change_things(game: &mut Game) {
    game.settle(&[WEST]);
    let [gone, off, red] = [[4.0, 2.0, 4.0], [20.0, 2.0, 4.0], [4.0, 2.0, 28.0]]
        .map(|place| game.world.near(place.into(), 0.1)[0].id);
    game.world.destroy(gone);
    game.world.set_active(off, false);
    game.world.set_tint(red, RED).unwrap();
    game.world.set_transform(id("statue"), Transform::at(STATUE)).unwrap();

    let [gone, off, red, cart, lamp] =
        ["crate0", "crate1", "crate2", "cart", "lamp"].map(|name| game.object(name));
    game.objects.destroy(gone);
    game.objects.set_active(off, false);
    game.objects.remove::<Health>(off);
    game.objects.set_tint(red, RED);
    game.objects.query_mut::<&mut Health>().into_iter().for_each(|health| health.left -= 1);
    game.objects.transform_mut(cart).unwrap().translation = CART;
    game.objects.behavior_mut::<Clock>(cart).unwrap().ticks = 1_000_000;
    game.objects.transform_mut(lamp).unwrap().translation.y = 7.0;
    game.objects.insert(lamp, Health { left: 3 });
}

#[track_caller]
fn assert_things_are_changed(game: &mut Game) {
    game.play(EAST, |_| {});
    assert_eq!(
        [STATUE, STATUE + vec3(0.0, 3.0, 1.0), CART].map(|place| game.cubes_at(place)),
        [1; 3]
    );
    let (cart, lamp) = (game.object("cart"), game.object("lamp"));
    assert!(game.objects.behavior::<Clock>(cart).unwrap().ticks >= 1_000_000);
    assert_eq!(game.objects.world_position(lamp), Some(CART + Vec3::Y * 7.0));
    assert_eq!([cart, lamp].map(|id| game.objects.get::<Health>(id).unwrap().left), [9, 3]);

    game.play(WEST, |_| {});
    let mut cubes = game.cubes();
    cubes.retain(|(position, _)| position.x < 48.0);
    cubes.sort_by_key(|(position, _)| (position.x as i32, position.z as i32));
    let expected = [
        (4.0, 28.0, RED),
        (20.0, 28.0, Vec4::ONE),
        (36.0, 4.0, Vec4::ONE),
        (36.0, 28.0, Vec4::ONE),
        (44.0, 12.0, RED),
    ];
    assert_eq!(cubes, expected.map(|(x, z, tint)| (vec3(x, 2.0, z), tint)));
    assert!(game.objects.find("crate0").is_none() && game.objects.find("cart").is_none());
    let health = ["crate1", "crate2"]
        .map(|name| game.objects.get::<Health>(game.object(name)).map(|health| health.left));
    assert_eq!(health, [None, Some(4)]);
    assert_eq!(game.world.errors().count(), 0);
}

/// The author has moved the statue and the cart to cells in the middle of the street, added an object
/// before them, and made the street longer.
fn revised() -> String {
    let added = "[[objects]]\nmodel = 'cube.obj'\nposition = [2000, 2, 4]\n";
    scene(&format!(
        "{added}{}",
        WEST_END.replace("[11, 2, 20]", "[251, 2, 20]").replace("[27, 2, 27]", "[267, 2, 27]")
    ))
}

#[test]
fn changes_survive_unloading() {
    let mut game = Game::cook(WEST_END);
    change_things(&mut game);
    game.settle(&[Vec3::X * 5000.0]);
    assert_eq!((game.world.stats().cells_wanted, game.objects.stats().live), (0, 0));
    assert_things_are_changed(&mut game);
}

#[test]
fn changes_survive_a_hot_reload() {
    let studio = cook(WEST_END);
    let mut game = Game::open(&studio);
    change_things(&mut game);
    game.settle(&[EAST]);
    studio.write(SCENE, revised());
    studio.cook();
    assert!(game.assets.refresh().unwrap());
    game.play(EAST, |_| {});
    assert_things_are_changed(&mut game);
    game.settle(&[vec3(260.0, 2.0, 16.0)]);
    assert_eq!(game.cubes_at([251.0, 2.0, 20.0]) + game.cubes_at([267.0, 2.0, 27.0]), 0);
}

#[test]
fn changes_survive_a_save() {
    let studio = cook(WEST_END);
    let mut game = Game::open(&studio);
    change_things(&mut game);
    let saved = game.world.changes(&mut game.objects).to_bytes();
    // Into a new game, and into one that has gone on since.
    game.world.destroy(id("crate2"));
    game.world.restore(id("statue"));
    game.settle(&[WEST]);
    for mut game in [Game::open(&studio), game] {
        game.world.set_changes(Changes::from_bytes(&saved).unwrap());
        assert_things_are_changed(&mut game);
        assert!(!game.world.close(&mut game.objects).is_empty());
        game.objects.update(0.0);
        assert_eq!(game.objects.stats().live, 0);
    }
}

#[test]
fn changes_survive_a_patch() {
    let studio = cook(&format!(
        "{WEST_END}[[objects]]\nname = 'cut'\nmodel = 'cube.obj'\nposition = [99, 2, 22]"
    ));
    let mut game = Game::open(&studio);
    change_things(&mut game);
    game.world.set_transform(id("cut"), Transform::at(WEST)).unwrap();
    let saved = game.world.changes(&mut game.objects).to_bytes();
    copy_tree(&studio.built("desktop"), &studio.path("released"));
    studio.write(SCENE, revised().replace("cell = 16", "cell = 20"));
    studio.cook();
    studio.run(&["patch", "released", "assets-built/desktop", "-o", "1.patch"]).success();

    let mut game = Game::mount(
        Patched::open(Folder::new(studio.path("released")), studio.path("1.patch")).unwrap(),
    );
    game.world.set_changes(Changes::from_bytes(&saved).unwrap());
    assert_things_are_changed(&mut game);
}

#[test]
fn a_hot_reload_swaps_in_one_frame_and_builds_only_what_has_changed() {
    let studio = cook(WEST_END);
    let mut game = Game::open(&studio);
    game.settle(&[WEST]);
    let [kept, neighbour, cart] = ["crate0", "crate1", "cart"].map(|name| game.object(name));
    let batches =
        Vec::from_iter(game.world.statics().iter().map(|(id, batch, _)| (id, batch.clone())));
    let untouched = batches.iter().find(|(_, batch)| {
        batch.iter().any(|(_, placed)| placed.transform.translation.to_array() == [4.0, 2.0, 4.0])
    });
    // The statue goes to a cell that is new, and the cart to its neighbour's.
    let moved = WEST_END.replace("[11, 2, 20]", "[11, 2, 36]").replace("[27, 2, 27]", "[27, 2, 5]");
    studio.write(SCENE, scene(&moved));
    studio.cook();
    assert!(game.assets.refresh().unwrap());
    let mut seen = Vec::new();
    let places = [[11.0, 2.0, 20.0], [27.0, 2.0, 27.0], [11.0, 2.0, 36.0], [27.0, 2.0, 5.0]];
    game.play(WEST, |game| {
        game.assert_street_is_whole();
        seen.push(places.map(|place| game.cubes_at(place)));
    });
    seen.dedup();
    assert_eq!(seen, [[1, 1, 0, 0], [0, 0, 1, 1]]);
    assert_eq!([kept, neighbour, cart].map(|id| game.objects.contains(id)), [true; 3]);
    assert!(game.world.statics().is_shown(untouched.unwrap().0));
}
