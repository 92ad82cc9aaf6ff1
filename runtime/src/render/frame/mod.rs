//! What every pass shares: the frame's views, its lights and the bind group that holds them.

mod clusters;
mod culling;
mod phase;
mod shadows;
mod uniform;
mod view;
mod views;

use wgpu::{BindingResource, BufferUsages, ShaderStages, TextureViewDimension};

use self::uniform::FrameUniform;
pub(crate) use self::{
    clusters::Clusters,
    culling::{CullStage, CullingUniform},
    phase::{DrawContext, FragmentOutput, Phase, PipelineStyle},
    shadows::ShadowMaps,
    view::{Bounds, Eye, View, Viewport},
    views::{CAMERA, MAX_VIEWS, ViewSet, Views},
};
use crate::render::{
    device::{DynamicBuffer, Gpu, GroupLayout, KEPT_FRAMES, KeptBindGroup, bindings},
    inputs::{DebugView, Lighting, Settings},
};

/// The layouts of bind group 0.
pub(crate) struct FrameLayouts {
    /// For passes that draw only depth, and so may be drawing into the shadow maps.
    pub unlit: GroupLayout,
    pub lit: GroupLayout,
    /// For the compute shaders that import culling.wesl.
    pub culling: GroupLayout,
}

/// The resources behind bind group 0, kept from frame to frame.
pub(crate) struct FrameResources {
    pub layouts: FrameLayouts,
    pub shadow_maps: ShadowMaps,
    /// Those of recent frames that had other lights or settings, each with the frames since.
    spare_maps: Vec<(ShadowMaps, u32)>,
    pub clusters: Clusters,
    uniforms: DynamicBuffer,
    lights: DynamicBuffer,
    light_masks: DynamicBuffer,
    shadow_sampler: wgpu::Sampler,
    environment_sampler: wgpu::Sampler,
    no_environment: wgpu::TextureView,
    no_occlusion: wgpu::TextureView,
    unlit: KeptBindGroup,
    lit: KeptBindGroup,
}

/// One frame's views and bind group 0.
pub(crate) struct Frame {
    pub viewport: Viewport,
    pub views: Views,
    /// The radiance of the fog at the camera, if there is fog.
    pub fog: Option<glam::Vec3>,
    /// The list's or its scene's, which that of the settings multiplies.
    pub exposure: f32,
    unlit: wgpu::BindGroup,
    lit: wgpu::BindGroup,
}

impl FrameResources {
    pub fn new(gpu: &Gpu) -> Self {
        let uniform = (ShaderStages::VERTEX_FRAGMENT, bindings::DYNAMIC_UNIFORM);
        let shadow_maps = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: TextureViewDimension::D2Array,
            multisampled: false,
        };
        let lighting = [
            bindings::STORAGE,
            bindings::STORAGE,
            shadow_maps,
            wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Comparison),
            bindings::texture(TextureViewDimension::Cube),
            bindings::SAMPLER,
            bindings::TEXTURE,
        ];
        let mut lit = vec![uniform];
        lit.extend(lighting.map(|ty| (ShaderStages::FRAGMENT, ty)));
        let pyramid = bindings::texels(wgpu::TextureSampleType::Float { filterable: false }, false);
        let culling = [bindings::UNIFORM, pyramid, bindings::WRITABLE];
        let culling = culling.map(|ty| (ShaderStages::COMPUTE, ty));
        Self {
            layouts: FrameLayouts {
                unlit: GroupLayout::new(gpu, "view", &[uniform]),
                lit: GroupLayout::new(gpu, "view and lights", &lit),
                culling: GroupLayout::new(gpu, "culling", &culling),
            },
            shadow_maps: ShadowMaps::new(gpu, 1, 1),
            spare_maps: Vec::new(),
            clusters: Clusters::default(),
            uniforms: DynamicBuffer::new(gpu, "views", BufferUsages::UNIFORM),
            lights: DynamicBuffer::new(gpu, "lights", BufferUsages::STORAGE),
            light_masks: DynamicBuffer::new(gpu, "light masks", BufferUsages::STORAGE),
            shadow_sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                compare: Some(wgpu::CompareFunction::GreaterEqual),
                ..Default::default()
            }),
            environment_sampler: gpu.linear_sampler(),
            no_environment: gpu.placeholder(TextureViewDimension::Cube),
            no_occlusion: gpu.placeholder(TextureViewDimension::D2),
            unlit: KeptBindGroup::default(),
            lit: KeptBindGroup::default(),
        }
    }

    /// Uploads the frame's lights and views. `occlusion` is where its ambient occlusion will be.
    pub fn begin(
        &mut self,
        gpu: &Gpu,
        settings: &Settings,
        viewport: Viewport,
        lighting: &Lighting<'_>,
        time: f32,
        occlusion: Option<&wgpu::TextureView>,
    ) -> Frame {
        self.clusters.fill(&viewport, &lighting.lights);
        self.lights.write(gpu, &self.clusters.lights);
        self.light_masks.write(gpu, &self.clusters.masks);

        let mut uniform = FrameUniform::new(settings, &viewport, lighting);
        uniform.time = time;
        uniform.light_words = self.clusters.words() as u32;
        let environment = lighting.surroundings.and_then(|around| uniform.set_surroundings(around));
        let mut views = Views::new(viewport.view());
        if settings.shadows && settings.debug_view != DebugView::Flat {
            let largest = gpu.limits.max_texture_dimension_2d;
            let size = settings.shadow_size.clamp(256, largest);
            uniform.add_shadows(&mut views, settings, size, &viewport, lighting);
            self.fit_shadow_maps(gpu, size, views.len() as u32 - 1);
            uniform.set_shadow_maps(&self.shadow_maps);
        }
        self.spare_maps.retain_mut(|(_, age)| {
            *age += 1;
            *age <= KEPT_FRAMES
        });
        // Each view has a copy of the uniform, which differs only in its projection.
        let mut uniforms = vec![uniform; views.len()];
        for (uniform, view) in uniforms.iter_mut().zip(views.iter()) {
            uniform.clip_from_world = view.clip_from_world;
        }
        self.uniforms.write(gpu, &uniforms);

        let one_view = BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.uniforms.raw,
            offset: 0,
            size: wgpu::BufferSize::new(size_of::<FrameUniform>() as u64),
        });
        let lit = [
            one_view.clone(),
            self.lights.binding(),
            self.light_masks.binding(),
            BindingResource::TextureView(&self.shadow_maps.array),
            BindingResource::Sampler(&self.shadow_sampler),
            BindingResource::TextureView(environment.as_ref().unwrap_or(&self.no_environment)),
            BindingResource::Sampler(&self.environment_sampler),
            BindingResource::TextureView(occlusion.unwrap_or(&self.no_occlusion)),
        ];
        Frame {
            viewport,
            views,
            fog: lighting.fog.map(|fog| fog.at_eye()),
            exposure: lighting.exposure.unwrap_or(1.0),
            unlit: self.unlit.get(gpu, &self.layouts.unlit, &[one_view]).clone(),
            lit: self.lit.get(gpu, &self.layouts.lit, &lit).clone(),
        }
    }

    /// A game may draw lists with different lights in turn, so the maps that it replaces are kept.
    fn fit_shadow_maps(&mut self, gpu: &Gpu, size: u32, count: u32) {
        if count == 0 || self.shadow_maps.are(size, count) {
            return;
        }
        let spare = self.spare_maps.extract_if(.., |(maps, _)| maps.are(size, count)).next();
        let maps = spare.map_or_else(|| ShadowMaps::new(gpu, size, count), |(maps, _)| maps);
        self.spare_maps.push((std::mem::replace(&mut self.shadow_maps, maps), 0));
        self.spare_maps.retain(|(maps, _)| maps.size == size);
    }
}

impl Frame {
    /// Binds one view, for a pass that draws only depth.
    pub fn bind_unlit(&self, pass: &mut wgpu::RenderPass<'_>, view: usize) {
        let offset = view * size_of::<FrameUniform>();
        pass.set_bind_group(0, &self.unlit, &[offset as u32]);
    }

    /// Binds the camera's view and all light.
    pub fn bind_lit(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(0, &self.lit, &[0]);
    }
}
