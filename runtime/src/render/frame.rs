//! What every pass shares: the frame's views, its lights and the bind group that holds them.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};
use wgpu::{BindingResource, BufferUsages, ShaderStages, TextureViewDimension};

use super::{
    DebugView, Settings,
    bindings::{self, FrameBuffer, Layout},
    clusters::Clusters,
    device::Gpu,
    draw_list::{Lighting, Surroundings},
    occlusion::Occlusion,
    shadows::{self, MAX_CASCADES, ShadowMaps},
    view::{Bounds, Lens, View},
};

/// The camera's place in a frame's views. Shadow map `n` is view `n + 1`.
pub(super) const CAMERA: usize = 0;
/// The camera, the cascades and the headlamp.
pub(super) const MAX_VIEWS: usize = MAX_CASCADES + 2;

/// `FrameUniform` in frame.wgsl, padded to the alignment of dynamic offsets.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Uniform {
    clip_from_world: Mat4,
    shadow_from_world: [Mat4; MAX_VIEWS - 1],
    cascade_radii: [f32; MAX_CASCADES],
    right: Vec3,
    pixel_angle: f32,
    up: Vec3,
    shadow_texel: f32,
    forward: Vec3,
    debug_view: u32,
    to_sun: Vec3,
    cascades: u32,
    sun_color: Vec3,
    light_words: u32,
    sky_color: Vec3,
    surroundings: u32,
    fog_color: Vec3,
    fog_density: f32,
    headlamp_position: Vec3,
    headlamp: u32,
    size: [f32; 2],
    environment_last_mip: f32,
    time: f32,
    environment_irradiance: [[f32; 4]; 9],
    eye: Vec3,
    occlusion_radius: f32,
    debug_palette: [[u8; 4]; 8],
    padding: [u32; 8],
}
const _: () = assert!(size_of::<Uniform>().is_multiple_of(256));

/// The layouts of bind group 0.
pub(super) struct FrameLayouts {
    /// For passes that draw only depth, and so may be drawing into the shadow maps.
    pub unlit: Layout,
    pub lit: Layout,
}

/// The resources behind bind group 0, kept from frame to frame.
pub(super) struct FrameResources {
    pub layouts: FrameLayouts,
    pub shadow_maps: ShadowMaps,
    pub clusters: Clusters,
    pub occlusion: Option<Occlusion>,
    uniforms: FrameBuffer,
    lights: FrameBuffer,
    light_masks: FrameBuffer,
    shadow_sampler: wgpu::Sampler,
    environment_sampler: wgpu::Sampler,
    no_environment: wgpu::TextureView,
    no_occlusion: wgpu::TextureView,
}

/// One frame's views and bind group 0.
pub(super) struct Frame {
    pub lens: Lens,
    pub views: Vec<View>,
    cascades: usize,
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
        Self {
            layouts: FrameLayouts {
                unlit: Layout::new(gpu, "view", &[uniform]),
                lit: Layout::new(gpu, "view and lights", &lit),
            },
            shadow_maps: ShadowMaps::new(gpu, 1, 1),
            clusters: Clusters::default(),
            occlusion: None,
            uniforms: FrameBuffer::new(gpu, "views", BufferUsages::UNIFORM),
            lights: FrameBuffer::new(gpu, "lights", BufferUsages::STORAGE),
            light_masks: FrameBuffer::new(gpu, "light masks", BufferUsages::STORAGE),
            shadow_sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                compare: Some(wgpu::CompareFunction::GreaterEqual),
                ..Default::default()
            }),
            environment_sampler: gpu.linear_sampler(),
            no_environment: gpu.placeholder(TextureViewDimension::Cube),
            no_occlusion: gpu.placeholder(TextureViewDimension::D2),
        }
    }

    pub fn begin(
        &mut self,
        gpu: &Gpu,
        settings: &Settings,
        lens: Lens,
        lighting: &Lighting<'_>,
        time: f32,
    ) -> Frame {
        self.clusters.fill(&lens, lighting.lights.iter());
        self.lights.write(gpu, &self.clusters.lights);
        self.light_masks.write(gpu, &self.clusters.masks);

        let mut uniform = Uniform::new(settings, &lens, lighting);
        uniform.time = time;
        let old = self.occlusion.take();
        if settings.has_occlusion() {
            self.occlusion = Some(Occlusion::fitted(gpu, old, lens.size));
            uniform.occlusion_radius = settings.ambient_occlusion.min(1e3);
        }
        let occlusion = self.occlusion.as_ref().map(|it| &it.result);
        uniform.light_words = self.clusters.words() as u32;
        let environment = uniform.set_surroundings(lighting.surroundings);
        let mut views = vec![lens.view()];
        if settings.shadows && settings.debug_view != DebugView::Flat {
            let largest = gpu.limits.max_texture_dimension_2d;
            let size = settings.shadow_size.clamp(256, largest);
            uniform.add_shadows(&mut views, settings, size, &lens, lighting);
            self.shadow_maps.reserve(gpu, size, views.len() - 1);
        }
        let mut uniforms = vec![uniform; views.len()];
        for (uniform, view) in uniforms.iter_mut().zip(&views) {
            uniform.clip_from_world = view.clip_from_world;
        }
        self.uniforms.write(gpu, &uniforms);

        let one_view = BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.uniforms.raw,
            offset: 0,
            size: wgpu::BufferSize::new(size_of::<Uniform>() as u64),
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
            lens,
            views,
            cascades: uniform.cascades as usize,
            unlit: self.layouts.unlit.bind(gpu, [one_view]),
            lit: self.layouts.lit.bind(gpu, lit),
        }
    }
}

impl Frame {
    /// A bit for each view that sees `bounds`.
    pub fn views_of(&self, bounds: &Bounds) -> u8 {
        let sees = |view: &usize| self.views[*view].sees(bounds);
        let mut views = u8::from(sees(&CAMERA));
        // Each cascade lies within the next.
        for view in (1..self.cascades + 1).rev().take_while(sees) {
            views |= 1 << view;
        }
        for view in (self.cascades + 1..self.views.len()).filter(sees) {
            views |= 1 << view;
        }
        views
    }

    /// Binds one view, for a pass that draws only depth.
    pub fn bind_unlit(&self, pass: &mut wgpu::RenderPass<'_>, view: usize) {
        let offset = view * size_of::<Uniform>();
        pass.set_bind_group(0, &self.unlit, &[offset as u32]);
    }

    /// Binds the camera's view and all light.
    pub fn bind_lit(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(0, &self.lit, &[0]);
    }
}

impl Uniform {
    fn new(settings: &Settings, lens: &Lens, lighting: &Lighting<'_>) -> Self {
        let camera = &lens.camera;
        Self {
            right: camera.rotation * Vec3::X * lens.tan_half.x,
            up: camera.rotation * Vec3::Y * lens.tan_half.y,
            forward: camera.forward(),
            pixel_angle: lens.pixel_angle(),
            size: lens.size.map(|side| side as f32),
            debug_view: settings.debug_view as u32,
            debug_palette: settings.debug_view.palette(),
            eye: camera.position,
            to_sun: lighting.sun.map_or(Vec3::Y, |sun| sun.towards),
            sun_color: lighting.sun.map_or(Vec3::ZERO, |sun| sun.color),
            fog_color: lighting.fog_color,
            fog_density: lighting.fog_density,
            headlamp_position: shadows::headlamp_position(camera),
            headlamp: lighting.headlamp.into(),
            ..Self::zeroed()
        }
    }

    /// Returns the environment map to bind, if there is one.
    fn set_surroundings(&mut self, surroundings: Surroundings<'_>) -> Option<wgpu::TextureView> {
        match surroundings {
            Surroundings::Sky(color) => self.sky_color = color,
            Surroundings::Studio => self.surroundings = 1,
            Surroundings::Map(handle, intensity) => {
                let texture = handle.get()?;
                let (descriptor, resident) = (texture.descriptor(), texture.gpu()?);
                let irradiance = descriptor.environment?.irradiance;
                self.environment_irradiance = irradiance.map(|[r, g, b]| [r, g, b, 0.0]);
                self.environment_last_mip = (descriptor.mip_count() - 1) as f32;
                self.sky_color = Vec3::splat(intensity);
                self.surroundings = 2;
                return Some(resident.view().clone());
            }
        }
        None
    }

    fn add_shadows(
        &mut self,
        views: &mut Vec<View>,
        settings: &Settings,
        size: u32,
        lens: &Lens,
        lighting: &Lighting<'_>,
    ) {
        if let Some(sun) = lighting.sun {
            for radius in shadows::cascade_radii(settings) {
                views.push(shadows::cascade(lens, sun.towards, radius, size));
                self.cascade_radii[self.cascades as usize] = radius;
                self.cascades += 1;
            }
        }
        if lighting.headlamp {
            views.push(shadows::headlamp(&lens.camera));
            self.headlamp = 2;
        }
        for (matrix, view) in self.shadow_from_world.iter_mut().zip(&views[1..]) {
            *matrix = view.clip_from_world;
        }
        self.shadow_texel = 1.0 / size as f32;
    }
}
