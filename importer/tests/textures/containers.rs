//! DDS and KTX2 files, in and out.

use ddsfile::{D3DFormat, Dds, DxgiFormat, NewD3dParams};
use lodestone_testkit::Project;
use serde_json::json;

use crate::studio::*;

/// A DDS file without the DX10 header, whose data is `pattern` over and over.
fn legacy_dds(format: D3DFormat, side: u32, mips: u32, pattern: &[u8]) -> Vec<u8> {
    let (width, height, mipmap_levels) = (side, side, Some(mips));
    let mut dds = Dds::new_d3d(NewD3dParams {
        height,
        width,
        depth: None,
        format,
        mipmap_levels,
        caps2: None,
    })
    .unwrap();
    dds.data = pattern.iter().copied().cycle().take(dds.data.len()).collect();
    let mut bytes = Vec::new();
    dds.write(&mut bytes).unwrap();
    bytes
}

/// A BC3 block: alpha 100 throughout, and pure red.
const RED_BC3: [u8; 16] = [100, 0, 0, 0, 0, 0, 0, 0, 0x00, 0xF8, 0, 0, 0, 0, 0, 0];

fn recooked(platform: &str, name: &str, bytes: Vec<u8>) -> Project {
    let project = project(platform, &[]);
    project.write(name, bytes);
    project.cook();
    project
}

#[test]
fn both_exports_hold_the_cooked_blocks_of_every_mip() {
    let project = cooked(BC, "", &waves(30, 18));
    let dds = Dds::read(&project.export("t.png", "dds", &[])[..]).unwrap();
    assert_eq!(dds.get_dxgi_format(), Some(DxgiFormat::BC7_UNorm_sRGB));
    assert_eq!([dds.get_width(), dds.get_height(), dds.get_num_mipmap_levels()], [32, 20, 6]);
    assert_eq!(dds.data, levels(&project, "t.png").concat());
    let ktx = ktx2::Reader::new(project.export("t.png", "ktx2", &[])).unwrap();
    assert_eq!(ktx.header().format, Some(ktx2::Format::BC7_SRGB_BLOCK));
    assert_eq!(ktx.transfer_function(), Some(ktx2::TransferFunction::SRGB));
    assert!(ktx.key_value_data().any(|pair| pair == ("LodestonePictureSize", &b"30x18\0"[..])));
    assert_eq!(mip(&project, "t.png", 1).dimensions(), (15, 9));
}

#[test]
fn an_export_that_cannot_be_made_says_what_can() {
    let project = cooked(ASTC, "", &waves(8, 8));
    project.run(&["export", "t.png", "-o", "t.dds"]).exits_with(1).says(&[".ktx2"]);
    project.run(&["export", "t.png", "-o", "t.png", "--mip", "4"]).exits_with(1).says(&["0 to 3"]);
}

#[test]
fn blocks_that_the_platform_reads_are_kept_with_their_role() {
    for (platform, extension) in [(BC, "dds"), (BC, "ktx2"), (ASTC_HDR, "ktx2")] {
        for role in ["color", "data", "normal", "mask", "hdr"] {
            let first = cooked(platform, &format!("role = \"{role}\""), &waves(32, 16));
            let name = format!("again.{extension}");
            let second = recooked(platform, &name, first.export("t.png", extension, &[]));
            assert_eq!(levels(&second, &name), levels(&first, "t.png"), "{role} in {extension}");
            assert_eq!(second.inspect(&name)["srgb"], role == "color");
            assert!(platform == ASTC_HDR || second.inspect(&name)["role"] == role);
        }
    }
}

#[test]
fn a_size_cap_drops_a_files_largest_mips() {
    let first = cooked(BC, "", &waves(32, 32));
    let second = recooked(
        &format!("{BC}\nmax_texture_size = 8"),
        "t.dds",
        first.export("t.png", "dds", &[]),
    );
    assert_eq!(levels(&second, "t.dds"), levels(&first, "t.png")[2..]);
}

#[test]
fn a_file_without_mips_keeps_its_blocks_and_gains_mips() {
    let project = recooked(BC, "t.dds", legacy_dds(D3DFormat::DXT5, 8, 1, &RED_BC3));
    let facts = project.inspect("t.dds");
    assert_eq!(json!([facts["format"], facts["mips"], facts["opaque"]]), json!(["bc3", 4, false]));
    assert_eq!(levels(&project, "t.dds")[0], RED_BC3.repeat(4));
    assert_near(mip(&project, "t.dds", 3).get_pixel(0, 0).0, [255, 0, 0, 100], 1);
}

#[test]
fn other_platforms_get_the_decoded_picture() {
    let files = [
        legacy_dds(D3DFormat::DXT5, 8, 4, &RED_BC3),
        legacy_dds(D3DFormat::A8R8G8B8, 5, 1, &[0, 0, 255, 100]),
    ];
    for file in files {
        let project = recooked(ASTC, "t.dds", file);
        assert_near(stored(&project, "t.dds").get_pixel(2, 3).0, [255, 0, 0, 100], 1);
    }
}

#[test]
fn grey_and_alpha_only_dds_files_are_read() {
    // Microsoft's DDS_PIXELFORMAT, from its flags on: bits a texel, and the masks of R, G, B and A.
    let cases: [([u32; 7], &[u8], [u8; 4]); 4] = [
        ([0x2_0000, 0, 8, 0xFF, 0, 0, 0], &[70], [70, 70, 70, 255]),
        ([0x2_0001, 0, 16, 0xFF, 0, 0, 0xFF00], &[70, 90], [70, 70, 70, 90]),
        ([0x2_0001, 0, 8, 0x0F, 0, 0, 0xF0], &[0x21], [17, 17, 17, 34]),
        ([0x2, 0, 8, 0, 0, 0, 0xFF], &[70], [70, 70, 70, 255]),
    ];
    for (pixel_format, texel, expected) in cases {
        let mut file = legacy_dds(D3DFormat::A8R8G8B8, 1, 1, &[0]);
        file[80..108].copy_from_slice(bytemuck::cast_slice(&pixel_format));
        file.splice(128.., texel.iter().copied());
        assert_eq!(*stored(&recooked(RGBA, "t.dds", file), "t.dds"), expected);
    }
}

#[test]
fn a_zstd_supercompressed_file_is_read() {
    let first = cooked(BC, "mips = false", &waves(16, 16));
    let blocks = levels(&first, "t.png").remove(0);
    let mut ktx = first.export("t.png", "ktx2", &[]);
    let packed = zstd::encode_all(&blocks[..], 3).unwrap();
    ktx.truncate(ktx.len() - blocks.len());
    ktx.extend(&packed);
    // The supercompression scheme, and the first level's stored length.
    ktx[44] = 2;
    ktx[88..96].copy_from_slice(&(packed.len() as u64).to_le_bytes());
    assert_eq!(levels(&recooked(BC, "t.ktx2", ktx), "t.ktx2")[0], blocks);
}

#[test]
#[ignore = "needs LODESTONE_CORPUS"]
fn a_basis_normal_map_is_transcoded() {
    let path = lodestone_testkit::corpus("gltf/BarnLamp-BasisU/AnisotropyBarnLamp_normalbump.ktx2");
    let project = recooked(RGBA, "lamp.ktx2", std::fs::read(path).unwrap());
    let mean = mip(
        &project,
        "lamp.ktx2",
        project.inspect("lamp.ktx2")["mips"].as_u64().unwrap() as u32 - 1,
    );
    assert_near(mean.get_pixel(0, 0).0, [128, 128, 255, 255], 8);
}
