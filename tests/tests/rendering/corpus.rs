//! Khronos's test models, each made to show one kind of mistake, cooked for the desktop.
//!
//! Most put the feature under test beside a sample of the right result, and are checked against it.

use lodestone_runtime::{
    Handle, Model,
    animation::{AnimationClip, Pose},
    glam::{Mat4, Vec3},
    render::{Camera, DebugView, DrawList, ToneMap},
};
use lodestone_tests::{DESKTOP, Picture, Studio, corpus, studio};

use crate::rig::Rig;

/// One cooked model in the studio.
struct Exhibit {
    rig: Rig,
    model: Handle<Model>,
    pose: Pose,
    _project: Studio,
}

impl Exhibit {
    fn new(name: &str) -> Self {
        let project = studio!(&format!("quality = \"draft\"\n{DESKTOP}"));
        let top = name.split('/').next().unwrap();
        project.copy(&corpus(&format!("gltf/{top}")), top);
        project.cook();
        let mut rig = Rig::open(&project.built("desktop"));
        rig.settings.tone_map = ToneMap::Neutral;
        let model = rig.assets.load::<Model>(name);
        Self { pose: Pose::new(model.wait().unwrap().descriptor()), rig, model, _project: project }
    }

    /// The square that reaches `half` metres from (x, y), seen from +Z through a long lens.
    fn square(&mut self, x: f32, y: f32, half: f32) -> Picture {
        self.turned(Mat4::IDENTITY, x, y, half)
    }

    fn turned(&mut self, turn: Mat4, x: f32, y: f32, half: f32) -> Picture {
        const DISTANCE: f32 = 500.0;
        let mut camera = Camera::from_yaw_pitch(Vec3::new(x, y, DISTANCE), 0.0, 0.0);
        camera.fov_y = 2.0 * (half / DISTANCE).atan();
        let mut list = DrawList::new(camera);
        list.studio().model(&self.model, turn).pose(&self.pose);
        self.rig.draw(&list)
    }

    fn play(&mut self, clip: &str, time: f32) {
        let model = self.model.get().unwrap();
        let mut clips = model.descriptor().clips.iter();
        let part = clips.find(|part| part.name == clip).unwrap();
        let clip = model.dependency::<AnimationClip>(part.asset).unwrap();
        let bound = clip.get().unwrap().bind(model.descriptor()).unwrap();
        self.pose.reset();
        bound.sample(time, &mut self.pose);
        self.pose.update();
    }
}

/// Whether one channel stands well above both others.
fn mostly(channel: usize) -> impl Fn([u8; 3]) -> bool {
    move |pixel| {
        (1..3).all(|other| pixel[channel].saturating_sub(60) > pixel[(channel + other) % 3])
    }
}

#[track_caller]
fn assert_alike(found: &Picture, sample: &Picture, levels: f32) {
    let first = sample.pixel(0, 0);
    assert!(sample.share(|it| it != first) > 0.05, "the sample is blank");
    let difference = found.difference(sample);
    assert!(difference <= levels, "{difference} levels apart");
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn alpha_blend_mode_cuts_at_each_cutoff() {
    let mut exhibit = Exhibit::new("AlphaBlendModeTest/AlphaBlendModeTest.gltf");
    // Alpha runs from 0 at the top of each striped panel to 1 at its bottom. The frame is tall
    // enough for the finest mip: coarser ones move the cut to keep the whole texture's coverage.
    exhibit.rig.size = [64, 400];
    for (x, cutoff) in [(-3.0, 0.0), (0.0, 0.25), (1.5, 0.5), (3.0, 0.75)] {
        let is_blue = |[r, _, b]: [u8; 3]| b.saturating_sub(60) > r;
        let [_, top, _, bottom] = exhibit.square(x, 1.07, 0.8).extent(is_blue).unwrap();
        let cut = top as f32 / 400.0;
        assert!((cut - cutoff).abs() < 0.03, "{cut} for {cutoff}");
        assert!(bottom > 390);
    }
    exhibit.rig.size = [64; 2];
    let mut redness = |y| exhibit.square(-1.5, y, 0.1).mean()[0];
    let fading = [0.4, 1.07, 1.7].map(&mut redness);
    assert!(fading[0] + 5.0 < fading[1] && fading[1] + 5.0 < fading[2]);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn negative_scale_shows_ticks_and_lights_mirrored_balls_like_plain_ones() {
    let mut exhibit = Exhibit::new("NegativeScaleTest.glb");
    for y in [2.68, 1.52] {
        let sample = exhibit.square(3.83, y, 0.45);
        assert!(sample.share(mostly(1)) > 0.1);
        for x in [0.01, 1.89] {
            let tick = exhibit.square(x, y, 0.45);
            assert!(tick.share(mostly(1)) > 0.1 && tick.share(mostly(0)) == 0.0);
        }
    }
    for y in [-1.0, -2.25, -3.5] {
        let [plain, mirrored] = [1.0, 3.0].map(|x| exhibit.square(x, y, 0.5));
        assert_alike(&mirrored, &plain, 2.0);
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn normal_tangent_mirror_bulges_like_real_geometry_under_every_mirror_and_turn() {
    let mut exhibit = Exhibit::new("NormalTangentMirrorTest.glb");
    exhibit.rig.settings.debug_view = DebugView::Normals;
    for y in [0.8, 0.4, 0.0, -0.4, -0.8] {
        let geometry = exhibit.square(0.3, y, 0.06);
        for x in [0.62, 0.94, 1.26] {
            assert_alike(&exhibit.square(x, y, 0.06), &geometry, 8.0);
        }
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn orientation_points_each_arrow_at_its_target() {
    use std::f32::consts::{FRAC_PI_2, PI};
    let mut exhibit = Exhibit::new("OrientationTest.glb");
    let targets = [
        (Mat4::IDENTITY, [-1.01, 3.42, 5.0]),
        (Mat4::from_rotation_y(PI), [1.15, 3.4, -5.0]),
        (Mat4::from_rotation_y(-FRAC_PI_2), [5.0, 2.95, -2.13]),
        (Mat4::from_rotation_y(FRAC_PI_2), [-5.0, 3.51, 0.35]),
        (Mat4::from_rotation_x(FRAC_PI_2), [3.34, 5.0, -1.35]),
        (Mat4::from_rotation_x(-FRAC_PI_2), [-0.82, -5.0, 3.46]),
    ];
    for (turn, target) in targets {
        let target = turn.transform_point3(target.into());
        // The arrow starts in the middle of its face, and has its target's colour.
        let mut along = |share: f32| exhibit.turned(turn, target.x * share, target.y * share, 0.05);
        let color = along(1.0);
        assert!(along(0.72).difference(&color) < 12.0);
        assert!(along(-0.72).difference(&color) > 24.0);
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn texture_transform_multi_matches_its_sample_in_every_slot_and_uv_set() {
    let mut exhibit = Exhibit::new("TextureTransformMultiTest.glb");
    for y in [0.75, 0.5, 0.25, 0.0, -0.25, -0.5] {
        let sample = exhibit.square(0.6, y, 0.09).crop(8, 8, 48, 48);
        for x in [0.1, 0.35] {
            // The sample's tick lies a few pixels from the others.
            let tick = exhibit.square(x, y, 0.09);
            let shifts = (0..17 * 17).map(|shift| tick.crop(shift % 17, shift / 17, 48, 48));
            let nearest = shifts.min_by_key(|it| (it.difference(&sample) * 100.0) as u32);
            assert_alike(&nearest.unwrap(), &sample, 7.0);
        }
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn texture_settings_shows_green_and_no_red() {
    let mut exhibit = Exhibit::new("TextureSettingsTest.glb");
    exhibit.rig.size = [192; 2];
    let picture = exhibit.square(0.0, -0.5, 6.0);
    assert_eq!(picture.share(mostly(0)), 0.0);
    assert!(picture.share(mostly(1)) > 0.02);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn texture_encoding_gives_textures_the_look_of_equal_factors() {
    let mut exhibit = Exhibit::new("TextureEncodingTest.glb");
    for y in [2.0, -1.0, -4.0] {
        let factors = exhibit.square(-2.75, y, 1.0);
        for x in [0.25, 3.25, 6.25] {
            assert_alike(&exhibit.square(x, y, 1.0), &factors, 1.5);
        }
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn vertex_color_filters_each_tick_to_one_channel() {
    let mut exhibit = Exhibit::new("VertexColorTest.glb");
    for (channel, x) in [-0.55, 0.0, 0.6].into_iter().enumerate() {
        let tick = exhibit.square(x, 0.35, 0.18);
        // Without its vertex colour, a tile also shows a cross in the other two channels.
        let has = |channel: usize| tick.share(|pixel| pixel[channel] > 100);
        assert!(has(channel) > 0.1);
        assert_eq!(has((channel + 1) % 3) + has((channel + 2) % 3), 0.0);
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn multi_uv_puts_the_logo_in_the_middle_of_a_face() {
    let face = Exhibit::new("MultiUVTest.glb").square(0.0, 0.0, 0.98);
    let [left, top, right, bottom] = face.extent(|[r, g, _]| g > r).unwrap();
    assert!((left + right).abs_diff(64) <= 4 && (top + bottom).abs_diff(64) <= 4);
    assert!((36..48).contains(&(right - left)));
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn interpolation_holds_a_step_and_blends_the_others() {
    let mut exhibit = Exhibit::new("InterpolationTest.glb");
    // Each cube is 2 m wide, and is keyed at full size at frame 1 of 24 and at half at frame 10.
    let cases =
        [("Step Scale", 0.0, 32), ("Linear Scale", -3.3, 24), ("CubicSpline Scale", 3.34, 24)];
    for (clip, x, pixels) in cases {
        exhibit.play(clip, 5.5 / 24.0);
        let middle = exhibit.square(x, 0.0, 2.0).crop(12, 30, 40, 4);
        let [left, _, right, _] = middle.extent(|it| it[0] > 150).unwrap();
        assert!((right - left).abs_diff(pixels) <= 2, "{clip}: {left} {right}");
    }
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn morph_stress_raises_each_block_by_its_own_target() {
    let mut exhibit = Exhibit::new("MorphStressTest.glb");
    let weights = [0.0, 1.0, 0.25, 0.75, 0.5, 1.0, 0.125, 0.875];
    exhibit.pose.weights_mut(0).copy_from_slice(&weights);
    for (block, weight) in weights.into_iter().enumerate() {
        let column = exhibit.square(block as f32 / 2.0 - 1.75, 1.0, 1.0);
        let backdrop = column.pixel(32, 0);
        let [_, top, ..] = column.crop(30, 0, 4, 64).extent(|it| it != backdrop).unwrap();
        // A block is 0.5 m tall, and its target adds 1 m.
        let height = 2.0 - top as f32 / 32.0;
        assert!((height - 0.5 - weight).abs() < 0.05, "{block}: {height}");
    }
}
