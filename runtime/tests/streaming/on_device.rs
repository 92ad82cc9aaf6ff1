//! Edits whose light comes from the attached device.

use lodestone_runtime::{voxel::RelightOn, wgpu};

use crate::{
    room::*,
    worlds::{Game, LAMP},
};

fn attach(game: &Game) -> wgpu::Device {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
    let adapter =
        adapter.expect("no GPU adapter; on Debian or Ubuntu, install mesa-vulkan-drivers");
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    game.assets.attach_gpu(&device, &queue);
    device
}

/// Puts the lamp in a dark room or takes it out, and returns how many relights the device has made.
fn switch(game: &mut Game, is_on: bool) -> u64 {
    game.world.set_voxel(LAMP_CELL, if is_on { LAMP } else { AIR }).unwrap();
    game.world.settle(eye());
    assert_looks_like(game, &if is_on { lit_room() } else { dark_room() });
    game.world.stats().gpu_relights
}

#[test]
fn the_settings_choose_the_device_and_the_workers_stand_in_while_it_is_lost() {
    let mut game = settled(&dark_room());
    let device = attach(&game);
    let by_default = u64::from(device.adapter_info().device_type != wgpu::DeviceType::Cpu);
    assert_eq!(switch(&mut game, true), by_default);
    game.world.settings_mut().relight_on = RelightOn::Workers;
    assert_eq!(switch(&mut game, false), by_default);
    game.world.settings_mut().relight_on = RelightOn::Device;
    assert_eq!(switch(&mut game, true), by_default + 1);
    device.destroy();
    assert_eq!(switch(&mut game, false), by_default + 1);
    attach(&game);
    assert_eq!(switch(&mut game, true), by_default + 2);
}

#[test]
fn a_device_gets_one_share_of_work_in_each_update_and_none_between() {
    let mut game = settled(&dark_room());
    attach(&game);
    game.world.settings_mut().relight_on = RelightOn::Device;
    game.world.settings_mut().relight_gpu_time = std::time::Duration::ZERO;
    game.world.set_voxel(LAMP_CELL, LAMP).unwrap();
    let work =
        |game: &Game| game.world.relight_profile().iter().map(|stage| stage.units).sum::<f64>();
    for _ in 0..4 {
        game.frame(eye());
    }
    game.assets.settle();
    let before = work(&game);
    game.assets.update();
    game.assets.settle();
    assert!(before > 0.0 && work(&game) == before);
    // With no time at all, a share is the least that can be dispatched: 64 receivers.
    game.frame(eye());
    game.assets.settle();
    assert!((1.0..=64.0 * 8.0).contains(&(work(&game) - before)));
}
