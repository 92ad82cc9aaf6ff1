//! What the shaders read of each placement and each mesh. None of it depends on the camera.

use std::{ops::Range, ptr::from_ref};

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec3A, Vec4};
use lodestone_formats::mesh;
use rustc_hash::FxHashMap;

use super::{
    heap::{BLOCK, InstanceHeap},
    model::PlacedMesh,
    object::{Lattice, Object},
};
use crate::render::{
    device::{Gpu, RenderError},
    frame::Bounds,
};

/// The bits of [`Cullable::state`], as in model/culling.wesl.
const LOD_MASK: u32 = 0xff;
const WAS_VISIBLE: u32 = 1 << 8;
const CASTS_SHADOW: u32 = 1 << 9;

/// `Instance` in model/types.wesl: one mesh in one place.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Instance {
    rows: [[f32; 4]; 3],
    origin: Vec3,
    object: u32,
    position_offset: [f32; 3],
    position_scale: f32,
    uv_offsets: [[f32; 2]; 2],
    uv_scales: [f32; 2],
    has_tangents: u32,
    first_joint: u32,
    first_morph: u32,
    morph_count: u32,
    padding: [u32; 2],
}

/// `Cullable` in model/culling.wesl: what decides where an instance is drawn, and at which level.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Cullable {
    /// The placement's place in the world. The other points are relative to it.
    origin: Vec3,
    /// From the mesh's units to metres.
    pub scale: f32,
    centre: Vec3,
    near: f32,
    half: Vec3,
    far: f32,
    /// It is shown while the camera is between `near` and `far` from this point.
    pivot: Vec3,
    state: u32,
}

const _: () = assert!(size_of::<Object>() == BLOCK && size_of::<Instance>() == BLOCK);

impl Instance {
    /// What all the instances of a mesh have in common.
    pub fn template(mesh: &mesh::Mesh) -> Self {
        Self {
            position_offset: mesh.position_grid.offset,
            position_scale: mesh.position_grid.scale(),
            uv_offsets: mesh.uv_grids.map(|grid| grid.offset),
            uv_scales: mesh.uv_grids.map(|grid| grid.scale()),
            has_tangents: mesh.attributes.tangents.into(),
            ..Self::zeroed()
        }
    }
}

impl Cullable {
    pub(super) fn new(origin: Vec3, bounds: &Bounds, scale: f32, casts_shadow: bool) -> Self {
        Self {
            origin,
            scale,
            centre: bounds.centre.into(),
            half: bounds.half.into(),
            near: 0.0,
            far: f32::MAX,
            pivot: Vec3::ZERO,
            // After the coarsest possible level, the first pick is the one that no history would give.
            state: LOD_MASK | WAS_VISIBLE | if casts_shadow { CASTS_SHADOW } else { 0 },
        }
    }

    pub(super) fn set_bounds(&mut self, bounds: &Bounds) {
        (self.centre, self.half) = (bounds.centre.into(), bounds.half.into());
    }

    /// The placement's place in the world.
    pub(super) fn origin(&self) -> Vec3 {
        self.origin
    }

    pub fn show_within(&mut self, pivot: Vec3, distances: Range<f32>) {
        (self.pivot, self.near, self.far) = (pivot, distances.start, distances.end.min(f32::MAX));
    }

    /// Its box, relative to `eye`.
    pub fn bounds(&self, eye: Vec3) -> Bounds {
        Bounds { centre: Vec3A::from(self.centre + (self.origin - eye)), half: self.half.into() }
    }

    /// Whether its level of an artist's LOD group is the one for `eye`.
    pub(super) fn is_shown(&self, eye: Vec3, orthographic_distance: Option<f32>) -> bool {
        let distance = || (self.pivot + (self.origin - eye)).length();
        (self.near..self.far).contains(&orthographic_distance.unwrap_or_else(distance))
    }

    pub(super) fn casts_shadow(&self) -> bool {
        self.state & CASTS_SHADOW != 0
    }

    /// The level that was picked last, resident or not.
    pub fn lod(&self) -> u8 {
        self.state as u8
    }

    pub fn set_lod(&mut self, lod: u8) {
        self.state = self.state & !LOD_MASK | u32::from(lod);
    }
}

/// Instances in a row in the heap.
#[derive(Clone, Copy)]
pub(crate) struct InstanceRun {
    /// The key that they were added with.
    pub key: u32,
    pub first_instance: u32,
    pub first_cullable: u32,
    pub count: u32,
}

/// Where [`Records`] are in the heap.
#[derive(Default)]
pub(crate) struct Uploaded {
    pub blocks: Range<u32>,
    pub first_object: u32,
    /// One for each key that was used, in their order.
    pub runs: Vec<InstanceRun>,
    /// The number of each instance, in the order in which they were added.
    pub numbers: Vec<u32>,
}

/// Instances on their way to the heap.
#[derive(Default)]
pub(crate) struct Records {
    pub objects: Vec<Object>,
    keys: Vec<u32>,
    instances: Vec<Instance>,
    cullables: Vec<Cullable>,
    /// Three rows for each joint, and two for each morph target that has a weight.
    deformations: Vec<[u32; 4]>,
    /// Templates with their deformations, by the addresses of a node, its part and a pose.
    deformed: FxHashMap<[usize; 3], Instance>,
    staging: Vec<u8>,
}

impl Records {
    /// What an instance adds to an upload, apart from its object and its deformations.
    pub const INSTANCE_BYTES: usize = size_of::<Instance>() + size_of::<Cullable>();

    pub fn with_capacity(instances: usize) -> Self {
        Self {
            keys: Vec::with_capacity(instances),
            instances: Vec::with_capacity(instances),
            cullables: Vec::with_capacity(instances),
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.instances.len()
    }

    /// Adds an object, and returns its place among these.
    pub fn push_object(&mut self, object: Object) -> usize {
        self.objects.push(object);
        self.objects.len() - 1
    }

    /// Adds a lattice's objects, with no light yet, and returns the place of the first.
    pub fn push_lattice(&mut self, lattice: &Lattice, tint: Vec4) -> usize {
        let first = self.objects.len();
        self.objects.resize(first + lattice.object_count(), Object::new(tint, None));
        first
    }

    /// Adds an instance. Those with the same `key`, which should be small, end up in a row.
    pub fn push(&mut self, key: u32, placed: &PlacedMesh<'_>, object: usize) {
        let part = placed.part;
        let template = if part.is_deformed() { self.deform(placed) } else { part.template };
        let (origin, object) = (placed.cullable.origin, object as u32);
        self.keys.push(key);
        self.instances.push(Instance {
            rows: rows(placed.transform.into()),
            origin,
            object,
            ..template
        });
        self.cullables.push(placed.cullable);
    }

    /// Stores a node's joints and morph weights, once for all its instances in one pose.
    fn deform(&mut self, &PlacedMesh { node, part, pose, .. }: &PlacedMesh<'_>) -> Instance {
        let key = [from_ref(node).addr(), from_ref(&**part).addr(), from_ref(pose).addr()];
        *self.deformed.entry(key).or_insert_with(|| {
            let Some(asset) = part.mesh.upgrade() else { return part.template };
            let (mesh, (joints, weights)) = (asset.descriptor(), node.deformation(pose));
            let deformations = &mut self.deformations;
            let first_joint = deformations.len() as u32;
            let used = joints.iter().take(mesh.joint_bounds.len());
            let joint_rows = used.flat_map(|&joint| rows(joint));
            deformations.extend(joint_rows.map(|row| row.map(f32::to_bits)));

            let first_morph = deformations.len() as u32;
            let targets = mesh.morph_targets.iter().zip(weights);
            for (target, &weight) in targets.filter(|(_, weight)| **weight != 0.0) {
                let scales = [target.position_scale, mesh::MorphTarget::NORMAL_SCALE];
                let [position, normal] = scales.map(|scale| (scale * weight).to_bits());
                deformations.extend([
                    [target.first_vertex, target.vertex_count, target.first_delta, 0],
                    [position, normal, 0, 0],
                ]);
            }
            let morph_count = (deformations.len() as u32 - first_morph) / 2;
            Instance { first_joint, first_morph, morph_count, ..part.template }
        })
    }

    /// Moves everything to the heap with one write: objects, instances, cullables, deformations.
    pub fn upload(&mut self, gpu: &Gpu, heap: &mut InstanceHeap) -> Result<Uploaded, RenderError> {
        let uploaded = self.write(gpu, heap);
        self.objects.clear();
        self.keys.clear();
        self.instances.clear();
        self.cullables.clear();
        self.deformations.clear();
        self.deformed.clear();
        self.staging.clear();
        uploaded
    }

    fn write(&mut self, gpu: &Gpu, heap: &mut InstanceHeap) -> Result<Uploaded, RenderError> {
        let (objects, count) = (self.objects.len(), self.len());
        if count == 0 {
            return Ok(Uploaded::default());
        }
        let size = objects * BLOCK + count * Self::INSTANCE_BYTES + self.deformations.len() * 16;
        let blocks = heap.allocate(gpu, size)?;
        // Each kind of record is numbered as if it filled the heap alone.
        let first_object = blocks.start;
        let first_instance = first_object + objects as u32;
        let first_cullable = (first_instance + count as u32) * 2;
        let first_deformation = (first_cullable + count as u32) * 4;

        // A counting sort, which keeps the order within each key.
        let mut next = vec![0; self.keys.iter().max().map_or(0, |&key| key as usize + 1)];
        self.keys.iter().for_each(|&key| next[key as usize] += 1);
        let (mut runs, mut end) = (Vec::new(), 0);
        for (key, next) in (0..).zip(&mut next).filter(|(_, count)| **count > 0) {
            let count = std::mem::replace(next, end);
            let (first_instance, first_cullable) = (first_instance + end, first_cullable + end);
            runs.push(InstanceRun { key, first_instance, first_cullable, count });
            end += count;
        }
        let (mut sorted, mut numbers) = (vec![0; count], Vec::with_capacity(count));
        for (index, &key) in self.keys.iter().enumerate() {
            let place = &mut next[key as usize];
            sorted[*place as usize] = index;
            numbers.push(first_instance + *place);
            *place += 1;
        }

        let staging = &mut self.staging;
        staging.reserve(size);
        staging.extend_from_slice(bytemuck::cast_slice(&self.objects));
        for &index in &sorted {
            let instance = &mut self.instances[index];
            instance.object += first_object;
            instance.first_joint += first_deformation;
            instance.first_morph += first_deformation;
            staging.extend_from_slice(bytemuck::bytes_of(instance));
        }
        for &index in &sorted {
            staging.extend_from_slice(bytemuck::bytes_of(&self.cullables[index]));
        }
        staging.extend_from_slice(bytemuck::cast_slice(&self.deformations));
        heap.write(gpu, blocks.start, staging);
        Ok(Uploaded { blocks, first_object, runs, numbers })
    }
}

fn rows(matrix: Mat4) -> [[f32; 4]; 3] {
    let [x, y, z, _] = matrix.transpose().to_cols_array_2d();
    [x, y, z]
}
