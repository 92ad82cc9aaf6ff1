//! A bind group for each material, remade when the material or one of its textures changes.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use bytemuck::{Pod, Zeroable};
use lodestone_formats::{
    material::{self, Alpha, Sampler, TextureRef},
    texture::{Channels, Filter, Shape, Wrap},
};
use wgpu::BindingResource;

use crate::{
    Material, Texture,
    gpu::GpuTexture,
    render::{
        bindings::{self, Layout},
        device::Gpu,
    },
};

/// Frames for which an unused bind group is kept, and with it its textures.
const KEPT_FRAMES: u32 = 30;

/// `MaterialUniform` in material.wgsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniform {
    base_color: [f32; 4],
    emissive: [f32; 3],
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    cutoff: f32,
    maps: [Map; 5],
    unlit: [u32; 4],
}

/// `Map` in material.wgsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Map {
    u: [f32; 3],
    flags: u32,
    v: [f32; 3],
    uv_set: u32,
}

/// A texture of a material, as it is on the GPU now.
struct Bound {
    reference: TextureRef,
    texture: Arc<Texture>,
    resident: Arc<GpuTexture>,
}

struct Cached {
    bind_group: wgpu::BindGroup,
    /// Keeps the address that is this entry's key from being used again.
    _material: Weak<Material>,
    revisions: [Option<u64>; 5],
    idle_frames: u32,
}

/// A material that can be drawn this frame.
pub(super) struct ReadyMaterial {
    material: Arc<Material>,
    pub bind_group: wgpu::BindGroup,
}

impl ReadyMaterial {
    pub fn descriptor(&self) -> &material::Material {
        self.material.descriptor()
    }
}

pub(super) struct Materials {
    pub layout: Layout,
    /// By the material's address: a reloaded material is a new value.
    cache: HashMap<usize, Cached>,
    samplers: HashMap<Sampler, wgpu::Sampler>,
    no_texture: wgpu::TextureView,
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        let mut entries = vec![bindings::UNIFORM];
        entries.extend([[bindings::TEXTURE, bindings::SAMPLER]; 5].as_flattened());
        Self {
            layout: Layout::fragment(gpu, "material", &entries),
            cache: HashMap::new(),
            samplers: HashMap::new(),
            no_texture: gpu.placeholder(wgpu::TextureViewDimension::D2),
        }
    }

    /// `None` while the material or one of its textures is not on the GPU.
    pub fn get(&mut self, gpu: &Gpu, material: Arc<Material>) -> Option<ReadyMaterial> {
        let mut textures: [Option<Bound>; 5] = Default::default();
        for (bound, reference) in textures.iter_mut().zip(material.descriptor().textures) {
            let Some(reference) = reference else { continue };
            let texture = material.texture(reference.texture)?.get()?;
            let resident = texture.gpu()?;
            *bound = (texture.descriptor().shape == Shape::Flat).then_some(Bound {
                reference,
                texture,
                resident,
            });
        }
        let revisions = (textures.each_ref()).map(|it| Some(it.as_ref()?.resident.revision()));
        let key = Arc::as_ptr(&material).addr();
        let is_current = |it: &&mut Cached| it.revisions == revisions;
        let bind_group = match self.cache.get_mut(&key).filter(is_current) {
            Some(cached) => {
                cached.idle_frames = 0;
                cached.bind_group.clone()
            }
            None => {
                let bind_group = self.bind(gpu, material.descriptor(), &textures);
                let cached = Cached {
                    bind_group: bind_group.clone(),
                    _material: Arc::downgrade(&material),
                    revisions,
                    idle_frames: 0,
                };
                self.cache.insert(key, cached);
                bind_group
            }
        };
        Some(ReadyMaterial {
            material,
            bind_group,
        })
    }

    pub fn end_frame(&mut self) {
        self.cache.retain(|_, cached| {
            cached.idle_frames += 1;
            cached.idle_frames <= KEPT_FRAMES
        });
    }

    fn bind(
        &mut self,
        gpu: &Gpu,
        material: &material::Material,
        textures: &[Option<Bound>; 5],
    ) -> wgpu::BindGroup {
        let uniform = Uniform {
            base_color: material.base_color,
            emissive: material.emissive,
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            cutoff: match material.alpha {
                Alpha::Mask(cutoff) => cutoff,
                Alpha::Opaque | Alpha::Blend => 0.0,
            },
            maps: (textures.each_ref()).map(|it| it.as_ref().map_or(Map::zeroed(), Bound::map)),
            unlit: [material.unlit.into(), 0, 0, 0],
        };
        let bytes = bytemuck::bytes_of(&uniform);
        let buffer = gpu.buffer_of("material", bytes, wgpu::BufferUsages::UNIFORM);
        let samplers = textures.each_ref().map(|bound| {
            let wanted = bound.as_ref().map(Bound::sampler).unwrap_or_default();
            let sampler = self.samplers.entry(wanted);
            sampler
                .or_insert_with(|| create_sampler(gpu, wanted))
                .clone()
        });
        let maps = textures.iter().zip(&samplers).flat_map(|(bound, sampler)| {
            let view = bound.as_ref().map(|it| it.resident.view());
            [
                BindingResource::TextureView(view.unwrap_or(&self.no_texture)),
                BindingResource::Sampler(sampler),
            ]
        });
        let resources = std::iter::once(buffer.as_entire_binding()).chain(maps);
        self.layout.bind(gpu, resources)
    }
}

impl Bound {
    fn map(&self) -> Map {
        let texture = self.texture.descriptor();
        let [u, v] = self.reference.transform.rows();
        let [u_scale, v_scale] = self.resident.uv_scale();
        // In the order of the `MAP_` bits in material.wgsl.
        let flags = [
            true,
            texture.channels == Channels::R,
            texture.channels == Channels::NormalRa,
            texture.opaque,
            texture.premultiplied,
        ];
        Map {
            u: u.map(|factor| factor * u_scale),
            v: v.map(|factor| factor * v_scale),
            flags: (0..).zip(flags).map(|(bit, on)| u32::from(on) << bit).sum(),
            uv_set: self.reference.uv_set.into(),
        }
    }

    fn sampler(&self) -> Sampler {
        let mut sampler = self.reference.sampler;
        if self.texture.descriptor().sampling.filter == Filter::Nearest {
            sampler.magnify = Filter::Nearest;
        }
        sampler
    }
}

fn create_sampler(gpu: &Gpu, sampler: Sampler) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => wgpu::AddressMode::Repeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
    });
    let [mag_filter, min_filter] = [sampler.magnify, sampler.minify].map(|filter| match filter {
        Filter::Linear => wgpu::FilterMode::Linear,
        Filter::Nearest => wgpu::FilterMode::Nearest,
    });
    let filters = [Some(sampler.magnify), Some(sampler.minify), sampler.mip];
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter: match sampler.mip {
            Some(Filter::Linear) => wgpu::MipmapFilterMode::Linear,
            Some(Filter::Nearest) | None => wgpu::MipmapFilterMode::Nearest,
        },
        // Just above zero, so that the GPU can still tell minifying from magnifying.
        lod_max_clamp: if sampler.mip.is_some() { 32.0 } else { 0.25 },
        anisotropy_clamp: match filters == [Some(Filter::Linear); 3] {
            true => gpu.anisotropy,
            false => 1,
        },
        ..Default::default()
    })
}
