//! Draws a model's normals into normals.png with a pipeline of its own. The runtime only uploads.
//! `cargo run --example own_renderer --no-default-features --features gpu -- props/cart.gltf`

use lodestone_runtime::{
    Assets, Model,
    formats::mesh::{FRAME_WGSL, IndexWidth, Mesh, Stream},
    glam::{Mat4, Vec3, camera::rh},
    gpu,
    wgpu::{self, TextureFormat, TextureUsages, VertexFormat, util::DeviceExt},
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIDE: u32 = 512;
const COLOR: TextureFormat = TextureFormat::Rgba8Unorm;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;

fn main() -> Result<()> {
    let name = std::env::args().nth(1).ok_or("name a cooked model")?;
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
        required_features: gpu::wanted_features(&adapter),
        ..Default::default()
    }))?;
    let assets = Assets::open("assets-built/desktop")?;
    assets.attach_gpu(&device, &queue);
    let model = assets.load::<Model>(&name).wait()?;

    let [color, depth] = [COLOR, DEPTH].map(|format| target(&device, format));
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &color,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth,
            depth_ops: Some(Default::default()),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    draw(&device, &mut pass, &model)?;
    drop(pass);
    save(&device, &queue, encoder, color.texture())
}

fn draw(device: &wgpu::Device, pass: &mut wgpu::RenderPass<'_>, model: &Model) -> Result<()> {
    let bounds = model.descriptor().bounds;
    let (min, max) = (Vec3::from(bounds.min), Vec3::from(bounds.max));
    let (middle, size) = (min.midpoint(max), min.distance(max));
    let view = rh::view::look_at_mat4(middle + Vec3::new(0.6, 0.4, 0.9) * size, middle, Vec3::Y);
    let lens = rh::proj::directx::perspective_infinite_reverse(0.9, 1.0, size / 100.0);

    for part in model.parts() {
        let loaded = part.mesh.try_get()?;
        let (mesh, buffers) = (loaded.descriptor(), loaded.gpu().ok_or("no GPU")?);
        // Positions are stored on a grid, which one more matrix undoes.
        let grid = mesh.position_grid;
        let mesh_from_stored = Mat4::from_translation(grid.offset.into())
            * Mat4::from_scale(Vec3::splat(grid.scale()));
        let matrices = [lens * view * part.transform * mesh_from_stored, part.transform];
        let uniforms = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(&matrices),
            usage: wgpu::BufferUsages::UNIFORM,
        });
        // A real renderer keeps its pipelines: there are only four vertex layouts.
        let pipeline = pipeline(device, mesh);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: uniforms.as_entire_binding() }],
        });
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        for (slot, stream) in (0..).zip([Stream::Positions, Stream::Surface]) {
            pass.set_vertex_buffer(slot, buffers.stream(stream).ok_or("no vertices")?);
        }
        let width = match mesh.index_width {
            IndexWidth::U16 => wgpu::IndexFormat::Uint16,
            IndexWidth::U32 => wgpu::IndexFormat::Uint32,
        };
        pass.set_index_buffer(buffers.indices(0).ok_or("no triangles")?, width);
        // `part.materials` has the material of each of these.
        for (submesh, range) in mesh.submeshes.iter().zip(&mesh.lods[0].ranges) {
            let indices = range.first..range.first + range.count;
            pass.draw_indexed(indices, submesh.base_vertex as i32, 0..1);
        }
    }
    Ok(())
}

fn pipeline(device: &wgpu::Device, mesh: &Mesh) -> wgpu::RenderPipeline {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(
            [FRAME_WGSL, include_str!("normals.wgsl")].concat().into(),
        ),
    });
    let position =
        if mesh.position_grid.wide { VertexFormat::Float32x3 } else { VertexFormat::Unorm16x4 };
    let attributes = [(0, position), (1, VertexFormat::Uint32)].map(|(shader_location, format)| {
        [wgpu::VertexAttribute { format, offset: 0, shader_location }]
    });
    let buffers = [(Stream::Positions, 0), (Stream::Surface, 1)].map(|(stream, slot)| {
        Some(wgpu::VertexBufferLayout {
            array_stride: mesh.stride(stream) as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &attributes[slot],
        })
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(COLOR.into())],
        }),
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Greater),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        primitive: Default::default(),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn target(device: &wgpu::Device, format: TextureFormat) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    texture.create_view(&Default::default())
}

fn save(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    mut encoder: wgpu::CommandEncoder,
    picture: &wgpu::Texture,
) -> Result<()> {
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(SIDE * SIDE * 4),
        usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
        mapped_at_creation: false,
    });
    let layout =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(SIDE * 4), ..Default::default() };
    let copy = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(picture.as_image_copy(), copy, picture.size());
    queue.submit([encoder.finish()]);
    buffer.map_async(wgpu::MapMode::Read, .., drop);
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let pixels = buffer.get_mapped_range(..)?;
    image::save_buffer("normals.png", &pixels, SIDE, SIDE, image::ColorType::Rgba8)?;
    Ok(())
}
