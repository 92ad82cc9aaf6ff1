use lodestone_runtime::{
    Mesh, Model,
    formats::{mesh::Stream, texture::TextureFormat},
};

use super::*;
use crate::{fixture::*, samples};

#[test]
fn a_lost_device_is_replaced_with_handles_intact() {
    let (blob, mips) =
        samples::texture_of(texture::Texture::new(TextureFormat::Rgba8, [256; 2]), 1);
    let mut build = MemoryBuild::new();
    samples::add_prop(&mut build, "cart", blob);
    samples::add_prop(&mut build, "late", samples::rgba(256, 40));
    let (assets, source) = open(serial(), &build);
    let (lost, _) = attach_real(&assets);
    let cart = assets.load::<Model>("cart");
    let (texture, mesh) =
        (assets.load::<Texture>("cart#texture"), assets.load::<Mesh>("cart#mesh"));
    assets.settle();
    let epoch = assets.gpu().unwrap().epoch();

    // A game notices a loss some frames late.
    lost.destroy();
    let _ = lost.poll(wgpu::PollType::Poll);
    let late = assets.load::<Model>("late");
    play(&assets, || {});

    let device = attach_real(&assets);
    assert!(cart.is_ready() && resident(&texture).is_none() && mesh.get().unwrap().gpu().is_none());
    play(&assets, || assert!(cart.is_ready()));
    assert_holds(&device, &resident(&texture).unwrap(), &mips);
    let positions =
        read_slice(&device, mesh.get().unwrap().gpu().unwrap().stream(Stream::Positions).unwrap());
    assert_eq!(positions, samples::mesh(4, Default::default()).1);
    assert!(late.is_ready() && resident(&assets.load("late#texture")).is_some());
    assert!(cart.version() == 0 && assets.gpu().unwrap().epoch() != epoch);
    assert!(!source.was_read_on_this_thread());
}

#[test]
fn resources_are_dropped_and_restored_by_kind_or_all_at_once() {
    let mut build = MemoryBuild::new();
    samples::add_prop(&mut build, "cart", samples::rgba(16, 1));
    samples::add_prop(&mut build, "late", samples::rgba(16, 40));
    let (assets, _) = open(serial(), &build);
    let (texture, mesh) =
        (assets.load::<Texture>("cart#texture"), assets.load::<Mesh>("cart#mesh"));
    let on_gpu = || {
        assets.settle();
        let both = [resident(&texture).is_some(), mesh.get().unwrap().gpu().is_some()];
        (both, assets.stats().gpu_resources)
    };
    assert_eq!(on_gpu(), ([false, false], 0));
    attach_noop(&assets);
    assert_eq!(on_gpu(), ([true, true], 2));
    assets.drop_gpu_resources(texture::Texture::KIND);
    let late = assets.load::<Model>("late");
    assert_eq!(on_gpu(), ([false, true], 1));
    assert!(late.is_ready());
    assets.restore_gpu_resources(texture::Texture::KIND);
    assert_eq!(on_gpu(), ([true, true], 3));
    assets.detach_gpu();
    assert_eq!(on_gpu(), ([false, false], 0));
}

#[test]
fn detaching_frees_the_assets_that_wait_for_an_upload() {
    let (assets, _) = open(serial(), &textures([("t", samples::rgba(16, 1))]));
    attach_noop(&assets);
    let texture = assets.load::<Texture>("t");
    eventually(|| assets.stats().uploading == 1);
    assets.detach_gpu();
    assert!(texture.is_ready() && assets.is_settled());
}

#[test]
fn random_loads_budgets_and_devices_leave_nothing_on_the_gpu() {
    let mut build = MemoryBuild::new();
    for number in 0..12 {
        samples::add_prop(
            &mut build,
            &number.to_string(),
            samples::rgba(64 << (number % 3), number % 8),
        );
    }
    let (assets, _) = open(serial().workers(2).upload_budget(150_000), &build);
    let (mut rng, mut held) = (fastrand::Rng::with_seed(7), vec![None::<Handle<Model>>; 6]);
    for _ in 0..20_000 {
        let (name, place) = (rng.u8(0..12).to_string(), rng.usize(0..held.len()));
        match rng.u16(0..1000) {
            0..3 => attach_noop(&assets),
            3 => assets.detach_gpu(),
            4 => assets.drop_gpu_resources(texture::Texture::KIND),
            5..10 => assets.restore_gpu_resources(texture::Texture::KIND),
            10..20 => assets.set_gpu_memory_budget(rng.u64(0..1_500_000)),
            20..30 => assets.settle(),
            30..40 => held.iter().flatten().for_each(|handle| drop(handle.wait().unwrap())),
            40..100 => drop(assets.reload(&format!("{name}#texture"))),
            100..200 => held[place] = None,
            200..400 => held[place] = Some(assets.load(&name)),
            _ => drop(assets.update()),
        }
    }
    held.clear();
    eventually(|| {
        assets.update().is_empty() && assets.is_settled() && live_names(&assets).is_empty()
    });
    eventually(|| assets.update().is_empty() && assets.stats().gpu_bytes == 0);
}
