//! A result that is mended equals one that is traced afresh.

use std::sync::Arc;

use glam::{Mat4, Vec3};
use lodestone_formats::world::LightGroup;
use lodestone_light::{
    mesh::{
        Aabb, Block, Changes, Effort, Lamp, Level, Lights, Line, Material, Opacity, Patch, Scenery,
        SceneryCaster, Sky, Snapshot, Traced,
    },
    trace::Instructions,
};

use super::sets::*;

/// Ground, a hut, a crate, a glowing crate and a pane.
fn yard() -> (Set, Lights) {
    let prop = solid(Vec3::ZERO, Vec3::splat(0.6));
    let place = |x, z| Mat4::from_translation(at(x, 0.0, z)) * Mat4::from_rotation_y(x);
    let glass = Material { opacity: Opacity::Glass, ..Material::matte([1.0, 0.5, 0.2]) };
    let set = Set::default()
        .with(&[ground(5.0, 0.0)], grey(0.5))
        .with(
            &solid(at(2.0, 0.0, 2.0), at(4.0, 2.0, 4.0))[1..],
            Material { is_double_sided: true, ..grey(0.7) },
        )
        .with_moved(&prop, grey(0.5), place(-3.0, -3.0))
        .with_moved(&prop, glowing(0.5, 5.0), place(1.0, -2.0))
        .with_moved(&[ground(0.5, 1.0)], glass, place(-1.0, 2.0));
    let lamp = Lamp {
        range: 3.0,
        ..Lamp::point(at(-3.0, 1.5, -2.0), [4.0; 3], LightGroup::of_emitter(1))
    };
    (set, Lights { lamps: vec![lamp], ..sunny() })
}

fn effort() -> Effort {
    Effort { bounce_rays: 32, ..Effort::draft() }
}

fn blocks(level: &Level) -> Vec<Block> {
    [Block::all(level), vec![Block::Cubes(Arc::new([Vec3::Y, at(-3.0, 1.0, -3.0)]))]].concat()
}

#[test]
fn an_updated_block_has_the_bytes_of_a_new_one() {
    let edits: [fn(&mut Set, &mut Lights); 10] = [
        |_, _| (),
        |set, _| set.instances[2].transform = Mat4::from_translation(at(-3.5, 0.0, -1.0)),
        |set, _| set.instances[3].transform = Mat4::from_translation(at(2.5, 0.0, 2.5)),
        |set, _| set.instances[4].materials = Arc::new([grey(0.3)]),
        |set, _| set.instances[2].id = 77,
        |set, _| set.instances[4].transform = Mat4::ZERO,
        |set, _| _ = set.instances.remove(2),
        |_, lights| lights.lamps[0].position.x += 1.0,
        |_, lights| lights.sun.as_mut().unwrap().direction = [0.6, -0.8, 0.0],
        |_, lights| {
            lights.sky =
                Sky::cube_map(1, &[[0.1; 3], [0.1; 3], [9.0; 3], [0.1; 3], [0.1; 3], [0.1; 3]])
        },
    ];
    let ((mut set, mut lights), effort) = (yard(), effort());
    let (mut earlier, mut stored) = (None::<Vec<u8>>, Vec::<(Block, Vec<u8>)>::new());
    for (nth, edit) in edits.into_iter().enumerate() {
        edit(&mut set, &mut lights);
        let level = Level::new(set.instances.clone(), lights.clone());
        let now = Snapshot::of(&level);
        let trace = |block: Block| {
            let fresh = Traced::new(&level, &block, &effort).to_bytes();
            if let Some((_, old)) = stored.iter().find(|(known, _)| *known == block) {
                let earlier = Snapshot::from_bytes(earlier.as_ref().unwrap()).unwrap();
                let mut traced = Traced::from_bytes(old).unwrap();
                let may_differ =
                    traced.update(&level, &block, &effort, &Changes::between(&earlier, &now));
                assert!(
                    traced.to_bytes() == fresh && (may_differ || *old == fresh),
                    "edit {nth}, {block:?}"
                );
            }
            (block, fresh)
        };
        stored = blocks(&level).into_iter().map(trace).collect();
        earlier = Some(now.to_bytes());
    }
}

#[test]
fn colours_change_no_ray() {
    let (mut set, mut lights) = yard();
    let earlier = Snapshot::of(&Level::new(set.instances.clone(), lights.clone()));
    set.instances[0].materials = Arc::new([grey(0.1)]);
    set.instances.reverse();
    lights.sky = Sky::uniform([0.2, 0.3, 0.4]);
    lights.sun.as_mut().unwrap().color = [1.0; 3];
    assert!(
        Changes::between(&earlier, &Snapshot::of(&Level::new(set.instances, lights))).is_empty()
    );
}

#[test]
fn every_instruction_set_gives_the_same_bytes() {
    let (set, lights) = yard();
    let results = Instructions::available().into_iter().map(|instructions| {
        let level =
            Level::new(set.instances.clone(), lights.clone()).with_instructions(instructions);
        trace(&level, &effort()).iter().flat_map(Traced::to_bytes).collect::<Vec<_>>()
    });
    assert!(results.collect::<Vec<_>>().array_windows().all(|[a, b]| a == b));
}

#[test]
fn damaged_scenery_is_refused_or_can_be_traced() {
    let (mut set, lights) = yard();
    set.instances.drain(..2);
    let solved = set.solve_with(lights, &effort());
    let whole = Scenery::bytes_of(&solved.level, Some(&solved.solution));
    assert!(Scenery::is_valid(&whole) && !Scenery::is_valid(&whole[..whole.len() - 4]));
    let mut random = fastrand::Rng::with_seed(22);
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        let word = [0, 1, 3, u32::MAX, 0x7f80_0000, 0x7f7f_ffff, random.u32(..)][random.usize(..7)];
        bytes[4 * random.usize(..whole.len() / 4)..][..4].copy_from_slice(&word.to_le_bytes());
        let Some(scenery) = Scenery::from_bytes(&bytes) else { continue };
        let patch = Patch {
            position: at(1.0, 0.01, -2.0),
            normal: Vec3::Y,
            half_edges: [Vec3::X, Vec3::Z],
        };
        let mut caster = SceneryCaster::new(&scenery, Aabb::around([patch.position]).grow(9.0));
        caster.pin(&patch);
        caster.direct(&patch, 8, |_| [1.0; 3], |_, _| ());
        caster.follow(Line::ray(at(-2.9, 2.0, -2.9), Vec3::NEG_Y), Vec3::NEG_Y, |_, _| ());
    }
}
