//! Compiles the kernels.

use super::timing::{KERNELS, Kernel};
use crate::{
    mesh::{
        input::material::SOLID_ALPHA,
        level::{RETRY_ANGLE, SKY_TARGET, caster::TWIN_GAP},
        solving::part::{HIT_WEIGHT, SHUT_IN_ERROR},
        sources::sky::CELLS_ACROSS,
        tracing::{Point, point::ARMS},
    },
    smooth::INVISIBLE,
};

const SHARED: &str = include_str!("../shaders/shared.wgsl");

pub(super) fn for_voxels(
    device: &wgpu::Device,
    layouts: &[wgpu::BindGroupLayout; 2],
) -> Vec<wgpu::ComputePipeline> {
    let source = [
        SHARED,
        include_str!("../shaders/voxels/scene.wgsl"),
        include_str!("../shaders/voxels/rays.wgsl"),
        include_str!("../shaders/voxels/direct.wgsl"),
        include_str!("../shaders/voxels/bounce.wgsl"),
    ];
    compile(device, layouts, &source, &KERNELS[..Kernel::FIRST_FOR_MESHES])
}

pub(super) fn for_meshes(
    device: &wgpu::Device,
    layouts: &[wgpu::BindGroupLayout; 2],
) -> Vec<wgpu::ComputePipeline> {
    let arms = ARMS.map(|arm| format!("vec2f({:?}, {:?})", arm.x, arm.y)).join(", ");
    let [buried, shut_in] = [Point::BURIED, Point::SHUT_IN];
    let constants = format!(
        "const ARMS = array({arms});
        const BURIED = {buried}u;
        const SHUT_IN = {shut_in}u;
        const SKY_TARGET = {SKY_TARGET}u;
        const CELLS_ACROSS = {CELLS_ACROSS}u;
        const SOLID_ALPHA = {SOLID_ALPHA:?};
        const RETRY_ANGLE = {RETRY_ANGLE:?};
        const TWIN_GAP = {TWIN_GAP:?};
        const SHUT_IN_ERROR = {SHUT_IN_ERROR:?};
        const HIT_WEIGHT = {HIT_WEIGHT:?};
        const INVISIBLE = {INVISIBLE:?};"
    );
    let source = [
        SHARED,
        &constants,
        include_str!("../shaders/meshes/scene.wgsl"),
        include_str!("../shaders/meshes/walk.wgsl"),
        include_str!("../shaders/meshes/rays.wgsl"),
        include_str!("../shaders/meshes/direct.wgsl"),
        include_str!("../shaders/meshes/bounce.wgsl"),
    ];
    compile(device, layouts, &source, &KERNELS[Kernel::FIRST_FOR_MESHES..])
}

fn compile(
    device: &wgpu::Device,
    layouts: &[wgpu::BindGroupLayout; 2],
    source: &[&str],
    kernels: &[(&str, f64)],
) -> Vec<wgpu::ComputePipeline> {
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: Some("light"),
        bind_group_layouts: &layouts.each_ref().map(Some),
        immediate_size: 0,
    });
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: Some("light"),
        source: wgpu::ShaderSource::Wgsl(source.join("\n").into()),
    });
    let pipeline = |&(name, _): &(&str, f64)| {
        device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(name),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    };
    kernels.iter().map(pipeline).collect()
}
