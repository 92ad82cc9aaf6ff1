//! The static meshes and lamps of a scene, as the rays of a relight meet them.
//!
//! Each ray is first walked through the voxels. The line from its start to where it ended is then
//! tested against the triangles.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use glam::{IVec3, Vec3};
use lodestone_formats::{
    Bytes, FormatError,
    chunk::{ByGroup, Rgb9e5},
    world::World,
};
use lodestone_light::{
    GroupLight, MeshRays, VoxelFace, arrays,
    mesh::{Aabb, Lamp, Line, Patch, Scenery, SceneryCaster},
    rays::Receiver,
    rgb::{self, Rgb},
    trace::Ray,
};

use super::{
    Cell, RelightJob, Relighter,
    meshes::{Meshes, MeshesAround},
    reader::{LongRay, WorldReader},
};

/// Rays start this many voxels above a face, and go on this far past one, so that a triangle which
/// lies in its plane never comes between.
const LIFT: f32 = 0.004;

/// Emissive triangles within this many voxels of each other count as one source of light.
const SOURCE_SIZE: f32 = 8.0;

/// The meshes and lamps that a world was lit with. Cloning is cheap.
#[derive(Clone)]
pub struct WorldScenery(pub(crate) Arc<StoredScenery>);

pub(crate) struct StoredScenery {
    /// Two arrays: the chunks whose light the meshes have changed, sorted, and a [`Scenery`].
    bytes: Bytes,
    changed: Vec<Cell>,
    pub(crate) voxel_size: f32,
    /// Made by the first relight, with its sources of light.
    built: OnceLock<(Scenery, Vec<Lamp>)>,
}

impl WorldScenery {
    /// The name of the raw asset that holds the scenery of the world called `world`, which needs it.
    pub fn name(world: &str) -> String {
        format!("{world}/scenery")
    }

    /// Checks the bytes of that asset.
    pub fn parse(world: &World, bytes: Bytes) -> Result<Self, FormatError> {
        let changed =
            arrays::copy(&bytes, 0).filter(|_| Scenery::is_valid(arrays::array(&bytes, 1)));
        let changed =
            changed.ok_or_else(|| FormatError::damaged("a world's scenery is invalid"))?;
        let (voxel_size, built) = (world.voxel_size, OnceLock::new());
        Ok(Self(Arc::new(StoredScenery { bytes, changed, voxel_size, built })))
    }

    pub(crate) fn join(changed: &[Cell], scenery: &[u8]) -> Bytes {
        arrays::join(&[bytemuck::cast_slice(changed), scenery]).into()
    }
}

impl fmt::Debug for WorldScenery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "WorldScenery({} bytes)", self.0.bytes.len())
    }
}

impl Relighter {
    /// Has its rays meet the meshes and lamps of a scene.
    pub fn with_scenery(self, scenery: &WorldScenery) -> Self {
        Self { meshes: Some(scenery.0.clone()), ..self }
    }
}

impl StoredScenery {
    pub(crate) fn built(&self) -> &(Scenery, Vec<Lamp>) {
        self.built.get_or_init(|| {
            let scenery = Scenery::from_bytes(arrays::array(&self.bytes, 1));
            let scenery = scenery.expect("its bytes have been checked");
            let sources = scenery.sources(SOURCE_SIZE * self.voxel_size);
            (scenery, sources)
        })
    }

    /// A point in metres, given in voxels from the lowest corner of `cell`.
    fn point(&self, cell: Cell, offset: Vec3) -> Vec3 {
        (IVec3::from(cell).as_vec3() + offset) * self.voxel_size
    }

    /// The same line, in voxels.
    pub(crate) fn in_voxels(&self, line: Line) -> LongRay {
        let origin = line.origin / self.voxel_size;
        let start = origin.floor();
        let (origin, direction) = ((origin - start).into(), line.direction.into());
        LongRay { start: start.as_ivec3().into(), origin, direction }
    }

    fn patch(&self, receiver: &Receiver) -> Patch {
        let normal = IVec3::from(receiver.facing.normal()).as_vec3();
        let [_, u, v] = receiver.facing.axes();
        let (depth, half) = if receiver.is_probe { (0.0, 0.0) } else { (0.5 - LIFT, 0.48) };
        Patch {
            position: self.point(receiver.cell, 0.5 - normal * depth),
            normal,
            half_edges: [u, v].map(|axis| Vec3::AXES[axis] * half * self.voxel_size),
        }
    }
}

impl Meshes for StoredScenery {
    fn are_far_from(&self, position: Cell) -> bool {
        let mut around = crate::Bounds::of_cell(position).grow(1).cells();
        around.all(|near| self.changed.binary_search(&near).is_err())
    }

    fn source_count(&self) -> usize {
        self.built().1.len()
    }

    fn aim_from_source(&self, nth: usize, line: &mut LongRay) -> (f32, f32) {
        let lamp = &self.built().1[nth];
        let (towards, share) = lamp.seen_from(self.point(line.start, line.origin.into()));
        line.direction = (-towards.direction).into();
        (share * rgb::brightness(lamp.intensity), towards.length / self.voxel_size)
    }

    fn around<'a>(&'a self, receivers: &'a [Receiver]) -> Box<dyn MeshesAround + 'a> {
        let mut patches: Vec<_> = receivers.iter().map(|receiver| self.patch(receiver)).collect();
        let bounds = Aabb::around(patches.iter().map(|patch| patch.position));
        let mut caster = SceneryCaster::new(&self.built().0, bounds.grow(self.voxel_size));
        let pins = patches.iter_mut().zip(receivers).map(|(patch, receiver)| {
            let pin = if receiver.is_probe { None } else { caster.pin(patch) };
            if let Some(position) = pin {
                *patch = Patch { position, half_edges: [Vec3::ZERO; 2], ..*patch };
            }
            pin.is_some()
        });
        let (is_pinned, found) = (pins.collect(), GroupLight::new(receivers.len()));
        Box::new(Around { scenery: self, caster, receivers, patches, is_pinned, found })
    }
}

struct Around<'a> {
    scenery: &'a StoredScenery,
    caster: SceneryCaster<'a>,
    receivers: &'a [Receiver],
    patches: Vec<Patch>,
    /// Whether a mesh cuts each face, so that it is measured at one point.
    is_pinned: Vec<bool>,
    /// The sum over each receiver's rays of the light that they have found on meshes.
    found: GroupLight,
}

impl Around<'_> {
    /// The line of a ray that ends after this many voxels, or never.
    fn line(&self, receiver: usize, ray: Ray, length: Option<f32>) -> Line {
        let (cell, patch) = (self.receivers[receiver].cell, &self.patches[receiver]);
        let (start, direction) = (Vec3::from(ray.origin), Vec3::from(ray.direction));
        let lifted = || self.scenery.point(cell, start + patch.normal * LIFT);
        let origin = if self.is_pinned[receiver] { patch.position } else { lifted() };
        match length {
            Some(length) => {
                Line::between(origin, self.scenery.point(cell, start + direction * length))
            }
            None => Line::ray(origin, direction),
        }
    }
}

impl MeshRays for Around<'_> {
    fn transmittance(&mut self, receiver: usize, ray: Ray, length: Option<f32>) -> Rgb {
        self.caster.transmittance(self.line(receiver, ray, length))
    }

    fn follow(
        &mut self,
        receiver: usize,
        ray: Ray,
        end: Option<VoxelFace>,
        tint: Rgb,
    ) -> Option<Rgb> {
        let length = end.map(|(voxel, facing)| {
            let axis = facing.axes()[0];
            let plane =
                voxel[axis] + i32::from(facing.is_positive()) - self.receivers[receiver].cell[axis];
            (plane as f32 - ray.origin[axis]) / ray.direction[axis] + LIFT
        });
        let (line, normal) = (self.line(receiver, ray, length), self.patches[receiver].normal);
        let passed = self.caster.follow(line, normal, |group, light| {
            rgb::add_scaled(&mut self.found.group_mut(group)[receiver], rgb::mul(light, tint), 1.0);
        });
        passed.map(|passed| rgb::mul(passed, tint))
    }
}

impl MeshesAround for Around<'_> {
    fn joins(&mut self, receiver: usize, voxel: Cell) -> bool {
        let own = self.receivers[receiver];
        let cell = (IVec3::from(voxel) + IVec3::from(own.facing.normal())).into();
        let other = self.scenery.patch(&Receiver { cell, ..own });
        let line = Line::between(self.patches[receiver].position, other.position);
        !self.is_pinned[receiver] && self.caster.transmittance(line) != rgb::BLACK
    }

    fn add_direct(&mut self, job: &RelightJob, rays: u32, light: &mut GroupLight) {
        let mut reader = WorldReader::new(job);
        for (receiver, patch) in self.patches.iter().enumerate() {
            let passes = |line: Line| {
                let length = line.length / self.scenery.voxel_size - LIFT;
                let (end, tint) =
                    reader.pass_glass(self.scenery.in_voxels(line), 0.0..length, rgb::WHITE);
                if end.is_some() { rgb::BLACK } else { tint }
            };
            self.caster.direct(patch, rays, passes, |group, arriving| {
                rgb::add_scaled(&mut light.group_mut(group)[receiver], arriving, 1.0);
            });
        }
    }

    fn reflected(&self, rays: u32) -> ByGroup<Rgb9e5> {
        let groups = self.found.iter().map(|(group, sums)| {
            let means = sums.iter().zip(self.receivers).map(|(&sum, receiver)| {
                Rgb9e5::new(rgb::scale(sum, 1.0 / receiver.ray_count(rays) as f32))
            });
            (group, means.collect())
        });
        groups.collect()
    }
}
