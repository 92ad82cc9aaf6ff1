//! ASTC builds, drawn by a device that has the format and through the viewer's decoder.
//!
//! Pictures are compared with their sources, and with what `texture2ddecoder` finds in the blocks.

use image::{Rgba, RgbaImage};
use lodestone_formats::{
    material::{Material, Slot, TextureRef},
    texture::{AstcBlock, Role, TextureFormat},
};
use lodestone_runtime::{
    Handle, Texture,
    glam::{Mat4, Vec3},
    render::{Camera, DebugView, DrawList},
};
use lodestone_tests::{Picture, Studio, assert_near, srgb, studio};
use lodestone_viewer::AstcDecoder;

use crate::{
    environment::{DIRECTIONS, panorama, radiance},
    rig::{Rig, facing, levels},
    sheets::{matte, unlit},
};

/// A multiple of every block, whose smaller mips are not.
const SIDE: u32 = 120;
/// A multiple of none, so it is padded.
const ODD: [u32; 2] = [53, 37];

/// Opens a cooked platform.
type Opener = fn(&Studio, &str) -> Rig;

/// With no decoder, so an adapter without ASTC fails.
fn native(studio: &Studio, platform: &str) -> Rig {
    Rig::open(&studio.built(platform))
}

/// On a device that has no compressed format, whatever the adapter has.
fn decoded(studio: &Studio, platform: &str) -> Rig {
    let rig = Rig::open_plain(&studio.built(platform));
    let (device, queue) = (&rig.machine.device, &rig.machine.queue);
    rig.assets.attach_gpu_with_decoder(device, queue, AstcDecoder::default());
    rig
}

/// A project with a platform for each block size, which is also its name.
fn phones(blocks: &[AstcBlock], platform_keys: &str) -> Studio {
    let mut pipeline = "quality = 'draft'\n".to_owned();
    for block in blocks {
        pipeline += &format!(
            "[platforms.{block}]\ntextures = 'astc'\nastc_block = '{block}'\n{platform_keys}\n"
        );
    }
    pipeline += "[[rules]]\nmatch = '*'\ntexture = { exact = false }\n";
    for role in ["data", "normal", "mask"] {
        pipeline += &format!("[[rules]]\nmatch = '{role}*'\ntexture = {{ role = '{role}' }}\n");
    }
    studio!(&pipeline)
}

/// Waves that differ in every channel and direction.
fn source(name: &str, [width, height]: [u32; 2], phase: u32) -> RgbaImage {
    RgbaImage::from_fn(width, height, |x, y| {
        let wave = |at: u32| 0.6 * ((at + phase) as f32 / 24.0).sin();
        let [u, v, w] = [wave(x), wave(y + 20), wave((x + y) / 2 + 60)];
        let blue = if name == "normal" { (1.0 - u * u - v * v).sqrt() } else { w };
        let alpha = if name == "blended" { w } else { 1.0 };
        Rgba([u, v, blue, alpha].map(|value| (value * 127.5 + 128.0) as u8))
    })
}

fn linear(level: u8) -> f32 {
    match f32::from(level) / 255.0 {
        dark if dark <= 0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    }
}

/// How the preview shows plain texels: a mask grey, a normal with its Z, and alpha over a checkerboard.
fn shown(role: Role, texels: &RgbaImage, [width, height]: [u32; 2]) -> Picture {
    let pixels = RgbaImage::from_fn(width, height, |x, y| {
        let [r, g, b, a] = texels.get_pixel(x, y).0;
        let [r, g, b] = match role {
            Role::Mask => [r; 3],
            Role::Normal => {
                let [u, v] = [r, g].map(|level| f32::from(level) / 127.5 - 1.0);
                [r, g, ((1.0 - u * u - v * v).sqrt() * 127.5 + 128.0) as u8]
            }
            Role::Color => {
                let checker = if (x / 8 + y / 8) % 2 == 1 { 0.06 } else { 0.03 };
                let alpha = f32::from(a) / 255.0;
                [r, g, b].map(|level| srgb(linear(level) * alpha + checker * (1.0 - alpha)))
            }
            _ => [r, g, b],
        };
        Rgba([r, g, b, 255])
    });
    Picture::from_rgba(width, height, &pixels)
}

/// One mip by the independent decoder, with a normal's Y moved from alpha to green.
fn unpacked(texture: &Texture, mip: u32) -> RgbaImage {
    let cooked = texture.descriptor();
    let [width, height] = cooked.mip_size(mip);
    let [across, down] = cooked.format.block_size().map(|side| side as usize);
    let (blocks, mut words) = (texture.read_mip(mip).unwrap(), vec![0; (width * height) as usize]);
    texture2ddecoder::decode_astc(
        &blocks,
        width as usize,
        height as usize,
        across,
        down,
        &mut words,
    )
    .unwrap();
    RgbaImage::from_fn(width, height, |x, y| {
        let [b, g, r, a] = words[(y * width + x) as usize].to_le_bytes();
        Rgba(if cooked.role == Role::Normal { [r, a, 0, 255] } else { [r, g, b, a] })
    })
}

fn preview(rig: &mut Rig, texture: &Handle<Texture>, size: [u32; 2]) -> Picture {
    rig.size = size;
    rig.draw(DrawList::new(Camera::default()).texture(texture))
}

#[track_caller]
fn assert_within(found: &Picture, expected: &Picture, levels: u8, case: &str) {
    let pairs = found.pixels().flatten().zip(expected.pixels().flatten());
    let worst = pairs.map(|(found, expected)| found.abs_diff(expected)).max().unwrap();
    assert!(worst <= levels, "{case} is off by {worst}");
}

fn draw_every_block_role_and_mip(open: Opener) {
    let names = ["color", "blended", "data", "normal", "mask"];
    let studio = phones(AstcBlock::ALL, "");
    for name in names {
        for size in [[SIDE; 2], ODD] {
            source(name, size, 0).save(studio.source(&format!("{name}{}.png", size[0]))).unwrap();
        }
    }
    studio.cook();
    for &block in AstcBlock::ALL {
        let mut rig = open(&studio, &block.to_string());
        for (name, (size, mips)) in
            names.iter().flat_map(|name| [(name, ([SIDE; 2], 4)), (name, (ODD, 1))])
        {
            let handle = rig.assets.load::<Texture>(&format!("{name}{}.png", size[0]));
            let texture = handle.wait().unwrap();
            let role = texture.descriptor().role;
            assert_eq!(texture.descriptor().format, TextureFormat::Astc(block));
            for mip in 0..mips {
                let (case, size) =
                    (format!("mip {mip} of {name} at {block}"), size.map(|side| side >> mip));
                let picture = preview(&mut rig, &handle, size);
                assert_within(&picture, &shown(role, &unpacked(&texture, mip), size), 2, &case);
                if mip == 0 {
                    let error = picture.difference(&shown(role, &source(name, size, 0), size));
                    assert!(error < 2.0, "{case} is {error} from its source");
                }
            }
        }
    }
}

fn draw_materials(open: Opener) {
    let studio = phones(AstcBlock::ALL, "");
    for name in ["color", "normal"] {
        source(name, [SIDE; 2], 0).save(studio.source(&format!("{name}.png"))).unwrap();
    }
    studio.cook();
    let cases: [(_, Material, _, _); 2] = [
        ("color", unlit([1.0; 4]), Slot::BaseColor, DebugView::Off),
        ("normal", matte(), Slot::Normal, DebugView::Normals),
    ];
    for block in AstcBlock::ALL {
        let mut rig = open(&studio, &block.to_string());
        rig.size = [SIDE; 2];
        for (name, mut material, slot, view) in cases.clone() {
            let map = rig.assets.load::<Texture>(&format!("{name}.png"));
            material.textures[slot as usize] = Some(TextureRef::new(map.id()));
            let sheet = rig.sheet(material);
            rig.settings.debug_view = view;
            // The sheet fills the frame and faces the camera, so both maps show as their sources.
            let mut list = facing();
            list.model(&sheet, Mat4::from_scale(Vec3::splat(2.0)));
            let expected = Picture::from_rgba(SIDE, SIDE, &source(name, [SIDE; 2], 0));
            let error = rig.draw(&list).difference(&expected);
            assert!(error < 2.0, "{name} at {block} is {error} from its source");
        }
    }
}

fn draw_arrays_and_cubes(open: Opener) {
    let blocks = [AstcBlock::B5x4, AstcBlock::B6x6];
    let studio = phones(&blocks, "");
    let layer = |nth: u32| source("color", [60; 2], 35 * nth);
    (0..4).for_each(|nth| layer(nth).save(studio.source(&format!("{nth}.png"))).unwrap());
    studio.write("stack.texture.toml", "layers = ['0.png', '1.png', '2.png', '3.png']");
    panorama().save(studio.source("sky.exr")).unwrap();
    for role in ["color", "hdr"] {
        let keys = format!("environment = true, role = '{role}', max_size = 30");
        studio.write(
            &format!("{role}.texture.toml"),
            format!("image = 'sky.exr'\ntexture = {{ {keys} }}"),
        );
    }
    studio.cook();
    for block in blocks {
        let mut rig = open(&studio, &block.to_string());
        let stack = rig.assets.load("stack.texture.toml");
        let grid = preview(&mut rig, &stack, [SIDE; 2]);
        for nth in 0..4 {
            let found = grid.crop(nth % 2 * 60, nth / 2 * 60, 60, 60);
            assert!(found.difference(&Picture::from_rgba(60, 60, &layer(nth))) < 2.0);
        }
        assert_sky(&mut rig, "color.texture.toml", TextureFormat::Astc(block));
        // A device with ASTC need not have its HDR profile.
        assert_sky(&mut rig, "hdr.texture.toml", TextureFormat::Rgb9e5);
    }
}

#[track_caller]
fn assert_sky(rig: &mut Rig, name: &str, format: TextureFormat) {
    let map = rig.assets.load::<Texture>(name);
    assert_eq!(map.wait().unwrap().descriptor().format, format);
    rig.size = [33; 2];
    for direction in DIRECTIONS {
        let mut list = DrawList::new(Camera::looking_at(Vec3::ZERO, direction));
        let picture = rig.draw(list.environment(&map, 1.0));
        assert_near(picture.centre(), levels(radiance(direction)), 4);
    }
}

#[test]
#[ignore = "needs a device with ASTC: run scripts/test-astc"]
fn native_blocks_of_every_size_and_role_show_their_texels_in_each_mip() {
    draw_every_block_role_and_mip(native);
}

#[test]
#[ignore = "needs a device with ASTC: run scripts/test-astc"]
fn native_colour_and_normal_maps_shade_a_model() {
    draw_materials(native);
}

#[test]
#[ignore = "needs a device with ASTC: run scripts/test-astc"]
fn native_arrays_cubes_and_environments_keep_their_layers() {
    draw_arrays_and_cubes(native);
}

#[test]
#[ignore = "needs a device with ASTC: run scripts/test-astc"]
fn native_blocks_of_a_busy_picture_show_their_texels() {
    // Waves need only simple blocks. Edges and grain need subsets, second planes and every format.
    let scramble =
        |seed: u32| (seed.wrapping_mul(0x9E37_79B9) ^ seed << 7).wrapping_mul(0x85EB_CA6B);
    let busy = RgbaImage::from_fn(SIDE, SIDE, |x, y| {
        let patch = scramble((x + y / 2) / 7 * 100 + (y + x / 3) / 5).to_le_bytes();
        let grain = scramble(y * SIDE + x).to_le_bytes();
        let [r, g, b, a] = [0, 1, 2, 3].map(|c| patch[c].saturating_add(grain[c] >> (2 + x / 24)));
        let [r, g, b] = if y < SIDE / 4 { [r; 3] } else { [r, g, b] };
        Rgba([r, g, b, if y % 40 < 24 { 255 } else { a }])
    });
    let studio = phones(AstcBlock::ALL, "");
    busy.save(studio.source("busy.png")).unwrap();
    let names = [0, 2].map(|rdo| {
        let name = format!("busy{rdo}.texture.toml");
        studio.write(
            &name,
            format!("image = 'busy.png'\ntexture = {{ quality = 'normal', rdo = {rdo} }}"),
        );
        name
    });
    studio.cook();
    for block in AstcBlock::ALL {
        let mut rig = native(&studio, &block.to_string());
        for name in &names {
            let handle = rig.assets.load::<Texture>(name);
            let texture = handle.wait().unwrap();
            let expected = shown(Role::Color, &unpacked(&texture, 0), [SIDE; 2]);
            let case = format!("{name} at {block}");
            assert_within(&preview(&mut rig, &handle, [SIDE; 2]), &expected, 2, &case);
        }
    }
}

#[test]
fn decoded_blocks_of_every_size_and_role_show_their_texels_in_each_mip() {
    draw_every_block_role_and_mip(decoded);
}

#[test]
fn decoded_colour_and_normal_maps_shade_a_model() {
    draw_materials(decoded);
}

#[test]
fn decoded_arrays_cubes_and_environments_keep_their_layers() {
    draw_arrays_and_cubes(decoded);
}

#[test]
fn decoded_hdr_blocks_of_every_size_keep_light_above_one() {
    let studio = phones(AstcBlock::ALL, "astc_hdr = true");
    let waves = source("color", ODD, 0);
    let light = image::Rgb32FImage::from_fn(ODD[0], ODD[1], |x, y| {
        [0, 1, 2].map(|channel| 64.0 * linear(waves.get_pixel(x, y)[channel])).into()
    });
    light.save(studio.source("lamp.exr")).unwrap();
    studio.cook();
    for &block in AstcBlock::ALL {
        let mut rig = decoded(&studio, &block.to_string());
        rig.settings.exposure = 1.0 / 64.0;
        let lamp = rig.assets.load::<Texture>("lamp.exr");
        assert_eq!(lamp.wait().unwrap().descriptor().format, TextureFormat::AstcHdr(block));
        let error = preview(&mut rig, &lamp, ODD).difference(&shown(Role::Data, &waves, ODD));
        assert!(error < 2.0, "{block} is {error} from its source");
    }
}
