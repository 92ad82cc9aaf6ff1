//! Meshes.

use std::{any::TypeId, sync::Arc};

use glam::Vec3;
use lodestone_formats::{
    Bytes, Span,
    mesh::{self, Decoded, Stream},
};

use crate::{
    Asset, BlobReader, LoadContext, Result,
    residency::{Ladder, Level, Resident, Rung},
};

/// The LODs that together fit in this many bytes come first and never leave.
const COARSE_BYTES: u64 = 16 << 10;

/// A LOD is loaded this many times further away than where it is first drawn, so that it is there
/// in time.
const LEAD: f32 = 1.5;

/// A mesh. Its vertices stay in the build until the GPU or the game asks for them.
#[derive(Debug)]
pub struct Mesh {
    layout: Arc<MeshLayout>,
    reader: BlobReader,
    pub(crate) resident: Resident<()>,
}

#[derive(Debug)]
struct MeshLayout {
    descriptor: mesh::Mesh,
    /// Where the payload starts in the blob.
    payload: u64,
}

impl Mesh {
    /// The bounds, levels of detail and layout.
    pub fn descriptor(&self) -> &mesh::Mesh {
        &self.layout.descriptor
    }

    /// The vertices and indices, for a renderer of the game's own. This reads the build and blocks.
    pub fn read(&self) -> Result<MeshData> {
        self.layout.read(&self.reader, 0).map(MeshData)
    }

    /// The finest level, with a tree over it. This blocks like [`Mesh::read`].
    #[cfg(feature = "collision")]
    pub(crate) fn read_as_collider(&self) -> Result<lodestone_formats::collision::DrawnMesh> {
        Ok(lodestone_formats::collision::DrawnMesh::new(self.descriptor(), &self.read()?.0)?)
    }

    /// Says how many pixels one of the mesh's units covers at its nearest point, so that it keeps
    /// only the LODs that stray by under a pixel. Call it each frame, for each use: the largest counts.
    ///
    /// [`Model::want`](crate::Model::want) works that out, for the textures too.
    pub fn want(&self, pixels_per_unit: f32) {
        self.resident.speak_for();
        self.need(pixels_per_unit, 1.0);
    }

    /// What the attached [sink](crate::residency::Sink) has made of it.
    pub fn stored<S: Asset>(&self) -> Option<Arc<S>> {
        self.resident.stored()
    }

    /// [`Mesh::want`] for the built-in renderer, whose LODs may stray by `lod_error` pixels. What
    /// the game holds of the mesh stays whole.
    pub(crate) fn need(&self, pixels_per_unit: f32, lod_error: f32) {
        self.resident.need(pixels_per_unit / lod_error, self.size_on_screen(pixels_per_unit));
    }

    /// A submesh's units under one of each UV set, along U and V. Where that is unknown it is infinite.
    pub(crate) fn uv_densities(&self, submesh: usize) -> [[f32; 2]; 2] {
        [0, 1].map(|set| self.descriptor().uv_density(submesh, set).unwrap_or([f32::INFINITY; 2]))
    }

    pub(crate) fn size_on_screen(&self, pixels_per_unit: f32) -> f32 {
        let bounds = self.descriptor().bounds;
        pixels_per_unit * Vec3::from(bounds.max).distance(bounds.min.into())
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let head = cx.head()?;
        let descriptor = mesh::Mesh::read(&head)?;
        // A rung's detail is in pixels for one of the mesh's units.
        let rungs = descriptor.lods.iter().enumerate().map(|(number, lod)| Rung {
            bytes: descriptor.level_bytes(number),
            detail: 1.0 / (LEAD * lod.error),
            side: 0,
        });
        let ladder =
            Ladder { is_usable_in_part: false, ..Ladder::new(rungs.collect(), COARSE_BYTES) };
        let layout =
            Arc::new(MeshLayout { descriptor, payload: head.range(Span::default())?.start });
        let old = cx.old_value::<Self>();
        Ok(Self {
            resident: cx.share(
                TypeId::of::<Self>(),
                layout.clone(),
                ladder,
                old.as_ref().map(|old| &old.resident),
            ),
            reader: cx.reader(),
            layout,
        })
    }
}

impl MeshLayout {
    fn read(&self, reader: &BlobReader, lod: usize) -> Result<Decoded> {
        let len = u64::from(self.descriptor.level_span(lod).len);
        let stored = reader.read(self.payload..self.payload + len)?;
        Ok(self.descriptor.decode_level(lod, stored)?)
    }
}

/// A mesh's buffers, decoded, in the layout that [`formats::mesh`](crate::formats::mesh) describes.
#[derive(Clone, Debug)]
pub struct MeshData(Decoded);

impl MeshData {
    /// One stream; empty if the mesh lacks it.
    pub fn stream(&self, stream: Stream) -> &Bytes {
        &self.0.streams[stream as usize]
    }

    /// The indices of one level of detail; 0 is the finest.
    pub fn indices(&self, lod: usize) -> Option<&Bytes> {
        self.0.indices.get(lod)
    }
}

/// A mesh that a sink is asked for; see [`Level::as_mesh`].
pub struct MeshLevel<'a> {
    layout: &'a MeshLayout,
    level: &'a Level<'a>,
}

impl MeshLevel<'_> {
    /// The bounds, levels of detail and layout.
    pub fn descriptor(&self) -> &mesh::Mesh {
        &self.layout.descriptor
    }

    /// Reads, checks and decodes the wanted LOD and the coarser ones, with only their vertices.
    pub fn read(&self) -> Result<Decoded> {
        self.layout.read(self.level.reader, self.level.number() as usize)
    }
}

impl Level<'_> {
    /// The mesh, if this is a level of one.
    pub fn as_mesh(&self) -> Option<MeshLevel<'_>> {
        let layout: &Arc<MeshLayout> = self.layout.downcast_ref()?;
        Some(MeshLevel { layout, level: self })
    }
}
