use lodestone_runtime::{
    Priority, State,
    formats::texture::{AstcBlock, TextureFormat},
};

use super::*;
use crate::{fixture::*, samples};

/// The bytes of a full chain of RGBA mips from `side` down.
fn chain(side: u64) -> u64 {
    (side * side * 16 - 4) / 3
}

#[test]
fn mips_arrive_coarsest_first_and_every_texture_gets_some_before_any_gets_all() {
    let build = textures([("a", samples::rgba(1024, 1)), ("b", samples::rgba(1024, 50))]);
    let (assets, _) = open(serial().upload_budget(200_000), &build);
    attach_noop(&assets);
    let handles = [assets.load::<Texture>("a"), assets.load("b")];
    eventually(|| handles.iter().all(|handle| matches!(handle.state(), State::Uploading)));
    assets.update();
    let first = handles.each_ref().map(|handle| resident(handle).unwrap().finest_mip());
    assert_eq!(first, [3, 3]);

    let mut seen = vec![(3, resident(&handles[0]).unwrap().revision(), assets.revision())];
    play(&assets, || {
        assert!(assets.uploaded_bytes() <= 200_000);
        let now = resident(&handles[0]).unwrap();
        let &(mip, view, revision) = seen.last().unwrap();
        assert_eq!(now.finest_mip() == mip, now.revision() == view);
        if now.finest_mip() != mip {
            assert_ne!(assets.revision(), revision);
            seen.push((now.finest_mip(), now.revision(), assets.revision()));
        }
    });
    assert_eq!(Vec::from_iter(seen.iter().map(|mips| mips.0)), [3, 2, 1, 0]);
}

#[test]
fn uploads_go_by_priority_and_a_dropped_handle_cancels_its_own() {
    let blobs =
        ["low", "high", "gone"].map(|name| (name, samples::rgba(64, name.as_bytes()[0].into())));
    let (assets, _) = open(serial().upload_budget(chain(64)), &textures(blobs));
    attach_noop(&assets);
    let [gone, low, high] = ["gone", "low", "high"].map(|name| assets.load::<Texture>(name));
    eventually(|| assets.stats().uploading == 3);
    high.set_priority(Priority::HIGH);
    drop(gone);
    assets.update();
    assert!(high.is_ready() && !low.is_ready());
    assets.settle();
    assert_eq!(assets.stats().total_uploaded_bytes, 2 * chain(64));
}

#[test]
fn the_games_claims_share_the_budget_and_neither_side_starves() {
    for claim in [30_000, 80_000, 500_000] {
        let build = textures([("t", samples::rgba(1024, 1))]);
        let (assets, _) = open(serial().upload_budget(100_000), &build);
        assert!(assets.claim_upload(u64::MAX), "with no device there is no limit");
        attach_noop(&assets);
        let _texture = assets.load::<Texture>("t");
        let mut refusals = 0;
        play(&assets, || {
            refusals = if assets.claim_upload(claim) { 0 } else { refusals + 1 };
            assert!(refusals < 3);
            assert!(assets.uploaded_bytes() <= claim.max(100_000));
        });
    }
}

#[test]
fn a_budget_of_nothing_still_lets_a_row_through() {
    let (assets, _) = open(serial().upload_budget(0), &textures([("t", samples::rgba(8, 1))]));
    attach_noop(&assets);
    let texture = assets.load::<Texture>("t");
    play(&assets, || assert!(assets.uploaded_bytes() <= 32));
    assert!(texture.is_ready());
}

#[test]
fn under_pressure_textures_give_up_fine_mips_and_take_them_back() {
    let (blob, mips) =
        samples::texture_of(texture::Texture::new(TextureFormat::Rgba8, [512; 2]), 1);
    let build = textures([("floor", blob), ("hero", samples::rgba(512, 30))]);
    let budget = chain(512) + chain(256);
    let (assets, _) = open(serial().gpu_memory_budget(budget), &build);
    let device = attach_real(&assets);
    let floor = assets.load::<Texture>("floor");
    assets.settle();
    let base = |texture| resident(texture).unwrap().base_mip();
    assert_eq!(base(&floor), 0);

    let hero = assets.load_with_priority::<Texture>("hero", Priority::HIGH);
    play(&assets, || {
        assert!(assets.stats().gpu_bytes <= budget);
        assert!(resident(&floor).unwrap().finest_mip() <= 1, "it never blurs more than it must");
    });
    assert_eq!([base(&floor), base(&hero)], [1, 0]);
    assert_holds(&device, &resident(&floor).unwrap(), &mips);

    hero.set_priority(Priority::LOW);
    assets.settle();
    assert_eq!([base(&floor), base(&hero)], [0, 1]);
    assets.set_gpu_memory_budget(0);
    assets.settle();
    assert_eq!(assets.stats().gpu_bytes, 2 * chain(128), "the coarse mips stay");

    assets.set_gpu_memory_budget(chain(512));
    hero.skip_grace();
    drop(hero);
    play(&assets, || {});
    assert_eq!(resident(&floor).unwrap().base_mip(), 0);
    assert_holds(&device, &resident(&floor).unwrap(), &mips);
}

#[test]
fn unused_assets_make_room_before_any_texture_loses_a_mip() {
    let build = textures([("old", samples::rgba(512, 1)), ("new", samples::rgba(512, 30))]);
    let builder = serial().grace(std::time::Duration::MAX).gpu_memory_budget(chain(512));
    let (assets, _) = open(builder, &build);
    attach_noop(&assets);
    let old = assets.load::<Texture>("old");
    assets.settle();
    drop(old);
    assets.update();
    assert_eq!(live_names(&assets), ["old"]);
    let new = assets.load::<Texture>("new");
    play(&assets, || {});
    assert_eq!(live_names(&assets), ["new"]);
    assert_eq!(resident(&new).unwrap().finest_mip(), 0);
}

#[test]
fn a_texture_above_the_size_limit_starts_at_a_mip_that_fits_padded_to_whole_blocks() {
    // Mip 2 is 129×65: 33×17 blocks. Its next is 16×8 blocks as cooked, and 17×9 on the GPU.
    let (blob, mips) =
        samples::texture_of(texture::Texture::new(TextureFormat::Bc7, [516, 260]), 1);
    let lone = texture::Texture::new(TextureFormat::Rgba8, [512, 1]).to_blob(&[[0; 2048]]).unwrap();
    let (assets, _) = open(serial().upload_budget(600), &textures([("t", blob), ("lone", lone)]));
    let device = real_device(wgpu::Limits { max_texture_dimension_2d: 256, ..Default::default() });
    assets.attach_gpu(&device.0, &device.1);
    let handle = assets.load::<Texture>("t");
    play(&assets, || assert!(assets.uploaded_bytes() <= 600));
    let texture = resident(&handle).unwrap();
    assert_eq!((texture.base_mip(), texture.uv_scale()), (2, [129.0 / 132.0, 65.0 / 68.0]));
    assert!(read_rows(&device, texture.texture(), 0).concat() == mips[2]);
    let rows = read_rows(&device, texture.texture(), 1);
    assert_eq!((rows.len(), &rows[8]), (9, &rows[7]));
    for (row, cooked) in rows.iter().zip(mips[3].chunks(256)) {
        assert_eq!(*row, [cooked, &cooked[240..]].concat());
    }
    let error = assets.load::<Texture>("lone").wait().unwrap_err();
    assert!(error.to_string().contains("max_texture_size"));
}

#[test]
fn any_size_and_block_can_give_up_any_number_of_mips() {
    let mut rng = fastrand::Rng::with_seed(1);
    for block in AstcBlock::ALL.repeat(4) {
        let size = block.size().map(|side| side * rng.u32(1..90));
        let blob =
            samples::texture_of(texture::Texture::new(TextureFormat::Astc(block), size), 1).0;
        let (assets, _) = open(serial(), &textures([("t", blob)]));
        let texture = assets.load::<Texture>("t");
        for limit in [1024, 256, 100, 32, 8] {
            let (device, queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor {
                required_features: wgpu::Features::TEXTURE_COMPRESSION_ASTC,
                required_limits: wgpu::Limits {
                    max_texture_dimension_2d: limit,
                    ..Default::default()
                },
                ..Default::default()
            });
            assets.attach_gpu(&device, &queue);
            assets.settle();
            let resident =
                resident(&texture).unwrap_or_else(|| panic!("{size:?}: {:?}", assets.update()));
            assert_eq!(resident.finest_mip(), resident.base_mip());
        }
    }
}
