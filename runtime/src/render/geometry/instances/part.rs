//! What the renderer remembers of a mesh with its materials. None of it keeps an asset loaded.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use lodestone_formats::{
    AssetId,
    material::Alpha,
    mesh::{self, Stream},
};

use super::records::Instance;
use crate::{
    Material, Mesh,
    render::{frame::Bounds, materials::VertexLayout},
    sync::Mutex,
};

/// Where a shader moves vertices, a level is taken to stray by this share of its edges' length.
const WAVE_ERROR: f32 = 0.1;

/// A place in a table that is filled anew each frame. It spares a search for each use.
#[derive(Default)]
pub(super) struct FrameSlot(AtomicU64);

impl FrameSlot {
    /// The place, if it was set in `frame`. Frames count from 1.
    pub fn get(&self, frame: u32) -> Option<u32> {
        let bits = self.0.load(Relaxed);
        (bits >> 32 == u64::from(frame)).then_some(bits as u32)
    }

    pub fn set(&self, frame: u32, place: u32) -> u32 {
        self.0.store(u64::from(frame) << 32 | u64::from(place), Relaxed);
        place
    }
}

pub(super) struct KnownMaterial {
    pub id: AssetId,
    pub asset: Weak<Material>,
    pub slot: FrameSlot,
    pub need_slot: FrameSlot,
    blends: bool,
    has_shader: bool,
}

impl KnownMaterial {
    pub fn new(id: AssetId, material: &Arc<Material>) -> Self {
        Self {
            id,
            asset: Arc::downgrade(material),
            slot: FrameSlot::default(),
            need_slot: FrameSlot::default(),
            blends: material.descriptor().alpha == Alpha::Blend,
            has_shader: material.shader().is_some(),
        }
    }
}

pub(super) struct KnownSubmesh {
    pub material: Arc<KnownMaterial>,
    pub uv_densities: [[f32; 2]; 2],
}

/// A mesh with its materials. Any number of nodes, of any models, may show one.
// What every frame reads comes first, so that it takes few cache lines.
#[repr(C)]
pub(crate) struct Part {
    /// Its group in this frame, and the mirrored one.
    pub(super) group_slots: [FrameSlot; 2],
    pub(super) need_slot: FrameSlot,
    pub(super) submeshes: Vec<KnownSubmesh>,
    pub(super) diagonal: f32,
    pub(super) vertices: VertexLayout,
    pub has_blended: bool,
    pub has_shader: bool,
    pub(super) mesh: Weak<Mesh>,
    /// The error of each level but the first, and the same for a shader that moves vertices.
    errors: [Vec<f32>; 2],
    pub(super) bounds: Bounds,
    /// What its instances have in common.
    pub(super) template: Instance,
    /// Its materials on the lightmapped meshes that have stood in for its own.
    lightmapped: Mutex<Vec<Arc<Self>>>,
    largest_binding: u64,
}

impl Part {
    /// `largest_binding` is how many bytes of morph deltas the device can read.
    pub(super) fn new(
        asset: &Arc<Mesh>,
        materials: Vec<Arc<KnownMaterial>>,
        is_skinned: bool,
        largest_binding: u64,
    ) -> Self {
        let mesh = asset.descriptor();
        let mut vertices = VertexLayout::of(mesh).deformed_by(is_skinned);
        vertices.morphed &= mesh.stream_len(Stream::Morphs) <= largest_binding;
        let submesh =
            |(index, material)| KnownSubmesh { material, uv_densities: asset.uv_densities(index) };
        let diagonal = asset.size_on_screen(1.0);
        Self {
            mesh: Arc::downgrade(asset),
            diagonal,
            vertices,
            bounds: Bounds::new(mesh.bounds.min, mesh.bounds.max),
            template: Instance::template(mesh),
            errors: [false, true].map(|moves_vertices| lod_errors(mesh, diagonal, moves_vertices)),
            lightmapped: Mutex::default(),
            largest_binding,
            group_slots: Default::default(),
            need_slot: FrameSlot::default(),
            has_blended: materials.iter().any(|material| material.blends),
            has_shader: materials.iter().any(|material| material.has_shader),
            submeshes: materials.into_iter().enumerate().map(submesh).collect(),
        }
    }

    /// The part that has another mesh, which is not skinned, with the same materials.
    pub fn with_mesh(self: &Arc<Self>, mesh: &Arc<Mesh>) -> Arc<Self> {
        let shows_it = |part: &&Arc<Self>| part.mesh.as_ptr() == Arc::as_ptr(mesh);
        let mut known = self.lightmapped.lock();
        if let Some(part) = std::iter::once(self).chain(&*known).find(shows_it) {
            return part.clone();
        }
        known.retain(|part| part.mesh.strong_count() > 0);
        let materials = self.submeshes.iter().map(|submesh| submesh.material.clone()).collect();
        known.push_mut(Self::new(mesh, materials, false, self.largest_binding).into()).clone()
    }

    /// Whether it has coarser levels than the first.
    pub fn has_levels(&self) -> bool {
        !self.errors[0].is_empty()
    }

    /// The error of each level but the first, in the mesh's own units.
    pub(super) fn lod_errors(&self, moves_vertices: bool) -> &[f32] {
        &self.errors[usize::from(moves_vertices)]
    }

    pub(super) fn is_deformed(&self) -> bool {
        self.vertices.skinned || self.vertices.morphed
    }
}

fn lod_errors(mesh: &mesh::Mesh, diagonal: f32, moves_vertices: bool) -> Vec<f32> {
    let error = |lod: &mesh::Lod| {
        let edge_length = diagonal / (lod.index_count.max(3) as f32 / 3.0).sqrt();
        if moves_vertices {
            // The cooked error knows nothing of waves: flat water would lose its vertices at once.
            lod.error.max(WAVE_ERROR * edge_length)
        } else {
            lod.error
        }
    };
    mesh.lods[1..].iter().take(255).map(error).collect()
}
