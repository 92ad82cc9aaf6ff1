//! Scenes that the importer has baked, as they stream and are cooked again.

use std::fmt::Write;

use lodestone_formats::{Kind, bake::LightGroup};
use lodestone_runtime::{
    glam::Vec3,
    mesh_world::MeshWorld,
    render::{Camera, DrawList, Renderer},
    scene::Objects,
};
use lodestone_tests::{Picture, Studio, studio};

use crate::rig::Rig;

/// A closed box of 4 m.
const HUT: &str = "v -2 0 -2\nv 2 0 -2\nv 2 0 2\nv -2 0 2\nv -2 4 -2\nv 2 4 -2\nv 2 4 2\nv -2 4 2\n\
                   f 1 2 3 4\nf 8 7 6 5\nf 5 6 2 1\nf 6 7 3 2\nf 7 8 4 3\nf 8 5 1 4\n";

/// Lightmap UVs are no set of the material's, so its shader cannot upset them.
const SHADER: &str = "#include <material>\n\
                      fn vertex(in: Vertex) -> Vertex { var out = in; out.uv1 = vec2f(9.0); return out; }\n";

const SPACING: f32 = 96.0;

/// Three sealed huts under a blue sky, each with a lamp of `color` inside.
fn cook(studio: &Studio, color: [f32; 3]) {
    let mut scene = "bake = { texel = 0.5 }\nstream = { cell = 8, distance = 16 }\n".to_owned();
    scene += "sky = { color = [0, 0, 1] }\n";
    for x in [0.0, 1.0, 2.0].map(|number| 4.0 + number * SPACING) {
        let hut = "model = \"hut.obj\"\nmaterial = \"hut.material.toml\"";
        writeln!(scene, "[[objects]]\n{hut}\nposition = [{x}, -2, 4]").unwrap();
        let lamp = format!("light = {{ color = {color:?}, intensity = 2, range = 6 }}");
        writeln!(scene, "[[objects]]\n{lamp}\nposition = [{x}, 0, 4]").unwrap();
    }
    studio.write("huts.scene.toml", scene);
    studio.cook();
}

struct Visit {
    rig: Rig,
    town: MeshWorld,
    objects: Objects,
}

impl Visit {
    /// One frame from inside a hut, which waits for nothing. There is a picture once the hut's cell is shown.
    fn frame(&mut self, renderer: &mut Renderer, hut: f32) -> Option<Picture> {
        let eye = Vec3::new(4.0 + hut * SPACING, 0.0, 4.0);
        self.rig.assets.update();
        self.town.update(&[eye], &mut self.objects);
        self.objects.update(0.0);
        let mut list = DrawList::new(Camera::from_yaw_pitch(eye, 30.0, -20.0));
        list.statics(self.town.statics());
        self.objects.draw(&mut list);
        let picture = self.rig.capture(|encoder, target| {
            renderer.render(&self.rig.assets, &list, encoder, target).unwrap();
        });
        let mut placed = self.town.statics().shown().flat_map(|batch| batch.placements());
        let is_shown = placed.any(|one| one.id.is_some() && one.transform.translation.x == eye.x);
        is_shown.then_some(picture)
    }

    /// The pictures that show a hut, from now until all has settled, without repeats.
    fn stay(&mut self, renderer: &mut Renderer, hut: f32) -> Vec<Picture> {
        let mut pictures = Vec::new();
        for _ in 0..20_000 {
            pictures.extend(self.frame(renderer, hut));
            assert!(self.town.errors().next().is_none());
            if self.town.is_settled() && self.rig.assets.is_settled() && !pictures.is_empty() {
                pictures.dedup();
                return pictures;
            }
        }
        panic!("hut {hut} has not settled");
    }

    fn live_bakes(&self) -> usize {
        self.rig.assets.unload_unused();
        self.rig
            .assets
            .stats()
            .kinds
            .iter()
            .filter(|row| row.kind == Kind::BAKE)
            .map(|row| row.count)
            .sum()
    }
}

/// Block compression leaves a level or so in the other two channels.
fn has_only(picture: &Picture, channel: usize) -> bool {
    picture.pixels().all(|pixel| (0..3).all(|at| (pixel[at] > 2) == (at == channel)))
}

#[test]
fn a_cell_is_never_shown_without_its_light_and_takes_that_along_when_it_goes() {
    let studio = studio!("[platforms.desktop]\ntextures = \"bc\"\n");
    studio.write("hut.obj", HUT);
    studio.write("hut.wgsl", SHADER);
    let material = "color = [0.5, 0.5, 0.5]\nroughness = 1\ndouble_sided = true\n";
    studio.write("hut.material.toml", format!("{material}[shader]\nfile = \"hut.wgsl\"\n"));
    cook(&studio, [1.0, 0.0, 0.0]);
    let rig = Rig::open(&studio.built("desktop"));
    let town = MeshWorld::new(&rig.assets, rig.assets.load("huts.scene.toml"));
    let (renderer, mut visit) = (&mut rig.renderer(), Visit { rig, town, objects: Objects::new() });

    // A hut is red from its first frame on, and no sky comes in.
    let first = visit.stay(renderer, 0.0);
    assert!(first.len() == 1 && has_only(&first[0], 0), "{first:?}");
    let bakes = visit.live_bakes();
    for hut in [2.0, 1.0] {
        let pictures = visit.stay(renderer, hut);
        assert!(pictures.len() == 1 && has_only(&pictures[0], 0), "{pictures:?}");
    }
    assert_eq!(visit.stay(renderer, 0.0), first);
    assert_eq!(visit.live_bakes(), bakes);

    // A recook shows the old light or the new, and keeps the gains.
    let lamps = visit.town.baked_light().unwrap().light_group("lamps").unwrap();
    visit.town.set_gain(lamps, 0.5);
    let dimmed = visit.frame(renderer, 0.0).unwrap();
    assert!(has_only(&dimmed, 0) && dimmed.mean()[0] < 0.8 * first[0].mean()[0]);
    cook(&studio, [0.0, 1.0, 0.0]);
    visit.rig.assets.refresh().unwrap();
    let pictures = visit.stay(renderer, 0.0);
    let (last, before) = pictures.split_last().unwrap();
    assert!(has_only(last, 1) && before.iter().all(|picture| *picture == dimmed), "{pictures:?}");
    let gains = visit.town.baked_light().unwrap().gains();
    assert_eq!([gains.get(lamps), gains.get(LightGroup::SKY)], [0.5, 1.0]);
}
