//! The pipelines of the model shader, one for each mix of phase, vertex layout and face culling.

use lodestone_formats::mesh::{self, FRAME_WGSL, Stream};
use wgpu::{VertexAttribute, VertexBufferLayout, VertexFormat, VertexStepMode};

use crate::render::{
    SceneFormat,
    bindings::Layout,
    device::Gpu,
    pipeline::{Context, Phase, Pipelines, Program, wgsl},
};

/// The streams in vertex buffer slots 1 to 4. Slot 0 holds instance numbers.
pub(super) const STREAMS: [Stream; 4] = [
    Stream::Positions,
    Stream::Skin,
    Stream::Surface,
    Stream::Extra,
];

/// How a mesh's vertices are stored, and which deformations apply to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Vertices {
    wide_positions: bool,
    wide_uvs: bool,
    extra: bool,
    pub skinned: bool,
    pub morphed: bool,
}

impl Vertices {
    pub fn of(mesh: &mesh::Mesh) -> Self {
        Self {
            wide_positions: mesh.position_grid.wide,
            wide_uvs: mesh.uv_grids[0].wide,
            extra: mesh.has(Stream::Extra),
            skinned: mesh.has(Stream::Skin),
            morphed: mesh.has(Stream::Morphs),
        }
    }

    /// A node may show a skinned mesh without a skin.
    pub fn deformed_by(self, skin: bool) -> Self {
        Self {
            skinned: skin,
            ..self
        }
    }
}

/// Which sides of triangles are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Faces {
    Front,
    Back,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    phase: Phase,
    fragment: Option<&'static str>,
    vertices: Vertices,
    faces: Faces,
    mirrored: bool,
}

impl Variant {
    pub fn new(phase: Phase, cutout: bool, stored: Vertices, faces: Faces, mirrored: bool) -> Self {
        let fragment = match phase {
            Phase::Shadow if cutout => Some("cut_shadow"),
            Phase::Shadow | Phase::Prepass => None,
            Phase::Cutout => Some("shade_cutout"),
            Phase::Blend => Some("shade_blended"),
            _ => Some("shade_opaque"),
        };
        // What depth alone does not depend on is cleared, so that fewer pipelines are compiled.
        let shades = fragment.is_some();
        let vertices = Vertices {
            wide_uvs: stored.wide_uvs && shades,
            extra: stored.extra && shades,
            ..stored
        };
        Self {
            phase,
            fragment,
            vertices,
            faces,
            mirrored: mirrored && (shades || faces != Faces::Both),
        }
    }

    pub fn reads_material(&self) -> bool {
        self.fragment.is_some()
    }
}

pub(super) struct Variants {
    /// Compiled when the first model is drawn.
    module: Option<wgpu::ShaderModule>,
    pipelines: Pipelines<(Variant, SceneFormat)>,
    neutral: wgpu::Buffer,
}

impl Variants {
    pub fn new(gpu: &Gpu) -> Self {
        let white_then_zeros = [u32::MAX, u32::MAX, 0, 0];
        let bytes = bytemuck::bytes_of(&white_then_zeros);
        Self {
            module: None,
            pipelines: Pipelines::default(),
            neutral: gpu.buffer_of("neutral vertex", bytes, wgpu::BufferUsages::VERTEX),
        }
    }

    /// Stands in for a stream that a mesh lacks. It is read with a stride of zero.
    pub fn neutral(&self) -> wgpu::BufferSlice<'_> {
        self.neutral.slice(..)
    }

    /// `layouts` are those of the instances, the morph deltas and the material.
    pub fn pipeline(
        &mut self,
        cx: &Context<'_>,
        variant: Variant,
        layouts: [&Layout; 3],
    ) -> &wgpu::RenderPipeline {
        self.pipelines.get((variant, cx.format), || {
            let module = self.module.get_or_insert_with(|| {
                let lighting = wgsl!("color", "frame", "shadow", "lighting", "surroundings");
                let passes = wgsl!("mesh", "material", "model");
                cx.gpu
                    .shader("model", &[lighting, FRAME_WGSL, passes].concat())
            });
            build(cx, module, variant, layouts)
        })
    }
}

fn build(
    cx: &Context<'_>,
    module: &wgpu::ShaderModule,
    variant: Variant,
    [instances, morphs, material]: [&Layout; 3],
) -> wgpu::RenderPipeline {
    use VertexFormat::{Float32x2, Float32x3, Uint16x4, Uint32, Unorm16x2, Unorm16x4};
    let vertices = variant.vertices;
    let pick = |is_wide, wide, narrow| if is_wide { wide } else { narrow };
    let position = pick(vertices.wide_positions, Float32x3, Unorm16x4);
    let uv = pick(vertices.wide_uvs, Float32x2, Unorm16x2);
    let slots = [
        (attributes(0, &[Uint32]), true),
        (attributes(1, &[position]), true),
        (attributes(2, &[Uint16x4, Unorm16x4]), vertices.skinned),
        (attributes(4, &[Uint32, uv]), true),
        (attributes(6, &[Unorm16x4, uv]), vertices.extra),
    ];
    let buffers = slots.each_ref().map(|(attributes, is_stored)| {
        let stride: u64 = attributes.iter().map(|it| it.format.size()).sum();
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
    let (vertex, layouts, buffers) = match variant.reads_material() {
        true => ("whole_vertex", &layouts[..], &buffers[..]),
        false => ("position_only", &layouts[..3], &buffers[..3]),
    };
    let program = Program {
        label: "model",
        module,
        layouts,
        vertex,
        fragment: variant.fragment,
        constants: &[
            ("SKINNED", vertices.skinned.into()),
            ("MORPHED", vertices.morphed.into()),
            ("MULTISAMPLED", (cx.format.samples > 1).into()),
        ],
        buffers,
        primitive: wgpu::PrimitiveState {
            front_face: match variant.mirrored {
                true => wgpu::FrontFace::Cw,
                false => wgpu::FrontFace::Ccw,
            },
            cull_mode: match variant.faces {
                Faces::Front => Some(wgpu::Face::Back),
                Faces::Back => Some(wgpu::Face::Front),
                Faces::Both => None,
            },
            ..Default::default()
        },
    };
    program.for_phase(cx, variant.phase)
}

/// Attributes that follow one another, both in the buffer and in the shader's locations.
fn attributes(first_location: u32, formats: &[VertexFormat]) -> Vec<VertexAttribute> {
    let mut end = 0;
    let place = |(shader_location, &format): (u32, &VertexFormat)| {
        let offset = end;
        end += format.size();
        VertexAttribute {
            format,
            offset,
            shader_location,
        }
    };
    (first_location..).zip(formats).map(place).collect()
}
