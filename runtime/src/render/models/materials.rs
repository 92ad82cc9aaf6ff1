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
use wgpu::{BindingResource, BindingType, TextureViewDimension};

use super::{
    own_shader::{Input, Member, OwnShader, OwnShaders},
    variant::Traits,
};
use crate::{
    Material, Texture,
    gpu::GpuTexture,
    render::{
        KEPT_FRAMES,
        bindings::{Layout, SAMPLER, TEXTURE, UNIFORM},
        device::Gpu,
        pipeline::Context,
    },
};

/// The factors, then the five maps.
pub(super) const STANDARD_BINDINGS: [BindingType; 11] = [
    UNIFORM, TEXTURE, SAMPLER, TEXTURE, SAMPLER, TEXTURE, SAMPLER, TEXTURE, SAMPLER, TEXTURE,
    SAMPLER,
];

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

/// `Map` in material.wgsl, and `Mapping` to a material's own shader.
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
    own: Option<Arc<OwnShader>>,
    revisions: Vec<u64>,
    idle_frames: u32,
}

/// All the textures of a material.
struct Textures<'a> {
    maps: [Option<Bound>; 5],
    own: Vec<(&'a str, Bound)>,
}

impl<'a> Textures<'a> {
    /// `None` while one is not on the GPU.
    fn of(material: &'a Material) -> Option<Self> {
        let mut maps: [Option<Bound>; 5] = Default::default();
        for (map, reference) in maps.iter_mut().zip(material.descriptor().textures) {
            let Some(reference) = reference else { continue };
            *map =
                Some(Bound::new(material, reference)?).filter(|it| it.is(TextureViewDimension::D2));
        }
        let named = material
            .descriptor()
            .shader
            .iter()
            .flat_map(|it| &it.textures);
        let own = named.map(|(name, it)| Some((&name[..], Bound::new(material, *it)?)));
        Some(Self {
            maps,
            own: own.collect::<Option<_>>()?,
        })
    }

    fn own(&self, name: &str) -> Option<&Bound> {
        Some(&self.own.iter().find(|(own, _)| *own == name)?.1)
    }

    fn revisions(&self) -> impl Iterator<Item = u64> {
        let own = self.own.iter().map(|(_, bound)| bound);
        let all = self.maps.iter().flatten().chain(own);
        all.map(|it| it.resident.revision())
    }
}

/// A material that can be drawn this frame.
pub(super) struct ReadyMaterial {
    /// Keeps its address from being used again within the frame.
    _material: Arc<Material>,
    pub bind_group: wgpu::BindGroup,
    pub own: Option<Arc<OwnShader>>,
    pub traits: Traits,
}

pub(super) struct Materials {
    /// For materials without a shader of their own.
    pub layout: Layout,
    pub shaders: OwnShaders,
    /// By the material's address: a reloaded material is a new value.
    cache: HashMap<usize, Cached>,
    samplers: HashMap<Sampler, wgpu::Sampler>,
    no_texture: wgpu::TextureView,
}

/// What a binding is filled with.
enum Resource {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Materials {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            layout: Layout::fragment(gpu, "material", &STANDARD_BINDINGS),
            shaders: OwnShaders::default(),
            cache: HashMap::new(),
            samplers: HashMap::new(),
            no_texture: gpu.placeholder(TextureViewDimension::D2),
        }
    }

    /// `None` while one of the material's textures is not on the GPU. `layouts` are those of the
    /// instances and the morph deltas.
    pub fn get(
        &mut self,
        cx: &Context<'_>,
        material: Arc<Material>,
        layouts: [&Layout; 2],
    ) -> Option<ReadyMaterial> {
        let (descriptor, textures) = (material.descriptor(), Textures::of(&material)?);
        let custom = material.shader().zip(descriptor.shader.as_ref());
        let own = custom.and_then(|custom| self.shaders.get(cx, custom, layouts));

        let key = Arc::as_ptr(&material).addr();
        let is_current = |it: &&mut Cached| {
            textures.revisions().eq(it.revisions.iter().copied())
                && it.own.as_ref().map(Arc::as_ptr) == own.as_ref().map(Arc::as_ptr)
        };
        let bind_group = match self.cache.get_mut(&key).filter(is_current) {
            Some(cached) => {
                cached.idle_frames = 0;
                cached.bind_group.clone()
            }
            None => {
                let bind_group = self.bind(cx.gpu, descriptor, &textures, own.as_deref());
                let cached = Cached {
                    bind_group: bind_group.clone(),
                    _material: Arc::downgrade(&material),
                    own: own.clone(),
                    revisions: textures.revisions().collect(),
                    idle_frames: 0,
                };
                self.cache.insert(key, cached);
                bind_group
            }
        };
        Some(ReadyMaterial {
            traits: traits(descriptor, own.as_deref()),
            _material: material.clone(),
            bind_group,
            own,
        })
    }

    pub fn end_frame(&mut self) {
        self.shaders.end_frame();
        self.cache.retain(|_, cached| {
            cached.idle_frames += 1;
            cached.idle_frames <= KEPT_FRAMES
        });
    }

    fn bind(
        &mut self,
        gpu: &Gpu,
        material: &material::Material,
        textures: &Textures<'_>,
        own: Option<&OwnShader>,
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
                _ => 0.0,
            },
            maps: (textures.maps.each_ref())
                .map(|it| it.as_ref().map_or(Map::zeroed(), Bound::map)),
            unlit: [material.unlit.into(), 0, 0, 0],
        };
        let buffer = |bytes: &[u8]| {
            Resource::Buffer(gpu.buffer_of("material", bytes, wgpu::BufferUsages::UNIFORM))
        };
        let texture = |bound: Option<&Bound>, dimension| {
            Resource::Texture(match bound.filter(|it| it.is(dimension)) {
                Some(bound) => bound.resident.view().clone(),
                None if dimension == TextureViewDimension::D2 => self.no_texture.clone(),
                None => gpu.placeholder(dimension),
            })
        };
        let mut sampler = |bound: Option<&Bound>| {
            let wanted = bound.map(Bound::sampler).unwrap_or_default();
            let entry = self.samplers.entry(wanted);
            Resource::Sampler(entry.or_insert_with(|| create_sampler(gpu, wanted)).clone())
        };

        let mut resources = vec![buffer(bytemuck::bytes_of(&uniform))];
        for map in textures.maps.iter().map(Option::as_ref) {
            resources.extend([texture(map, TextureViewDimension::D2), sampler(map)]);
        }
        for input in own.iter().flat_map(|own| &own.inputs) {
            resources.push(match input {
                Input::Parameters { size, members } => {
                    buffer(&parameters(material, textures, *size, members))
                }
                Input::Texture(name, dimension) => texture(textures.own(name), *dimension),
                Input::Sampler(name) => sampler(textures.own(name)),
            });
        }
        let resources = resources.iter().map(|resource| match resource {
            Resource::Buffer(buffer) => buffer.as_entire_binding(),
            Resource::Texture(view) => BindingResource::TextureView(view),
            Resource::Sampler(sampler) => BindingResource::Sampler(sampler),
        });
        own.map_or(&self.layout, |own| &own.layout)
            .bind(gpu, resources)
    }
}

impl Bound {
    /// `None` while the texture is not on the GPU.
    fn new(material: &Material, reference: TextureRef) -> Option<Self> {
        let texture = material.texture(reference.texture)?.get()?;
        Some(Self {
            reference,
            resident: texture.gpu()?,
            texture,
        })
    }

    fn is(&self, dimension: TextureViewDimension) -> bool {
        matches!(
            (self.texture.descriptor().shape, dimension),
            (Shape::Flat, TextureViewDimension::D2)
                | (Shape::Array, TextureViewDimension::D2Array)
                | (Shape::Cube, TextureViewDimension::Cube)
        )
    }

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

/// The bytes of a shader's parameters. What the material does not give is zero.
fn parameters(
    material: &material::Material,
    textures: &Textures<'_>,
    size: u32,
    members: &[Member],
) -> Vec<u8> {
    let mut bytes = vec![0; size as usize];
    for member in members {
        let mut given = material.shader.iter().flat_map(|it| &it.parameters);
        let numbers = given.find(|(name, _)| *name == member.name);
        let map = textures.own(&member.name).map(Bound::map);
        let value: &[u8] = match (numbers, &map) {
            (Some((_, numbers)), _) => bytemuck::cast_slice(numbers),
            (None, Some(map)) => bytemuck::bytes_of(map),
            (None, None) => &[],
        };
        let size = member.size.min(value.len());
        bytes[member.offset..][..size].copy_from_slice(&value[..size]);
    }
    bytes
}

fn traits(material: &material::Material, own: Option<&OwnShader>) -> Traits {
    let blends = material.alpha == Alpha::Blend;
    let discards = own.is_some_and(|it| it.discards);
    Traits {
        cutout: matches!(material.alpha, Alpha::Mask(_)) || (discards && !blends),
        blends,
        double_sided: material.double_sided,
        moves_vertices: own.is_some_and(|it| it.moves_vertices),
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
