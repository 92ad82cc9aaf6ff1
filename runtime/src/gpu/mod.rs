//! Budgeted upload to the game's own `wgpu` device.
//!
//! Workers read and decode; [`Assets::update`] only copies bytes that are in memory already, and no
//! more of them than the frame's budget. This is a [sink](crate::residency::Sink), so it
//! gets the levels that are needed, and a lost device costs only another upload.
//!
//! Textures and meshes are built in. A game's own kind joins them through [`Upload`].

mod decoder;
mod mesh;
mod platform;
mod refusal;
mod sink;
mod texture;
mod upload;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

#[cfg(feature = "render")]
pub(crate) use self::mesh::MeshPlace;
pub(crate) use self::refusal::{Verdict, awaiting_verdict};
pub use self::{
    decoder::TextureDecoder,
    mesh::GpuMesh,
    platform::Textures,
    texture::{GpuTexture, texture_format},
    upload::{Upload, Uploader},
};
use self::{mesh::MeshPool, sink::WgpuSink};
pub use crate::residency::{Resident, Step};
use crate::{Assets, Mesh, Texture};

/// The texture compression that `adapter` has. Ask for it when making the device.
pub fn wanted_features(adapter: &wgpu::Adapter) -> wgpu::Features {
    let compression = wgpu::Features::TEXTURE_COMPRESSION_BC
        | wgpu::Features::TEXTURE_COMPRESSION_ASTC
        | wgpu::Features::TEXTURE_COMPRESSION_ASTC_HDR;
    adapter.features() & compression
}

/// The device that assets are uploaded to.
#[derive(Clone, Debug)]
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    epoch: u64,
    max_texture_side: u32,
    meshes: Arc<MeshPool>,
}

impl Gpu {
    fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self {
            device: device.clone(),
            queue: queue.clone(),
            epoch: unique_number(),
            max_texture_side: device.limits().max_texture_dimension_2d,
            meshes: Arc::new(MeshPool::new(device)),
        }
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// Its queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// A number that is new at each [`Assets::attach_gpu`]: when it changes, remake your own buffers.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }
}

/// A number that no other call in this process gets, so that caches may mix several [`Assets`].
fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

/// The GPU (feature `gpu`).
impl Assets {
    /// Uploads to this device from now on. An asset is then ready only once it is on the GPU; for a
    /// texture, once its coarse mips are.
    ///
    /// After a device is lost, call this with the new one. Handles stay valid and ready, and each
    /// asset's `gpu()` is `None` until it has been uploaded again.
    pub fn attach_gpu(&self, device: &wgpu::Device, queue: &wgpu::Queue) {
        self.attach_sink(WgpuSink::new(Gpu::new(device, queue), None));
    }

    /// [`Assets::attach_gpu`], with a decoder for the textures whose format the device lacks.
    pub fn attach_gpu_with_decoder(
        &self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        decoder: impl TextureDecoder,
    ) {
        self.attach_sink(WgpuSink::new(Gpu::new(device, queue), Some(Arc::new(decoder))));
    }

    /// The attached device.
    pub fn gpu(&self) -> Option<Gpu> {
        Some(self.sink::<WgpuSink>()?.gpu.clone())
    }
}

impl Texture {
    /// The mips that are on the GPU now. `None` with no device, or until a new one has them.
    pub fn gpu(&self) -> Option<Arc<GpuTexture>> {
        self.stored()
    }
}

impl Mesh {
    /// The mesh on the GPU. `None` with no device, or until a new one has it.
    ///
    /// It has every LOD, unless the game has said what it needs of this mesh. If the built-in
    /// renderer has kept only coarse ones, this asks for the rest and is `None` until they are there.
    pub fn gpu(&self) -> Option<Arc<GpuMesh>> {
        let must_be_whole = self.resident.hold_whole();
        self.resident_gpu().filter(|mesh| !must_be_whole || mesh.finest_lod() == 0)
    }

    /// The LODs that are on the GPU now.
    pub(crate) fn resident_gpu(&self) -> Option<Arc<GpuMesh>> {
        self.stored()
    }
}
