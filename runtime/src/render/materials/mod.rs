//! Materials: their bind groups, and the shaders and pipelines that draw them.
//!
//! A material's bind group is remade when the material, its shader or one of its textures changes.

mod cooked;
mod custom;
mod textures;
mod variant;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    task::Poll,
};

use bytemuck::{Pod, Zeroable};
use lodestone_formats::material::{self, Alpha, Sampler};
use wgpu::{BindingResource, BindingType, TextureViewDimension};

pub(crate) use self::variant::{Faces, MaterialTraits, ModelShader, Variant, VertexLayout};
use self::{
    cooked::{Input, Member},
    custom::{CompiledShader, CustomShaders},
    textures::{BoundTexture, MapUniform, MaterialTextures, create_sampler},
};
use crate::{
    Material,
    render::{
        device::{
            Gpu, GroupLayout, KEPT_FRAMES,
            bindings::{SAMPLER, TEXTURE, UNIFORM},
        },
        frame::DrawContext,
    },
};

/// The factors, then the five maps.
const STANDARD_BINDINGS: [BindingType; 11] = [
    UNIFORM, TEXTURE, SAMPLER, TEXTURE, SAMPLER, TEXTURE, SAMPLER, TEXTURE, SAMPLER, TEXTURE,
    SAMPLER,
];

/// `MaterialUniform` in model/material.wesl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MaterialUniform {
    base_color: [f32; 4],
    emissive: [f32; 3],
    metallic: f32,
    roughness: f32,
    normal_scale: f32,
    occlusion_strength: f32,
    cutoff: f32,
    maps: [MapUniform; 5],
    unlit: [u32; 4],
}

struct CachedMaterial {
    bind_group: wgpu::BindGroup,
    /// Keeps the address that is this entry's key from being used again.
    _material: Weak<Material>,
    custom: Option<Arc<CompiledShader>>,
    revisions: Vec<u64>,
    glow: f32,
    idle_frames: u32,
}

/// A material that can be drawn this frame.
pub(crate) struct ReadyMaterial {
    /// Keeps its address from being used again within the frame.
    _material: Arc<Material>,
    pub bind_group: wgpu::BindGroup,
    pub custom: Option<Arc<CompiledShader>>,
    pub traits: MaterialTraits,
}

pub(crate) struct Materials {
    /// For materials without a shader of their own.
    pub layout: GroupLayout,
    pub shaders: CustomShaders,
    /// By the material's address: a reloaded material is a new value.
    cache: HashMap<usize, CachedMaterial>,
    samplers: HashMap<(Sampler, u8), wgpu::Sampler>,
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
            layout: GroupLayout::fragment(gpu, "material", &STANDARD_BINDINGS),
            shaders: CustomShaders::default(),
            cache: HashMap::new(),
            samplers: HashMap::new(),
            no_texture: gpu.placeholder(TextureViewDimension::D2),
        }
    }

    /// `None` while one of the material's textures is not on the GPU, or its shader is on trial.
    /// `glow` multiplies what it emits, and `layouts` are those of the instances and the morph deltas.
    pub fn get(
        &mut self,
        cx: &DrawContext<'_>,
        material: Arc<Material>,
        glow: f32,
        layouts: [&GroupLayout; 2],
    ) -> Option<ReadyMaterial> {
        let (descriptor, textures) = (material.descriptor(), MaterialTextures::of(&material)?);
        let custom = material.shader().zip(descriptor.shader.as_ref());
        let custom = custom.map(|custom| self.shaders.get(cx, custom, layouts));
        let Poll::Ready(custom) = custom.unwrap_or(Poll::Ready(None)) else { return None };

        // The cached bind group serves until a texture, the shader or the glow has changed.
        let key = Arc::as_ptr(&material).addr();
        let is_current = |cached: &&mut CachedMaterial| {
            textures.revisions().eq(cached.revisions.iter().copied())
                && cached.glow == glow
                && cached.custom.as_ref().map(Arc::as_ptr) == custom.as_ref().map(Arc::as_ptr)
        };
        let bind_group = match self.cache.get_mut(&key).filter(is_current) {
            Some(cached) => {
                cached.idle_frames = 0;
                cached.bind_group.clone()
            }
            None => {
                let bind_group = self.bind(cx.gpu, descriptor, glow, &textures, custom.as_deref());
                let cached = CachedMaterial {
                    bind_group: bind_group.clone(),
                    _material: Arc::downgrade(&material),
                    custom: custom.clone(),
                    revisions: textures.revisions().collect(),
                    glow,
                    idle_frames: 0,
                };
                self.cache.insert(key, cached);
                bind_group
            }
        };
        Some(ReadyMaterial {
            traits: traits(descriptor, custom.as_deref()),
            _material: material.clone(),
            bind_group,
            custom,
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
        glow: f32,
        textures: &MaterialTextures<'_>,
        custom: Option<&CompiledShader>,
    ) -> wgpu::BindGroup {
        let uniform = MaterialUniform {
            base_color: material.base_color,
            emissive: material.emissive.map(|channel| channel * glow),
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            cutoff: material.alpha.cutoff().unwrap_or(0.0),
            maps: textures
                .maps
                .each_ref()
                .map(|bound| bound.as_ref().map_or(MapUniform::zeroed(), BoundTexture::map)),
            unlit: [material.unlit.into(), 0, 0, 0],
        };
        let buffer = |bytes: &[u8]| {
            Resource::Buffer(gpu.buffer_of("material", bytes, wgpu::BufferUsages::UNIFORM))
        };
        let texture = |bound: Option<&BoundTexture>, dimension| {
            Resource::Texture(match bound.filter(|bound| bound.is(dimension)) {
                Some(bound) => bound.resident.view().clone(),
                None if dimension == TextureViewDimension::D2 => self.no_texture.clone(),
                None => gpu.placeholder(dimension),
            })
        };
        let mut sampler = |bound: Option<&BoundTexture>| {
            let wanted =
                bound.map(|bound| (bound.sampler(), bound.hidden_steps)).unwrap_or_default();
            let entry = self.samplers.entry(wanted);
            Resource::Sampler(entry.or_insert_with(|| create_sampler(gpu, wanted)).clone())
        };

        // The standard bindings come first, then the inputs of the material's shader.
        let mut resources = vec![buffer(bytemuck::bytes_of(&uniform))];
        for map in textures.maps.iter().map(Option::as_ref) {
            resources.extend([texture(map, TextureViewDimension::D2), sampler(map)]);
        }
        for input in custom.iter().flat_map(|custom| &custom.inputs) {
            resources.push(match input {
                Input::Parameters { size, members } => {
                    buffer(&parameters(material, textures, *size, members))
                }
                Input::Texture(name, dimension) => texture(textures.custom(name), *dimension),
                Input::Sampler(name) => sampler(textures.custom(name)),
            });
        }
        let resources = resources.iter().map(|resource| match resource {
            Resource::Buffer(buffer) => buffer.as_entire_binding(),
            Resource::Texture(view) => BindingResource::TextureView(view),
            Resource::Sampler(sampler) => BindingResource::Sampler(sampler),
        });
        custom.map_or(&self.layout, |custom| &custom.layout).bind(gpu, resources)
    }
}

/// The bytes of a shader's parameters. What the material does not give is zero.
fn parameters(
    material: &material::Material,
    textures: &MaterialTextures<'_>,
    size: u32,
    members: &[Member],
) -> Vec<u8> {
    let mut bytes = vec![0; size as usize];
    for member in members {
        let mut given = material.shader.iter().flat_map(|shader| &shader.parameters);
        let numbers = given.find(|(name, _)| *name == member.name);
        let map = textures.custom(&member.name).map(BoundTexture::map);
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

fn traits(material: &material::Material, custom: Option<&CompiledShader>) -> MaterialTraits {
    let blends = material.alpha == Alpha::Blend;
    let discards = custom.is_some_and(|shader| shader.discards);
    MaterialTraits {
        cutout: matches!(material.alpha, Alpha::Mask(_)) || (discards && !blends),
        blends,
        double_sided: material.double_sided,
        moves_vertices: custom.is_some_and(|shader| shader.moves_vertices),
    }
}
