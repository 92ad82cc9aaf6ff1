//! One frame's groups of instances that can share calls, with what they have on the GPU now.
//!
//! Groups and materials are numbered as the frame first names them, seen or not. Calls are sorted by
//! those numbers, so neither a turn nor the order of loading changes which of two coplanar surfaces
//! is drawn last.

use std::{ops::Range, sync::Arc};

use lodestone_formats::{
    AssetId,
    mesh::{self, IndexWidth, Stream},
};
use rustc_hash::FxHashSet;

use super::part::{KnownMaterial, Part};
use crate::{
    Mesh,
    gpu::{GpuMesh, MeshPlace},
    render::{
        device::{Gpu, GroupLayout, bindings},
        frame::{DrawContext, ViewSet},
        materials::{Materials, ReadyMaterial, VertexLayout},
    },
};

/// The number of a material that is not on the GPU.
const NOT_READY: u32 = u32::MAX;

/// The instances of one part that are mirrored, or those that are not.
pub(crate) struct Group {
    part: Arc<Part>,
    mirrored: bool,
    /// Whether a material's shader may move vertices, also out of the mesh's bounds.
    pub moves_vertices: bool,
    /// The views that may see any of it. There are none unless it has a `mesh`.
    pub views: ViewSet,
    pub mesh: Option<ReadyMesh>,
}

/// A mesh that is on the GPU, and that some view may see.
pub(crate) struct ReadyMesh {
    asset: Arc<Mesh>,
    resident: Arc<GpuMesh>,
    pub place: MeshPlace,
    pub morphs: Option<wgpu::BindGroup>,
    /// Where its levels start in [`Groups::levels`].
    first_level: usize,
    /// How many of its pieces do not blend.
    pub solid_pieces: u32,
}

/// What an instance draws at one level, apart from what blends.
#[derive(Clone, Copy, Default)]
pub(crate) struct LevelSize {
    pub triangles: u32,
    pub pieces: u32,
}

/// What decides a piece's pipelines and its material, with what is costliest to change first.
/// Cut-outs sort after what is opaque, which hides some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Shading {
    pub cutout: bool,
    pub vertices: VertexLayout,
    pub mirrored: bool,
    /// An index into [`Groups::materials`].
    pub material: u32,
}

/// A submesh of a group. Pieces sort into the order in which they are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Piece {
    pub shading: Shading,
    pub wide_indices: bool,
    pub group: u32,
    pub submesh: u32,
}

pub(crate) struct Groups {
    pub all: Vec<Group>,
    pub materials: Vec<ReadyMaterial>,
    /// Those of all groups, seen or not.
    pub shadings: FxHashSet<Shading>,
    /// Those that do not blend, of the groups that have a mesh.
    pub solid_pieces: Vec<Piece>,
    levels: Vec<LevelSize>,
    frame: u32,
    /// Whether the frame has a baked scene, and the gains of its emissive materials where those are not 1.
    pub has_bake: bool,
    pub glows: Vec<(AssetId, f32)>,
    pub material_cache: Materials,
    pub instance_layout: GroupLayout,
    pub morph_layout: GroupLayout,
}

impl Groups {
    pub fn new(gpu: &Gpu) -> Self {
        let per_vertex = (wgpu::ShaderStages::VERTEX, bindings::STORAGE);
        let per_object = (wgpu::ShaderStages::FRAGMENT, bindings::STORAGE);
        Self {
            all: Vec::new(),
            materials: Vec::new(),
            shadings: FxHashSet::default(),
            solid_pieces: Vec::new(),
            levels: Vec::new(),
            frame: 1,
            has_bake: false,
            glows: Vec::new(),
            material_cache: Materials::new(gpu),
            instance_layout: GroupLayout::new(
                gpu,
                "instances",
                &[per_vertex, per_vertex, per_object, per_object],
            ),
            morph_layout: GroupLayout::new(gpu, "morph deltas", &[per_vertex]),
        }
    }

    /// The number of a part's group, which is added the first time.
    #[inline]
    pub fn number(&mut self, cx: &DrawContext<'_>, part: &Arc<Part>, mirrored: bool) -> u32 {
        let slot = &part.group_slots[usize::from(mirrored)];
        slot.get(self.frame).unwrap_or_else(|| slot.set(self.frame, self.add(cx, part, mirrored)))
    }

    /// Notes that `views` may see a group. Returns false if its mesh is not on the GPU.
    #[inline]
    pub fn show(&mut self, gpu: &Gpu, number: u32, views: ViewSet) -> bool {
        let has_mesh = self[number].mesh.is_some() || self.find_mesh(gpu, number).is_some();
        if has_mesh {
            let group = &mut self.all[number as usize];
            group.views = group.views | views;
        }
        has_mesh
    }

    /// The size of each level of a mesh, finest first.
    pub fn levels(&self, group: &Group) -> &[LevelSize] {
        let of = |mesh: &ReadyMesh| &self.levels[mesh.first_level..][..group.lod_count()];
        group.mesh.as_ref().map_or(&[], of)
    }

    /// A group's pieces that blend, or those that do not.
    pub fn pieces(&self, number: u32, blends: bool) -> impl Iterator<Item = Piece> {
        let group = &self[number];
        let mesh = group.mesh.as_ref().map(ReadyMesh::descriptor);
        let submeshes = mesh.map_or(0, |mesh| mesh.submeshes.len() as u32);
        (0..submeshes).zip(&group.part.submeshes).filter_map(move |(submesh, known)| {
            let material = known.material.slot.get(self.frame)?;
            let traits = self.materials.get(material as usize)?.traits;
            (traits.blends == blends).then_some(Piece {
                shading: Shading {
                    cutout: traits.cutout,
                    vertices: group.part.vertices,
                    mirrored: group.mirrored,
                    material,
                },
                wide_indices: mesh?.index_width == IndexWidth::U32,
                group: number,
                submesh,
            })
        })
    }

    /// The mesh of a piece.
    pub fn mesh(&self, piece: &Piece) -> &ReadyMesh {
        self[piece.group].mesh.as_ref().expect("only groups with a mesh have pieces")
    }

    /// Lets go of the frame's assets, so that they can be unloaded.
    pub fn end_frame(&mut self) {
        self.all.clear();
        self.materials.clear();
        self.shadings.clear();
        self.solid_pieces.clear();
        self.levels.clear();
        self.material_cache.end_frame();
        self.frame = self.frame.checked_add(1).unwrap_or(1);
    }

    fn add(&mut self, cx: &DrawContext<'_>, part: &Arc<Part>, mirrored: bool) -> u32 {
        let mut moves_vertices = false;
        for submesh in &part.submeshes {
            let material = self.material(cx, &submesh.material);
            let Some(ReadyMaterial { traits, .. }) = self.materials.get(material as usize) else {
                continue;
            };
            moves_vertices |= traits.moves_vertices;
            let (cutout, vertices) = (traits.cutout, part.vertices);
            self.shadings.insert(Shading { cutout, vertices, mirrored, material });
        }
        if moves_vertices && let Some(mesh) = part.mesh.upgrade() {
            // The cooked errors say nothing of the levels that a shader's waves need, so allow none.
            mesh.need(f32::MIN_POSITIVE, 0.0);
        }
        let (part, views) = (part.clone(), ViewSet::NONE);
        self.all.push(Group { part, mirrored, moves_vertices, views, mesh: None });
        self.all.len() as u32 - 1
    }

    fn material(&mut self, cx: &DrawContext<'_>, known: &KnownMaterial) -> u32 {
        known.slot.get(self.frame).unwrap_or_else(|| {
            let layouts = [&self.instance_layout, &self.morph_layout];
            let asset = known.asset.upgrade();
            let glow = self.glows.iter().find(|glow| glow.0 == known.id).map_or(1.0, |glow| glow.1);
            let ready = asset.and_then(|asset| self.material_cache.get(cx, asset, glow, layouts));
            let number = if ready.is_some() { self.materials.len() as u32 } else { NOT_READY };
            self.materials.extend(ready);
            known.slot.set(self.frame, number)
        })
    }

    fn find_mesh(&mut self, gpu: &Gpu, number: u32) -> Option<()> {
        let part = &self[number].part;
        let asset = part.mesh.upgrade()?;
        let resident = asset.resident_gpu()?;
        let place = resident.place();
        let deltas = resident.stream_at(&place, Stream::Morphs).filter(|_| part.vertices.morphed);
        let morphs = deltas.map(|deltas| {
            let binding = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: deltas.buffer(),
                offset: deltas.offset(),
                size: wgpu::BufferSize::new(deltas.size()),
            });
            self.morph_layout.bind(gpu, [binding])
        });
        let first_level = self.levels.len();
        let mesh = ReadyMesh { asset, resident, place, morphs, first_level, solid_pieces: 0 };
        self.all[number as usize].mesh = Some(mesh);

        // List its solid pieces, and add up their sizes at each level.
        let mut pieces = std::mem::take(&mut self.solid_pieces);
        let first_piece = pieces.len();
        pieces.extend(self.pieces(number, false));
        let group = &mut self.all[number as usize];
        let (lod_count, mesh) = (group.lod_count(), group.mesh.as_mut()?);
        mesh.solid_pieces = (pieces.len() - first_piece) as u32;
        self.levels.extend(mesh.descriptor().lods[..lod_count].iter().map(|lod| {
            let mut size = LevelSize::default();
            for piece in &pieces[first_piece..] {
                let indices = lod.ranges[piece.submesh as usize].count;
                size.triangles = size.triangles.saturating_add(indices / 3);
                size.pieces += u32::from(indices > 0);
            }
            size
        }));
        self.solid_pieces = pieces;
        Some(())
    }
}

impl std::ops::Index<u32> for Groups {
    type Output = Group;

    fn index(&self, number: u32) -> &Group {
        &self.all[number as usize]
    }
}

impl Group {
    pub fn has_blended(&self) -> bool {
        self.part.has_blended
    }

    /// The error of each level but the first, in the mesh's own units.
    pub fn lod_errors(&self) -> &[f32] {
        self.part.lod_errors(self.moves_vertices)
    }

    pub fn lod_count(&self) -> usize {
        self.lod_errors().len() + 1
    }

    /// The finest level that may be drawn.
    pub fn finest_lod(&self) -> u8 {
        let finest = self.mesh.as_ref().map_or(0, |mesh| mesh.resident.finest_lod());
        finest.min(self.lod_count() - 1) as u8
    }

    /// The coarsest level whose error is within `allowed`, in the mesh's own units.
    pub fn coarsest_lod(&self, allowed: f32) -> u8 {
        self.lod_errors().iter().filter(|&&error| error < allowed).count() as u8
    }
}

impl ReadyMesh {
    pub fn descriptor(&self) -> &mesh::Mesh {
        self.asset.descriptor()
    }

    /// What to add to a piece's indices to find its vertices in the page.
    pub fn base_vertex(&self, piece: &Piece) -> u32 {
        self.place.first_vertex() + self.resident.base_vertex(piece.submesh as usize)
    }

    /// A piece's indices in the page; none for a level that is not resident.
    pub fn indices(&self, piece: &Piece, lod: usize) -> Range<u32> {
        if lod < self.resident.finest_lod() {
            return 0..0;
        }
        let mesh = self.descriptor();
        let range = mesh.lods[lod].ranges[piece.submesh as usize];
        let offset = self.resident.index_offset(&self.place, lod) / mesh.index_width.bytes() as u64;
        let first = offset as u32 + range.first;
        first..first + range.count
    }
}
