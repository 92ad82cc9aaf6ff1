//! The pipelines of the model shader, one for each mix of phase, vertex layout and face culling.

use lodestone_formats::mesh::{self, Stream};
use rustc_hash::FxHashMap;
use wgpu::{VertexAttribute, VertexBufferLayout, VertexFormat, VertexStepMode};

use crate::{
    render::{
        device::{Gpu, GroupLayout, Program},
        frame::{DrawContext, Phase, PipelineStyle},
        shaders,
    },
    sync::Mutex,
};

/// The root module of the model shader, and its options.
const ROOT: &str = "model/shading";
const OPTIONS: &str = "const GLOSSY = true;";

/// The streams in vertex buffer slots 2 to 5. Slot 0 holds instance numbers, and 1 vertex numbers.
const STREAMS: [Stream; 4] = [Stream::Positions, Stream::Skin, Stream::Surface, Stream::Extra];

/// How a mesh's vertices are stored, and which deformations apply to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VertexLayout {
    wide_positions: bool,
    wide_uvs: bool,
    extra: bool,
    lightmap_uvs: bool,
    pub skinned: bool,
    pub morphed: bool,
}

impl VertexLayout {
    pub fn of(mesh: &mesh::Mesh) -> Self {
        Self {
            wide_positions: mesh.position_grid.wide,
            wide_uvs: mesh.uv_grids[0].wide,
            extra: mesh.has(Stream::Extra),
            lightmap_uvs: mesh.lightmap_size.is_some(),
            skinned: mesh.has(Stream::Skin),
            morphed: mesh.has(Stream::Morphs),
        }
    }

    /// A node may show a skinned mesh without a skin.
    pub fn deformed_by(self, skin: bool) -> Self {
        Self { skinned: skin, ..self }
    }
}

/// What a material asks of the passes that draw it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MaterialTraits {
    pub cutout: bool,
    pub blends: bool,
    pub double_sided: bool,
    pub moves_vertices: bool,
}

/// Which sides of triangles are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Faces {
    Front,
    Back,
    Both,
}

/// All that distinguishes two pipelines of one shader within a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    phase: Phase,
    fragment: Option<&'static str>,
    /// Whether it needs more of a vertex than its position.
    pub reads_material: bool,
    vertices: VertexLayout,
    faces: Faces,
    mirrored: bool,
    /// Whether it shades in a frame that has a baked scene.
    baked: bool,
}

impl Variant {
    pub fn new(
        phase: Phase,
        material: MaterialTraits,
        stored: VertexLayout,
        faces: Faces,
        mirrored: bool,
    ) -> Self {
        let fragment = match phase {
            Phase::Shadow if material.cutout => Some("cut_shadow"),
            Phase::Shadow | Phase::Prepass => None,
            Phase::Cutout => Some("shade_cutout"),
            Phase::Blend => Some("shade_blended"),
            _ => Some("shade_opaque"),
        };
        // What depth alone does not depend on is cleared, so that fewer pipelines are compiled.
        let shades = fragment.is_some() || material.moves_vertices;
        let vertices = VertexLayout {
            wide_uvs: stored.wide_uvs && shades,
            extra: stored.extra && shades,
            lightmap_uvs: stored.lightmap_uvs && shades,
            ..stored
        };
        Self {
            phase,
            fragment,
            reads_material: shades,
            vertices,
            faces,
            mirrored: mirrored && (shades || faces != Faces::Both),
            baked: false,
        }
    }

    /// The variant for a frame that has a baked scene, or that has none.
    pub fn baked(self, has_bake: bool) -> Self {
        Self { baked: has_bake && !matches!(self.phase, Phase::Shadow | Phase::Prepass), ..self }
    }

    /// The variant on which a material's shader is tried. It is a cut-out's shadow, which calls all
    /// of that shader and yet compiles quickly.
    pub fn trial() -> Self {
        let material = MaterialTraits {
            cutout: true,
            blends: false,
            double_sided: true,
            moves_vertices: true,
        };
        Self::new(Phase::Shadow, material, VertexLayout::default(), Faces::Both, false)
    }

    /// The streams that it reads, from slot 2 on.
    pub fn streams(&self) -> &'static [Stream] {
        &STREAMS[..if self.reads_material { 4 } else { 2 }]
    }
}

/// The standard shader or a material's own, with the variants of it that were drawn so far.
pub(crate) struct ModelShader {
    module: wgpu::ShaderModule,
    defines: Vec<(String, f64)>,
    is_standard: bool,
    pipelines: Mutex<FxHashMap<(Variant, PipelineStyle), wgpu::RenderPipeline>>,
}

impl ModelShader {
    /// The shader of all materials that have none of their own.
    pub fn standard(gpu: &Gpu) -> Self {
        Self { is_standard: true, ..Self::new(shaders::compile(gpu, ROOT, OPTIONS), Vec::new()) }
    }

    /// The standard shader, linked with the `modules` of a material's own.
    pub fn custom(
        gpu: &Gpu,
        mut modules: Vec<(&str, &str)>,
        defines: Vec<(String, f64)>,
    ) -> Result<Self, String> {
        modules.push(("options", OPTIONS));
        let wgsl = shaders::link(ROOT, &modules)?;
        Ok(Self::new(gpu.shader("material", &wgsl), defines))
    }

    fn new(module: wgpu::ShaderModule, defines: Vec<(String, f64)>) -> Self {
        Self { module, defines, is_standard: false, pipelines: Mutex::default() }
    }

    pub fn has(&self, cx: &DrawContext<'_>, variant: Variant) -> bool {
        self.pipelines.lock().contains_key(&(variant, cx.style()))
    }

    /// `layouts` are those of the instances, the morph deltas and the material.
    pub fn pipeline(
        &self,
        cx: &DrawContext<'_>,
        variant: Variant,
        layouts: [&GroupLayout; 3],
    ) -> wgpu::RenderPipeline {
        let key = (variant, cx.style());
        let known = self.pipelines.lock().get(&key).cloned();
        // Unlocked meanwhile, so that several variants can compile at once.
        known.unwrap_or_else(|| {
            let pipeline = build(cx, self, variant, layouts);
            self.pipelines.lock().insert(key, pipeline.clone());
            pipeline
        })
    }
}

fn build(
    cx: &DrawContext<'_>,
    shader: &ModelShader,
    variant: Variant,
    [instances, morphs, material]: [&GroupLayout; 3],
) -> wgpu::RenderPipeline {
    use VertexFormat::{Float32x2, Float32x3, Uint16x4, Uint32, Unorm16x2, Unorm16x4};
    let vertices = variant.vertices;
    let pick = |is_wide, wide, narrow| if is_wide { wide } else { narrow };
    let position = pick(vertices.wide_positions, Float32x3, Unorm16x4);
    let uv = pick(vertices.wide_uvs, Float32x2, Unorm16x2);
    // Without lightmap UVs, the shader's input for them lies over the tangent frame and is never used.
    let mut surface = attributes(4, &[Uint32, uv]);
    let offset = if vertices.lightmap_uvs { Uint32.size() + uv.size() } else { 0 };
    surface.push(VertexAttribute { format: Unorm16x2, offset, shader_location: 9 });
    // A stream that the mesh lacks is read with a stride of zero, from one neutral vertex.
    let slots = [
        (attributes(0, &[Uint32]), true),
        (attributes(8, &[Uint32]), vertices.morphed),
        (attributes(1, &[position]), true),
        (attributes(2, &[Uint16x4, Unorm16x4]), vertices.skinned),
        (surface, true),
        (attributes(6, &[Unorm16x4, uv]), vertices.extra),
    ];
    let buffers = slots.each_ref().map(|(attributes, is_stored)| {
        let ends = attributes.iter().map(|attribute| attribute.offset + attribute.format.size());
        let stride = ends.fold(0, u64::max);
        Some(VertexBufferLayout {
            array_stride: if *is_stored { stride } else { 0 },
            step_mode: match attributes[0].shader_location {
                0 => VertexStepMode::Instance,
                _ => VertexStepMode::Vertex,
            },
            attributes,
        })
    });
    let layouts = [cx.frame_layout(variant.phase), instances, morphs, material];
    let (vertex, layouts, buffers) = if variant.reads_material {
        ("whole_vertex", &layouts[..], &buffers[..])
    } else {
        ("position_only", &layouts[..3], &buffers[..4])
    };
    let switches = [
        ("SKINNED", vertices.skinned),
        ("BAKED", variant.baked),
        ("MORPHED", vertices.morphed),
        ("PLAIN_VERTICES", shader.is_standard && !vertices.extra),
        ("MULTISAMPLED", cx.format.samples > 1),
    ];
    let switches = switches.map(|(name, on)| (name, f64::from(on)));
    let defines = shader.defines.iter().map(|(name, value)| (&name[..], *value));
    let constants: Vec<_> = switches.into_iter().chain(defines).collect();
    let program = Program {
        label: "model",
        module: &shader.module,
        layouts,
        vertex,
        fragment: variant.fragment,
        constants: &constants,
        buffers,
        primitive: wgpu::PrimitiveState {
            front_face: if variant.mirrored { wgpu::FrontFace::Cw } else { wgpu::FrontFace::Ccw },
            cull_mode: match variant.faces {
                Faces::Front => Some(wgpu::Face::Back),
                Faces::Back => Some(wgpu::Face::Front),
                Faces::Both => None,
            },
            ..Default::default()
        },
    };
    cx.pipeline(program, variant.phase)
}

/// Attributes that follow one another, both in the buffer and in the shader's locations.
fn attributes(first_location: u32, formats: &[VertexFormat]) -> Vec<VertexAttribute> {
    let mut end = 0;
    let place = |(shader_location, &format): (u32, &VertexFormat)| {
        let offset = end;
        end += format.size();
        VertexAttribute { format, offset, shader_location }
    };
    (first_location..).zip(formats).map(place).collect()
}
