//! A hot reload revises the objects of a streamed scene in place.

use lodestone_runtime::{
    glam::{Vec3, vec3},
    mesh_world::{MeshWorld, ObjectEvent},
    scene::{Light, ModelInstance, ObjectId, Streamed, Transform},
};
use lodestone_testkit::seeds;
use lodestone_tests::Studio;

use crate::town::{Clock, EAST, Game, Health, SCENE, WEST, WEST_END, cook, id, scene};

/// State that is not saved, and so is lost if its object is spawned again.
struct Cargo;

fn save(studio: &Studio, game: &mut Game, more: &str, viewpoint: Vec3) {
    studio.write(SCENE, scene(more));
    studio.cook();
    game.assets.refresh().unwrap();
    game.play(viewpoint, |_| {});
}

#[test]
fn a_changed_object_keeps_its_state_in_its_own_cell_or_another() {
    let studio = cook(WEST_END);
    let mut game = Game::open(&studio);
    game.settle(&[WEST]);
    let [cart, lamp] = ["cart", "lamp"].map(|name| game.object(name));
    let flag = game.objects.spawn("flag", Transform::IDENTITY, ());
    game.objects.set_parent(flag, Some(cart)).unwrap();
    game.objects.insert(cart, Cargo);
    game.objects.behavior_mut::<Clock>(cart).unwrap().ticks = 1_000_000;

    // The cart goes to a cell that is new. Its health is mistyped, and then mended.
    let moved = WEST_END.replace("[27, 2, 27]", "[27, 2, 36]").replace("range = 5", "range = 6");
    save(&studio, &mut game, &moved.replace("left = 10", "left = 'ten'"), WEST);
    assert_eq!([game.object("cart"), game.object("lamp")], [cart, lamp]);
    assert_eq!(game.objects.world_position(flag), Some(vec3(27.0, 2.0, 36.0)));
    assert_eq!(game.objects.get::<Light>(lamp).unwrap().range, Some(6.0));
    assert_eq!(*game.objects.get::<Health>(cart).unwrap(), Health { left: 10 });
    assert!(game.world.errors().next().unwrap().to_string().contains("`health` of object `cart`"));
    save(&studio, &mut game, &moved.replace("left = 10", "left = 20"), WEST);
    assert_eq!(
        (game.objects.get::<Health>(cart).unwrap().left, game.world.errors().count()),
        (20, 0)
    );
    let change = game.world.changes(&mut game.objects).get(id("cart")).unwrap();
    assert!(!change.is_visible() && change.components.keys().eq(["clock"]));

    // The player takes it east, while its author moves it to where nothing is loaded.
    game.objects.transform_mut(cart).unwrap().translation = EAST;
    game.play(EAST, |_| {});
    save(&studio, &mut game, &WEST_END.replace("[27, 2, 27]", "[251, 2, 27]"), EAST);
    assert_eq!(game.objects.world_position(flag), Some(EAST));
    assert_eq!(game.objects.get::<Light>(lamp).unwrap().range, Some(5.0));
    assert!(game.objects.get::<Cargo>(cart).is_some() && game.objects.find("wreck").is_none());
    assert!(game.objects.behavior::<Clock>(cart).unwrap().ticks > 1_000_000);
    save(&studio, &mut game, "", EAST);
    assert!(!game.objects.contains(cart) && !game.objects.contains(lamp));
}

/// Up to six objects with ids, anywhere in or near the loaded cells, and under any of the earlier ones.
fn random_objects(rng: &mut fastrand::Rng) -> String {
    let (mut text, mut written) = (String::new(), Vec::new());
    let mut numbers = [0, 1, 2, 3, 4, 5];
    rng.shuffle(&mut numbers);
    for number in &numbers[..rng.usize(4..=6)] {
        text += &format!("[[objects]]\nid = 'k{number}'\nname = 'n{number}'\nstatic = false\n");
        text += &match written.get(rng.usize(..6)) {
            Some(parent) => format!("parent = 'n{parent}'\nposition = [0, {}, 0]\n", rng.u8(..2)),
            None => format!(
                "position = [{}, 2, {}]\n",
                [8, 24, 24, 200][rng.usize(..4)],
                [8, 36][rng.usize(..2)]
            ),
        };
        let health = format!("components.health = {{ left = {} }}\n", rng.u8(..2));
        let keys = ["model = 'cube.obj'\n", "light = { range = 2 }\n", "active = false\n", &health];
        text.extend(keys.into_iter().filter(|_| rng.bool()));
        written.push(number);
    }
    text
}

/// The active state, the place and the contents of each spawned object.
fn describe(game: &Game) -> Vec<String> {
    let objects = &game.objects;
    let describe = |(id, streamed): (ObjectId, &Streamed)| {
        let parent = objects.parent(id).and_then(|parent| objects.name(parent));
        let shown =
            (objects.get::<ModelInstance>(id).is_some(), objects.get::<Light>(id).is_some());
        let health = objects.get::<Health>(id).map(|health| health.left);
        let state = (objects.world_position(id), objects.is_active(id), shown, health);
        format!("{} {:?} {parent:?} {state:?}", streamed.id, objects.name(id))
    };
    let mut all: Vec<_> = objects.query::<(ObjectId, &Streamed)>().iter().map(describe).collect();
    all.sort();
    all
}

#[test]
fn after_any_history_of_edits_the_world_equals_a_fresh_one() {
    let rng = &mut fastrand::Rng::with_seed(3);
    let studio = cook(&random_objects(rng));
    let mut game = Game::open(&studio);
    game.settle(&[WEST]);
    // A game with an ECS of its own follows the same edits through events.
    let mut own = MeshWorld::new(&game.assets, game.assets.load(SCENE));
    let (mut events, mut alive) = (Vec::new(), std::collections::BTreeMap::new());
    for _ in 0..seeds(8) {
        let ids = |game: &Game| {
            [0, 1, 2, 3, 4, 5].map(|number| game.world.object_id(id(&format!("k{number}"))))
        };
        let before = ids(&game);
        save(&studio, &mut game, &random_objects(rng), WEST);
        let mut fresh = Game::open(&studio);
        fresh.settle(&[WEST]);
        assert_eq!(describe(&game), describe(&fresh));
        assert_eq!(game.objects.stats().live, fresh.objects.stats().live);
        assert!(
            before
                .into_iter()
                .zip(ids(&game))
                .all(|(old, new)| old.zip(new).is_none_or(|(old, new)| old == new))
        );
        assert!(game.world.changes(&mut game.objects).is_empty());

        own.settle(&[WEST], &mut events);
        for event in events.drain(..) {
            match event {
                ObjectEvent::Spawned(new) => {
                    assert!(alive.insert(new.id, new.position()).is_none())
                }
                ObjectEvent::Despawned(id) => assert!(alive.remove(&id).is_some()),
                _ => {}
            }
        }
        let position = |id| fresh.objects.world_position(fresh.world.object_id(id)?);
        assert!(alive.iter().all(|(&id, &own)| position(id) == Some(own)));
        assert_eq!(alive.len(), fresh.world.stats().objects);
    }
}
