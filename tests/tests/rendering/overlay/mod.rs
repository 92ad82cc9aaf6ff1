//! The overlay: its targets, its order and its lines here, and its sprites and text beside this.

mod sprites;
mod text;

use lodestone_runtime::{
    glam::{Mat4, Vec3, vec3},
    overlay::{Overlay, srgb},
    render::{Camera, DrawList, Offscreen, OverlayStats, RenderError, Settings},
    wgpu::{self, TextureFormat, TextureUsages},
};
use lodestone_tests::{Picture, assert_near};

use crate::{
    rig::{Rig, SIDE, facing, levels},
    sheets::unlit,
};

const BLACK: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
const WHITE: [f32; 4] = [1.0; 4];

impl Rig {
    /// With no scene, on black.
    fn draw_overlay(&self, overlay: &mut Overlay<'_>) -> (Picture, OverlayStats) {
        self.assets.settle();
        let mut renderer = self.renderer();
        let picture = self.capture(|encoder, target| {
            renderer
                .render_overlay(&self.assets, overlay.background(BLACK), encoder, target)
                .unwrap();
        });
        (picture, renderer.overlay_stats())
    }

    fn target(&self, format: TextureFormat, usage: TextureUsages) -> wgpu::TextureView {
        let texture = self.machine.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIDE, height: 1, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        texture.create_view(&Default::default())
    }

    /// Submits `encoder`, and returns the bytes of the target's first pixels.
    fn first_bytes(
        &self,
        mut encoder: wgpu::CommandEncoder,
        target: &wgpu::TextureView,
    ) -> Vec<u8> {
        let device = &self.machine.device;
        let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
        let buffer =
            wgpu::BufferDescriptor { label: None, size: 1024, usage, mapped_at_creation: false };
        let (buffer, texture) = (device.create_buffer(&buffer), target.texture());
        let to = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout: Default::default() };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        self.machine.queue.submit([encoder.finish()]);
        let (sender, mapped) = std::sync::mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        mapped.recv().unwrap().unwrap();
        buffer.get_mapped_range(..).unwrap()[..16].to_vec()
    }
}

fn is_lit(pixel: [u8; 3]) -> bool {
    pixel != [0; 3]
}

#[test]
fn it_blends_in_linear_light_on_every_format_with_a_scene_and_without() {
    let rig = Rig::new();
    let expected = levels([0.25 * 0.9 + 0.75 * 0.2, 0.75 * 0.2, 0.25 * 0.5 + 0.75 * 0.2]);
    // Half floats between 1/8 and 1/2 become whole ones by a shift and a new bias.
    let half =
        |bytes: [u8; 2]| f32::from_bits((u32::from(u16::from_le_bytes(bytes)) << 13) + (112 << 23));
    for format in [
        TextureFormat::Rgba8Unorm,
        TextureFormat::Rgba8UnormSrgb,
        TextureFormat::Rgba16Float,
        TextureFormat::Rgba32Float,
    ] {
        for way in ["over a scene", "over a background", "over an earlier call"] {
            let [mut under, mut overlay] = [Overlay::new(), Overlay::new()];
            under.rect([0.0; 2], [9.0; 2], WHITE).background(BLACK);
            under.rect([0.0; 2], [9.0; 2], [0.2, 0.2, 0.2, 1.0]);
            overlay.rect([0.0; 2], [9.0; 2], [0.9, 0.0, 0.5, 0.25]);
            let readable = if way == "over an earlier call" {
                TextureUsages::TEXTURE_BINDING
            } else {
                TextureUsages::empty()
            };
            let target = rig.target(format, readable | TextureUsages::COPY_SRC);
            let mut encoder = rig.machine.device.create_command_encoder(&Default::default());
            let mut renderer = rig.renderer();
            let mut alone = |overlay: &Overlay<'_>| {
                renderer.render_overlay(&rig.assets, overlay, &mut encoder, &target)
            };
            match way {
                "over a background" => alone(overlay.background([0.2, 0.2, 0.2, 1.0])).unwrap(),
                "over an earlier call" => alone(&under).and(alone(&overlay)).unwrap(),
                _ => {
                    let mut list = facing();
                    list.sky(Vec3::splat(0.2)).overlay(&overlay);
                    renderer.render(&rig.assets, &list, &mut encoder, &target).unwrap();
                }
            }
            let bytes = rig.first_bytes(encoder, &target);
            let channels = [0, 1, 2];
            let found = match format {
                TextureFormat::Rgba16Float => {
                    levels(channels.map(|at| half(bytes.as_chunks().0[at])))
                }
                TextureFormat::Rgba32Float => {
                    levels(channels.map(|at| f32::from_le_bytes(bytes.as_chunks().0[at])))
                }
                _ => channels.map(|at| bytes[at]),
            };
            assert_near(found, expected, 1);
        }
    }
}

#[test]
fn a_target_that_it_cannot_blend_with_is_refused_with_the_remedies() {
    let rig = Rig::new();
    let target = rig.target(TextureFormat::Bgra8Unorm, TextureUsages::empty());
    let mut encoder = rig.machine.device.create_command_encoder(&Default::default());
    let refusal =
        rig.renderer().render_overlay(&rig.assets, &Overlay::new(), &mut encoder, &target);
    assert!(matches!(refusal, Err(RenderError::Target(why)) if why.contains("DrawList::overlay")));
}

#[test]
fn every_level_of_srgb_comes_out_as_it_went_in_also_through_a_second_call() {
    let rig = Rig::new();
    let mut ramp = Overlay::new();
    for level in 0..256 {
        ramp.rect([level as f32 + 0.4, -0.4], [1.0; 2], srgb(level * 0x01_0101));
    }
    let (device, queue) = (&rig.machine.device, &rig.machine.queue);
    let (target, mut encoder) =
        (Offscreen::new(device, 256, 1), device.create_command_encoder(&Default::default()));
    for overlay in [&ramp, &Overlay::new()] {
        rig.renderer().render_overlay(&rig.assets, overlay, &mut encoder, target.view()).unwrap();
    }
    queue.submit([encoder.finish()]);
    let reds = target.read(device, queue).unwrap().into_iter().step_by(4);
    assert!(reds.eq(0..=255));
}

#[test]
fn a_line_is_hidden_by_what_is_in_front_and_not_by_what_it_lies_in() {
    let mut rig = Rig::new();
    let wall = rig.sheet(unlit(BLACK));
    let perspective = Camera::looking_at(Vec3::Z * 2.0 / 30f32.to_radians().tan(), Vec3::ZERO);
    for (settings, camera) in
        [(Settings::mobile(), perspective), (rig.settings.clone(), perspective.orthographic(4.0))]
    {
        rig.settings = settings;
        let mut lit_columns = |z: f32, is_on_top: bool| {
            let mut overlay = Overlay::new();
            let line = overlay.line(vec3(-1e4, 0.0, z), vec3(1e4, 0.0, z), WHITE).width(2.0);
            if is_on_top {
                line.on_top();
            }
            let mut list = DrawList::new(camera);
            list.overlay(&overlay).model(&wall, Mat4::IDENTITY);
            let picture = rig.draw(&list);
            assert_eq!(picture.extent(|pixel| pixel[0] > 20), Some([0, 31, 64, 33]));
            (0..SIDE).filter(|&x| picture.pixel(x, 32)[0] > 250).count()
        };
        assert!((32..=36).contains(&lit_columns(-0.5, false)));
        assert_eq!([lit_columns(0.0, false), lit_columns(-0.5, true)], [64, 64]);
    }
}

#[test]
fn a_line_that_passes_the_camera_ends_at_the_pictures_edge() {
    let mut overlay = Overlay::new();
    overlay.line(vec3(0.0, -1.0, 50.0), vec3(0.0, -1.0, 0.0), WHITE).width(2.0);
    overlay.line(vec3(0.0, 1.0, 50.0), vec3(1.0, 1.0, 40.0), WHITE);
    let picture = Rig::new().draw(facing().overlay(&overlay));
    assert_eq!(picture.extent(|pixel| pixel[0] > 20), Some([31, 48, 33, 64]));
}
