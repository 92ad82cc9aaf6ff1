use std::sync::{Arc, Mutex};

use lodestone_runtime::{
    ErrorKind,
    glam::{Quat, Vec3},
    scene::{Behavior, Frame, ObjectId, Objects, Transform},
};

/// Objects at x = 1, each under the one that its entry names.
fn tree<const N: usize>(objects: &mut Objects, nodes: [(&str, Option<usize>); N]) -> [ObjectId; N] {
    let ids = nodes.map(|(name, _)| objects.spawn(name, Transform::at(Vec3::X), ()));
    for (id, (_, parent)) in ids.iter().zip(nodes) {
        objects.set_parent(*id, parent.map(|index| ids[index])).unwrap();
    }
    ids
}

type Log = Arc<Mutex<Vec<String>>>;

struct Witness(Log);

impl Witness {
    fn note(&self, hook: &str, frame: &Frame<'_>) {
        let name = frame.objects.name(frame.id).unwrap();
        self.0.lock().unwrap().push(format!("{hook} {name}"));
    }
}

impl Behavior for Witness {
    fn awake(&mut self, frame: &mut Frame<'_>) {
        self.note("awake", frame);
    }

    fn enable(&mut self, frame: &mut Frame<'_>) {
        self.note("enable", frame);
    }

    fn update(&mut self, frame: &mut Frame<'_>) {
        self.note("update", frame);
    }

    fn disable(&mut self, frame: &mut Frame<'_>) {
        self.note("disable", frame);
    }

    fn destroy(&mut self, frame: &mut Frame<'_>) {
        self.note("destroy", frame);
    }
}

fn frame(objects: &mut Objects, log: &Log) -> String {
    objects.update(0.5);
    std::mem::take(&mut *log.lock().unwrap()).join(", ")
}

#[test]
fn an_id_never_finds_the_next_object_in_its_place() {
    let mut objects = Objects::new();
    let old = objects.spawn("old", Transform::IDENTITY, (1u8,));
    objects.destroy(old);
    assert_eq!(objects.get::<u8>(old).as_deref(), Some(&1), "it lasts the frame");
    objects.update(0.0);
    assert_eq!((objects.stats().live, objects.stats().free), (0, 1));
    let new = objects.spawn("new", Transform::IDENTITY, (2u8,));
    assert_eq!((objects.stats().live, objects.stats().free), (1, 0));
    objects.set_transform(old, Transform::at(Vec3::ONE));
    objects.set_active(old, false);
    objects.destroy(old);
    objects.update(0.0);
    assert!(objects.name(old).is_none() && objects.get::<u8>(old).is_none());
    assert!(objects.is_active(new) && objects.world_position(new) == Some(Vec3::ZERO));
    assert_eq!(objects.set_parent(new, Some(old)).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn only_moved_subtrees_are_recomputed_and_parents_first() {
    let mut objects = Objects::new();
    let nodes = [("hand", Some(1)), ("arm", Some(2)), ("body", None), ("leg", Some(2))];
    let [hand, arm, _, leg] = tree(&mut objects, nodes);
    let recomputed = |objects: &mut Objects| {
        let before = objects.stats().recomputed_transforms;
        objects.update(0.0);
        objects.stats().recomputed_transforms - before
    };
    assert_eq!([recomputed(&mut objects), recomputed(&mut objects)], [4, 0]);

    objects.transform_mut(hand).unwrap().translation.x = 2.0;
    objects.transform_mut(arm).unwrap().rotation = Quat::from_rotation_z(90f32.to_radians());
    let expected = Vec3::new(2.0, 2.0, 0.0);
    assert!(objects.world_position(hand).unwrap().abs_diff_eq(expected, 1e-6));
    assert_eq!(recomputed(&mut objects), 2);
    assert!(objects.world_position(hand).unwrap().abs_diff_eq(expected, 1e-6));
    assert_eq!(objects.world_position(leg), Some(Vec3::X * 2.0));
}

#[test]
fn a_cycle_is_refused_and_changes_nothing() {
    let mut objects = Objects::new();
    let [a, b, c] = tree(&mut objects, [("a", None), ("b", Some(0)), ("c", Some(1))]);
    for (child, parent) in [(a, c), (b, c), (c, c)] {
        let error = objects.set_parent(child, Some(parent)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cycle);
    }
    assert_eq!(objects.subtree(a).collect::<Vec<_>>(), [a, b, c]);
    objects.set_parent(c, Some(a)).unwrap();
    objects.set_parent(b, Some(c)).unwrap();
    assert_eq!(objects.subtree(a).collect::<Vec<_>>(), [a, c, b]);
    assert_eq!(objects.find_below(c, "b"), Some(b));
}

#[test]
fn random_edits_agree_with_a_plain_list_of_parents() {
    let (mut objects, mut rng) = (Objects::new(), fastrand::Rng::with_seed(4));
    // Each object's parent, x and own flag.
    let mut plain = std::collections::BTreeMap::<ObjectId, (Option<ObjectId>, f32, bool)>::new();
    for _ in 0..20_000 {
        let mut pick = || plain.keys().copied().nth(rng.usize(0..30));
        let (id, other) = (pick(), pick());
        let line = |id| std::iter::successors(id, |id| plain[id].0).collect::<Vec<_>>();
        match (rng.u8(0..10), id) {
            (_, None) => {
                plain.insert(objects.spawn("", Transform::IDENTITY, ()), (None, 0.0, true));
            }
            (0, Some(id)) => {
                objects.destroy(id);
                objects.update(0.0);
                let gone: Vec<_> = plain
                    .keys()
                    .copied()
                    .filter(|&other| line(Some(other)).contains(&id))
                    .collect();
                plain.retain(|id, _| !gone.contains(id));
            }
            (1..5, Some(id)) => {
                let is_cycle = line(other).contains(&id);
                assert_eq!(objects.set_parent(id, other).is_err(), is_cycle);
                plain
                    .entry(id)
                    .and_modify(|state| state.0 = if is_cycle { state.0 } else { other });
            }
            (_, Some(id)) => {
                let (x, on) = (f32::from(rng.u8(..)), rng.bool());
                objects.set_transform(id, Transform::at([x, 0.0, 0.0]));
                objects.set_active(id, on);
                plain.entry(id).and_modify(|state| *state = (state.0, x, on));
            }
        }
        assert!(objects.iter().count() == plain.len() && objects.stats().live == plain.len());
        for &id in plain.keys() {
            let line = || std::iter::successors(plain.get(&id), |state| plain.get(&state.0?));
            assert_eq!(
                objects.world_position(id).unwrap().x,
                line().map(|state| state.1).sum::<f32>()
            );
            assert_eq!(objects.is_active(id), line().all(|state| state.2));
        }
    }
}

#[test]
fn a_hierarchy_100_000_deep_needs_no_stack() {
    let mut objects = Objects::new();
    let root = objects.spawn("", Transform::IDENTITY, ());
    let mut last = root;
    for _ in 0..100_000 {
        let child = objects.spawn("", Transform::at(Vec3::X), ());
        objects.set_parent(child, Some(last)).unwrap();
        last = child;
    }
    objects.set_active(root, false);
    objects.update(0.0);
    assert!(objects.world_position(last) == Some(Vec3::X * 1e5) && !objects.is_active(last));
    objects.destroy(root);
    objects.update(0.0);
    assert_eq!(objects.stats().live, 0);
}

#[test]
fn hooks_run_in_a_fixed_order() {
    let (mut objects, log) = (Objects::new(), Log::default());
    let ids @ [a, b, off] = tree(&mut objects, [("a", None), ("b", Some(0)), ("off", None)]);
    for id in ids {
        objects.add_behavior(id, Witness(log.clone()));
    }
    objects.set_active(off, false);
    let first = "awake a, awake b, awake off, enable a, enable b, update a, update b";
    assert_eq!(frame(&mut objects, &log), first);

    objects.set_active(off, true);
    objects.set_active(a, false);
    assert!(objects.is_switched_on(b) && !objects.is_active(b));
    assert_eq!(frame(&mut objects, &log), "enable off, update off, disable a, disable b");

    objects.destroy(a);
    objects.destroy(off);
    let last = "update off, disable off, destroy a, destroy b, destroy off";
    assert_eq!(frame(&mut objects, &log), last);
    assert_eq!(frame(&mut objects, &log), "");
}

#[test]
fn hooks_can_spawn_and_destroy() {
    /// Makes a twin on waking, leaves a ghost on dying and takes its twin with it.
    struct Bomb(Log, Option<ObjectId>);

    impl Behavior for Bomb {
        fn awake(&mut self, frame: &mut Frame<'_>) {
            let twin = frame.objects.spawn("twin", Transform::IDENTITY, ());
            frame.objects.add_behavior(twin, Witness(self.0.clone()));
            self.1 = Some(twin);
        }

        fn update(&mut self, frame: &mut Frame<'_>) {
            assert_eq!(frame.seconds, 0.5);
            frame.objects.destroy(frame.id);
        }

        fn destroy(&mut self, frame: &mut Frame<'_>) {
            frame.objects.destroy(self.1.unwrap());
            let ghost = frame.objects.spawn("ghost", Transform::IDENTITY, ());
            frame.objects.add_behavior(ghost, Witness(self.0.clone()));
        }
    }
    let (mut objects, log) = (Objects::new(), Log::default());
    let bomb = objects.spawn("bomb", Transform::IDENTITY, ());
    objects.add_behavior(bomb, Bomb(log.clone(), None));
    let twin = "awake twin, enable twin, update twin, disable twin, destroy twin";
    assert_eq!(frame(&mut objects, &log), twin);
    assert_eq!(frame(&mut objects, &log), "awake ghost, enable ghost, update ghost");
    assert_eq!(objects.stats().live, 1);
}
