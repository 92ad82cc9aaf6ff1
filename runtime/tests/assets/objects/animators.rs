//! Animators on objects, against closed forms.

use lodestone_runtime::{
    AssetId, ErrorKind, Kind, Scene,
    animation::Animator,
    formats::{
        BlobWriter,
        animation::{Clip, ClipEvent, Interpolation, Keys, Property, Track},
        model::{Model, Node, NodeMesh, ObjectClip, Part},
        scene::Object,
    },
    glam::{Quat, Vec3},
    scene::{ModelInstance, ObjectId, Transform},
};

use super::{Game, hooks, model_of, object, witness};
use crate::{heap::allocated_by, samples};

/// One second in which `sail` rises from y = 1 by `rise`, its morph weight from 0 to 1, and the root goes
/// 2 m along Z. It creaks half way.
fn clip(rise: f32) -> Vec<u8> {
    let (mut writer, mut clip) = (BlobWriter::new(), Clip::default());
    let mut keys = |values: &[f32]| {
        Keys::new(writer.push(&[0.0f32, 1.0]), writer.push(values), Interpolation::Linear)
    };
    clip.duration = 1.0;
    clip.tracks = vec![
        Track::new("sail", 1, Property::Translation, keys(&[0.0, 1.0, 0.0, 0.0, 1.0 + rise, 0.0])),
        Track::new("sail", 1, Property::Weight(0), keys(&[0.0, 1.0])),
    ];
    clip.root_motion = Some(keys(&[0.0, 0.0, 0.0, 0.0, 0.0, 2.0]));
    clip.events = vec![ClipEvent::new(0.5, "creak")];
    clip.to_blob(writer).unwrap()
}

/// A `tower` with a `sail` and a `vane`. Its clip `Spin` lifts the sail by 4 m, and `Stride` by 8.
fn mill() -> Model {
    let node = |name: &str, parent, y| Node::new(name, parent, samples::at([0.0, y, 0.0]));
    let mut model = model_of(vec![
        node("tower", None, 0.0),
        node("sail", Some(0), 1.0),
        node("vane", Some(0), 0.0),
    ]);
    let shown = model.nodes[1].mesh.insert(NodeMesh::new(0, vec![0]));
    (shown.weights, shown.target_names) = (vec![0.0], vec!["full".into()]);
    model.nodes[2].components = vec![witness("vane")];
    let part = |name: &str| Part::new(name, AssetId::of(name));
    (model.meshes, model.materials) = (vec![part("cart#mesh")], vec![part("cart#material")]);
    model.clips = vec![part("Spin"), part("Stride")];
    model
}

fn game() -> Game {
    let mut game = Game::new();
    for (name, rise) in [("Spin", 4.0), ("Stride", 8.0), ("Nod", -4.0)] {
        game.build.add(name, Kind::ANIMATION, clip(rise), &[]);
    }
    game.write_model("mill", &mill());
    game
}

fn placed(clip: Option<ObjectClip>) -> [Object; 1] {
    [object("windmill", 0.0, |new| {
        (new.model, new.clip) = (Some(AssetId::of("mill")), clip);
        new.components = vec![witness("mill")];
    })]
}

/// How high the sail's object is after a frame, which must also be how it is drawn.
#[track_caller]
fn height_after(game: &mut Game, seconds: f32) -> f32 {
    game.objects.update(seconds);
    let (mill, sail) = (game.find("windmill"), game.find("sail"));
    let shown = game.objects.get::<ModelInstance>(mill).unwrap();
    let drawn = shown.pose().map_or(1.0, |pose| pose.bone("sail").unwrap().w_axis.y);
    assert_eq!(drawn, game.position(sail)[1]);
    drawn
}

fn events(game: &Game) -> Vec<(ObjectId, &str)> {
    game.objects.clip_events().map(|(id, event)| (id, event.name())).collect()
}

#[test]
fn an_update_plays_and_fades_clips_and_leaves_other_nodes_to_the_game() {
    let mut game = game();
    let root = game.start(&placed(None));
    let [mill, vane] = ["windmill", "vane"].map(|name| game.find(name));
    assert!(game.objects.animator(mill).is_none());
    assert!(game.objects.play(mill, "Spun", 0.0).unwrap_err().to_string().contains("Spin"));
    assert_eq!(game.objects.play(root, "Spin", 0.0).unwrap_err().kind(), ErrorKind::NotFound);

    game.objects.set_transform(vane, Transform::at(Vec3::X));
    game.objects.play(mill, "Spin", 0.0).unwrap();
    assert_eq!(height_after(&mut game, 0.25), 2.0);
    assert_eq!(game.objects.get::<ModelInstance>(mill).unwrap().pose().unwrap().weights(1), [0.25]);
    // Half of 3 and half of 3, and then the second clip alone.
    game.objects.play(vane, "Stride", 0.5).unwrap();
    assert_eq!([height_after(&mut game, 0.25), height_after(&mut game, 0.25)], [3.0, 5.0]);
    game.objects.set_active(root, false);
    assert_eq!(height_after(&mut game, 0.25), 5.0);
    game.objects.set_active(root, true);
    game.objects.stop(mill, 0.0);
    assert_eq!(height_after(&mut game, 0.25), 1.0);
    assert_eq!(game.position(vane), [1.0, 0.0, 0.0]);
}

#[test]
fn events_reach_the_game_and_the_behaviours_of_the_model_and_its_nodes_in_their_update() {
    let mut game = game();
    game.start(&placed(Some(ObjectClip::new("Spin", None))));
    let mill = game.find("windmill");
    hooks();
    for (seconds, count) in [(0.25, 0), (0.5, 1), (0.125, 0), (2.0, 2), (0.0, 0)] {
        game.objects.update(seconds);
        assert_eq!(events(&game), vec![(mill, "creak"); count]);
        let expected = ["creak vane", "creak mill"].map(|hook| vec![hook; count]).concat();
        assert_eq!(hooks(), expected.join(", "));
    }
}

#[test]
fn root_motion_is_turned_and_scaled_and_moves_the_object_when_asked() {
    let mut game = game();
    game.start(&placed(Some(ObjectClip::new("Spin", None))));
    let mill = game.find("windmill");
    let turn = Quat::from_rotation_y(90f32.to_radians());
    game.objects.set_transform(mill, Transform::IDENTITY.with_rotation(turn).with_scale([3.0; 3]));
    game.objects.update(0.5);
    assert!(game.objects.root_motion(mill).abs_diff_eq(Vec3::X * 3.0, 1e-5));
    assert_eq!(game.position(mill), [0.0; 3]);
    game.objects.follow_root_motion(mill, true).unwrap();
    game.objects.update(1.5);
    assert!(Vec3::from(game.position(mill)).abs_diff_eq(Vec3::X * 9.0, 1e-5));
}

#[test]
fn a_scenes_clip_plays_as_written_and_keeps_its_time_through_edits() {
    let mut game = game();
    let mut clip = ObjectClip::new("Nod", Some(AssetId::of("Nod")));
    (clip.looping, clip.speed) = (false, 0.5);
    game.start(&placed(Some(clip.clone())));
    assert_eq!(height_after(&mut game, 1.0), -1.0);

    // A game's own ECS gets the same from the placement.
    let placement = game.load::<Scene>("town").get().unwrap().placements().remove(0);
    let mut own = Animator::new(&placement.model.unwrap()).unwrap();
    own.play_placed(&placement.clip.unwrap()).unwrap();
    own.advance(1.0);
    assert_eq!(own.pose().bone("sail").unwrap().w_axis.y, -1.0);

    // The speed changes, and the model gains a node in front.
    let mut model = mill();
    model.nodes.iter_mut().flat_map(|node| &mut node.parent).for_each(|parent| *parent += 1);
    model.nodes.insert(0, Node::default());
    model.scenes[0].roots = vec![0, 1];
    game.write_model("mill", &model);
    clip.speed = 1.0;
    assert!(game.save_town(&placed(Some(clip))).is_empty());
    let heights = [0.0, 0.25, 9.0].map(|seconds| height_after(&mut game, seconds));
    assert_eq!(heights, [-1.0, -2.0, -3.0]);

    let failures = game.save_town(&placed(Some(ObjectClip::new("Gone", None))));
    assert!(failures[0].starts_with("town: the clip of object `windmill`"), "{failures:?}");
    game.save_town(&placed(Some(ObjectClip::new("Spin", None))));
    assert_eq!((height_after(&mut game, 1.25), game.objects.errors().count()), (2.0, 0));
    game.save_town(&placed(None));
    assert_eq!(height_after(&mut game, 0.25), 1.0);
}

#[test]
fn a_levels_property_names_a_take_without_its_prefix_or_a_file_that_has_one_clip() {
    let mut game = game();
    let mut other_file = model_of(Vec::new());
    other_file.clips = vec![Part::new("Take 1", AssetId::of("Nod"))];
    game.write_model("annex", &other_file);
    for (name, file, height) in [("Spin", None, 2.0), ("annex", Some(AssetId::of("annex")), 0.0)] {
        let mut level = mill();
        level.clips[0].name = "sail|Spin".into();
        level.clip_nodes = vec![vec![1]; 2];
        level.nodes[1].keys.get_or_insert_default().clip = Some(ObjectClip::new(name, file));
        game.write_model("kit", &level);
        game.reload();
        let (level, mut objects) = (game.load("kit"), super::registered());
        objects.spawn_scene(&level).unwrap();
        objects.update(0.25);
        let piece = objects.find("sail").unwrap();
        let drawn =
            objects.get::<ModelInstance>(piece).unwrap().pose().unwrap().bone("sail").unwrap();
        assert_eq!((objects.world_transform(piece).unwrap() * drawn).w_axis.y, height);
    }
}

#[test]
fn a_levels_clip_that_is_declared_not_to_loop_stays_at_its_end() {
    let mut game = game();
    let (mut writer, mut once) = (BlobWriter::new(), Clip::default());
    let (times, values) = ([0.0f32, 1.0], [0.0f32, 1.0, 0.0, 0.0, 5.0, 0.0]);
    let keys = Keys::new(writer.push(&times), writer.push(&values), Interpolation::Linear);
    (once.duration, once.plays_once) = (1.0, true);
    once.tracks = vec![Track::new("sail", 1, Property::Translation, keys)];
    game.build.add("Spin", Kind::ANIMATION, once.to_blob(writer).unwrap(), &[]);
    for (looping, height) in [(None, 5.0), (Some(true), 2.0)] {
        let (mut level, mut played) = (mill(), ObjectClip::new("Spin", None));
        played.set_loop(looping);
        level.clip_nodes = vec![vec![1]; 2];
        level.nodes[1].keys.get_or_insert_default().clip = Some(played);
        game.write_model("kit", &level);
        game.reload();
        let (level, mut objects) = (game.load("kit"), super::registered());
        objects.spawn_scene(&level).unwrap();
        objects.update(1.25);
        let piece = objects.find("sail").unwrap();
        let drawn =
            objects.get::<ModelInstance>(piece).unwrap().pose().unwrap().bone("sail").unwrap();
        assert_eq!((objects.world_transform(piece).unwrap() * drawn).w_axis.y, height);
    }
}

#[test]
fn an_animator_that_the_game_keeps_as_a_component_is_left_to_it() {
    let mut game = game();
    game.start(&placed(None));
    let mill = game.find("windmill");
    let mut own = Animator::new(&game.load("mill")).unwrap();
    own.play("Spin", 0.0).unwrap();
    own.advance(0.25);
    game.objects.set_pose(mill, own.pose());
    game.objects.insert(mill, own);
    assert_eq!(height_after(&mut game, 0.5), 2.0);
    assert_eq!(game.objects.get::<Animator>(mill).unwrap().player().time(), 0.25);
}

#[test]
fn animating_allocates_nothing_in_a_steady_state_and_a_finished_clip_moves_nothing() {
    let mut game = game();
    let mut model = mill();
    model.nodes[2].components.clear();
    game.write_model("mill", &model);
    game.reload();
    let handle = game.load("mill");
    let objects = &mut game.objects;
    let mills = [(); 8].map(|()| objects.spawn_model(&handle, Transform::IDENTITY).unwrap());
    let mut frames = |count: usize| {
        let mut creaks = 0;
        for frame in 0..count {
            for mill in mills {
                objects.play(mill, ["Spin", "Stride"][frame / 10 % 2], 0.25).unwrap();
            }
            objects.update(0.125);
            creaks += objects.clip_events().count();
        }
        assert_eq!(creaks, count / 10 * mills.len());
    };
    assert!(allocated_by(|| frames(200)) > 0);
    assert_eq!(allocated_by(|| frames(200)), 0);
    let revision = objects.revision();
    objects.update(0.125);
    assert_eq!(objects.revision(), revision);
}

/// Rays skip the shapes of a node that the pose hides, and a bone with no size takes its skin along.
#[test]
fn a_node_that_its_author_hid_stays_in_the_pose_when_a_clip_moves_it() {
    let (mut game, mut model) = (game(), mill());
    model.nodes[1].hidden = true;
    game.write_model("mill", &model);
    game.start(&placed(Some(ObjectClip::new("Spin", None))));
    game.objects.update(0.25);
    let shown = game.objects.get::<ModelInstance>(game.find("windmill")).unwrap();
    let pose = shown.pose().unwrap();
    assert!(!pose.is_hidden(1));
    assert_eq!((pose.locals()[1].translation.y, pose.locals()[1].scale), (2.0, Vec3::ONE));
}

#[test]
fn an_object_that_is_given_another_instance_plays_that_models_clips_on_its_nodes() {
    let mut game = game();
    let node = |name: &str, parent, y| Node::new(name, parent, samples::at([0.0, y, 0.0]));
    let mut other = model_of(vec![node("mast", None, 0.0), node("sail", Some(0), 1.0)]);
    other.clips = vec![Part::new("Nod", AssetId::of("Nod"))];
    game.write_model("boat", &other);
    game.start(&placed(None));
    let mill = game.find("windmill");
    game.objects.play(mill, "Spin", 0.0).unwrap();

    let boat = game.assets.load("boat");
    boat.wait().unwrap();
    let donor = game.objects.spawn_model(&boat, Transform::IDENTITY).unwrap();
    let instance = ModelInstance::clone(&game.objects.get(donor).unwrap());
    game.objects.destroy(donor);
    game.objects.insert(mill, instance);
    game.objects.play(mill, "Nod", 0.0).unwrap();
    assert_eq!(height_after(&mut game, 0.5), -1.0);
    assert_eq!(game.objects.find("vane"), None);
}
