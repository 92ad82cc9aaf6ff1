//! Mips and LODs that the renderer asks for by itself.

use lodestone_runtime::{
    Handle, Model,
    glam::{Mat4, Vec3},
    render::{Camera, DrawList},
};
use lodestone_tests::{DESKTOP, Picture, Studio, studio};

use crate::rig::Rig;

/// A wall of 4 m with 1024² texels of noise, in which every mip differs visibly from the next.
fn wall() -> Studio {
    let rule = "[[rules]]\nmatch = \"*.bmp\"\ntexture = { role = \"color\", exact = false }";
    let studio = studio!(&format!("quality = \"draft\"\n{DESKTOP}\n{rule}"));
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = image::RgbImage::from_fn(1024, 1024, |_, _| [rng.u8(..); 3].into());
    studio.write("wall.mtl", "newmtl face\nmap_Kd noise.bmp\n");
    noise.save(studio.source("noise.bmp")).unwrap();
    let corners = "v -2 -2 0\nv 2 -2 0\nv 2 2 0\nv -2 2 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1";
    studio
        .write("wall.obj", format!("mtllib wall.mtl\nusemtl face\n{corners}\nf 1/1 2/2 3/3 4/4\n"));
    studio.cook();
    studio
}

fn open(studio: &Studio, by_need: bool) -> (Rig, Handle<Model>) {
    let rig = Rig::open(&studio.built("desktop"));
    if by_need {
        rig.assets.expect_needs();
    }
    let wall = rig.assets.load("wall.obj");
    rig.assets.settle();
    (rig, wall)
}

fn seen_from(wall: &Handle<Model>, metres: f32, forward: Vec3) -> DrawList<'_> {
    let eye = Vec3::Z * metres;
    let mut list = DrawList::new(Camera::looking_at(eye, eye + forward));
    list.sky(Vec3::ONE).model(wall, Mat4::IDENTITY);
    list
}

fn finest_mip(rig: &Rig) -> u32 {
    let snapshot = rig.assets.snapshot();
    let levels = snapshot.assets().iter().filter_map(|row| row.levels);
    levels.max_by_key(|levels| levels.count).unwrap().resident
}

#[test]
fn an_orthographic_camera_wants_the_mips_of_its_zoom_at_any_distance() {
    let studio = wall();
    let (mut rig, wall) = open(&studio, true);
    for (metres, view_height, mip) in [(0.1, 20.0, 2), (900.0, 0.7, 1), (900.0, 0.2, 0)] {
        let camera = Camera::looking_at(Vec3::Z * metres, Vec3::ZERO).orthographic(view_height);
        let mut list = DrawList::new(camera);
        list.model(&wall, Mat4::IDENTITY);
        rig.draw(&list);
        rig.draw(&list);
        assert_eq!(finest_mip(&rig), mip, "with a view of {view_height} m");
    }
}

#[test]
fn a_wall_has_only_the_mips_of_its_distance_and_looks_as_it_does_with_all() {
    let studio = wall();
    let (mut rig, wall) = open(&studio, true);
    // A metre covers 55.4 pixels at 1 m, and has 256 texels.
    for (metres, mip) in [(20.0, 2), (0.8, 1), (0.5, 1), (0.4, 0), (0.1, 0)] {
        rig.draw(&seen_from(&wall, metres, Vec3::NEG_Z));
        let streamed = rig.draw(&seen_from(&wall, metres, Vec3::NEG_Z));
        assert_eq!(finest_mip(&rig), mip, "at {metres} m");
        let (mut loaded, wall) = open(&studio, false);
        let whole = loaded.draw(&seen_from(&wall, metres, Vec3::NEG_Z));
        assert_eq!(finest_mip(&loaded), 0);
        assert!(streamed.difference(&whole) < 0.1, "at {metres} m");
    }
}

#[test]
fn a_turn_loads_nothing() {
    let studio = wall();
    let (mut rig, wall) = open(&studio, true);
    rig.draw(&seen_from(&wall, 0.2, Vec3::Z));
    rig.assets.settle();
    let uploaded = rig.assets.stats().total_uploaded_bytes;
    let [first, later] = [(); 2].map(|()| rig.draw(&seen_from(&wall, 0.2, Vec3::NEG_Z)));
    assert_eq!((finest_mip(&rig), rig.assets.stats().total_uploaded_bytes), (0, uploaded));
    assert!(first == later);
}

#[test]
fn after_a_teleport_the_picture_sharpens_over_many_frames() {
    let studio = wall();
    let (rig, wall) = open(&studio, true);
    let (mut renderer, list) = (rig.renderer(), seen_from(&wall, 0.2, Vec3::NEG_Z));
    let mut frames: Vec<Picture> = Vec::new();
    while frames.is_empty() || !rig.assets.is_settled() {
        rig.assets.update();
        frames.push(rig.capture(|encoder, target| {
            renderer.render(&rig.assets, &list, encoder, target).unwrap()
        }));
    }
    let whole_change = frames[0].difference(frames.last().unwrap());
    let steps = frames.windows(2).map(|pair| pair[0].difference(&pair[1]));
    let largest = steps.fold(0.0, f32::max);
    assert!(whole_change > 20.0 && largest < whole_change / 6.0, "{largest} of {whole_change}");
}
