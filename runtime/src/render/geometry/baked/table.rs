//! The baked lamps and the reflection probes that are in view, at the start of the store.
//!
//! Each kind has clusters of its own, as live lights have, so a fragment visits only those that reach it.
//! baked/store.wesl describes the table.

use glam::{Mat3A, Vec3, Vec3A, Vec4};
use lodestone_formats::bake::ReflectionProbe;

use super::{BakedScenes, mixer::PageLayout};
use crate::{
    BakedLight,
    render::{
        device::Gpu,
        frame::{Bounds, Clusters, Viewport},
        inputs::Light,
    },
};

const HEADER_WORDS: usize = 8;
const LAMP_WORDS: usize = 24;
const PROBE_WORDS: usize = 40;
pub(super) const MAX_BYTES: usize = 4
    * (HEADER_WORDS
        + 2 * Clusters::MAX_MASK_WORDS
        + Clusters::MAX_LIGHTS * (LAMP_WORDS + PROBE_WORDS));

/// Adds to the table the record of the sphere with some number, which is also given as a packed light.
type WriteRecord<'a> = dyn Fn(usize, &[u32], &mut Vec<u32>) + 'a;

#[derive(Default)]
pub(super) struct FrameTable {
    clusters: Clusters,
    words: Vec<u32>,
}

impl FrameTable {
    /// Adds one kind: the masks of the spheres that are in view, and what `record` writes for each of those.
    fn add(
        &mut self,
        kind: usize,
        viewport: &Viewport,
        spheres: &[Light],
        record: &WriteRecord<'_>,
    ) {
        let Self { clusters, words } = self;
        clusters.fill(viewport, spheres);
        let masks_at = words.len();
        words.extend(&clusters.masks);
        let header = [clusters.words(), masks_at, words.len() / 2].map(|number| number as u32);
        words[kind * 4..][..3].copy_from_slice(&header);
        for (packed, &source) in clusters.lights.iter().zip(&clusters.sources) {
            record(source, bytemuck::cast_slice(std::slice::from_ref(packed)), words);
        }
    }
}

impl BakedScenes {
    /// Takes the baked lamps out of the frame's `lights`, and writes the table. Returns how many are in view.
    pub fn list_in_view(&mut self, gpu: &Gpu, viewport: &Viewport, lights: &mut Vec<Light>) -> u32 {
        let Some(store) = self.store.as_ref().filter(|_| !self.is_empty()) else { return 0 };
        let mut table = std::mem::take(&mut self.table);
        table.words.clear();
        table.words.resize(HEADER_WORDS, 0);

        let (mut lamps, mut walls) = (Vec::new(), Vec::new());
        lights.retain(|light| {
            let mut scenes = self.scenes.iter().enumerate();
            let found = scenes.find_map(|(number, (scene, _))| {
                Some((number, scene, scene.lamp(light.position())?))
            });
            let Some((number, scene, (bake, lamp))) = found else { return true };
            if let Some(placed) = self.placed(number, bake) {
                lamps.push(light.scaled(self.gain(number, bake.descriptor().lamps[lamp].group)));
                walls.push((scene.to_scene.matrix3, placed.layout.walls(lamp)));
            }
            false
        });
        table.add(0, viewport, &lamps, &|lamp, packed, words| {
            let (to_scene, walls) = walls[lamp];
            words.extend(packed);
            words.extend(with_words(to_scene, [walls, 0, 0]).as_flattened());
        });
        let in_view = table.clusters.lights.len() as u32;

        let (mut spheres, mut probes) = (Vec::new(), Vec::new());
        for (number, (scene, _)) in self.scenes.iter().enumerate() {
            for bake in scene.bakes().filter(|bake| !bake.descriptor().probes.is_empty()) {
                let Some(placed) = self.placed(number, bake) else { continue };
                for probe in &bake.descriptor().probes {
                    let reach =
                        Bounds::new(probe.reach.min, probe.reach.max).transformed(&scene.to_world);
                    spheres.push(
                        Light::point(reach.centre.into(), Vec3::ONE)
                            .range(reach.half.length() + 0.1),
                    );
                    probes.push((scene, probe, &placed.layout.pages[probe.page as usize]));
                }
            }
        }
        table.add(1, viewport, &spheres, &|number, _, words| {
            let (scene, probe, page) = probes[number];
            add_probe(scene, probe, page, viewport.camera.position, words);
        });

        store.heap.write(gpu, 0, bytemuck::cast_slice(&table.words));
        self.table = table;
        in_view
    }
}

/// The record that baked/probes.wesl reads. Its points are in the scene's space, relative to the probe.
fn add_probe(
    scene: &BakedLight,
    probe: &ReflectionProbe,
    page: &PageLayout,
    eye: Vec3,
    words: &mut Vec<u32>,
) {
    let (position, row) = (Vec3::from(probe.position), page.size[2]);
    let corner = page.texels + probe.origin[1] * row + probe.origin[0];
    words.extend(with_words(scene.to_scene.matrix3, [corner, row, probe.size]).as_flattened());
    let priority = 1.0 / Vec3::from(probe.reach.size()).element_product().max(1e-6);
    let points = [
        scene.to_scene.transform_point3(eye).into(),
        probe.reach.min,
        probe.reach.max,
        probe.room.min,
        probe.room.max,
    ];
    let points = points.map(|point| Vec3::from(point) - position);
    let slopes = probe.fade.map(|fade| Vec3::from(fade).max(Vec3::splat(1e-3)).recip());
    for vector in points.into_iter().chain(slopes) {
        words.extend(bytemuck::cast::<Vec4, [u32; 4]>(vector.extend(priority)));
    }
}

/// The columns of a matrix, each followed by a word.
fn with_words(matrix: Mat3A, words: [u32; 3]) -> [[u32; 4]; 3] {
    std::array::from_fn(|at| {
        let [x, y, z] = Vec3A::to_array(&matrix.col(at)).map(f32::to_bits);
        [x, y, z, words[at]]
    })
}
