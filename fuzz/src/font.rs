//! Font files, through the importer and, unchecked, through the runtime.

use std::sync::{LazyLock, Mutex};

use lodestone_runtime::{
    Assets, Font,
    formats::font,
    overlay::{Overlay, Text},
    render::{Offscreen, Renderer},
    wgpu,
};

const TEXT: &str = "ABV fi é ببب क्षि";

/// On a device that draws nothing. Glyphs are still made for it.
struct Screen {
    assets: Assets,
    renderer: Renderer,
    target: Offscreen,
}

static SCREEN: LazyLock<Mutex<Screen>> = LazyLock::new(|| {
    let (device, queue) = wgpu::Device::noop(&Default::default());
    let assets = Assets::builder().workers(0).build();
    assets.attach_gpu(&device, &queue);
    let renderer = Renderer::new(&device, &queue).unwrap();
    Screen { assets, renderer, target: Offscreen::new(&device, 256, 64) }.into()
});

/// A font in any format. A build may hold any bytes, so the runtime gets those that the importer refuses too.
pub fn font(bytes: &[u8]) -> bool {
    draw(bytes);
    [None, Some(TEXT)].iter().all(|&text| lodestone_importer::fuzzing::font(bytes, text).is_ok())
}

fn draw(file: &[u8]) {
    let Screen { assets, renderer, target } = &mut *SCREEN.lock().unwrap();
    let blob = font::Font::default().to_blob(file).unwrap();
    let font = assets.add_blob::<Font>(&blake3::hash(file).to_hex(), blob, &[]);
    font.skip_grace();
    assets.settle();

    let mut overlay = Overlay::new();
    overlay.text(Text::new(&font, TEXT).variation(b"wght", 700.0).wrap(90.0), [0.0; 2]);
    let gpu = assets.gpu().unwrap();
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    renderer.render_overlay(assets, &overlay, &mut encoder, target.view()).unwrap();
    gpu.queue().submit([encoder.finish()]);
}
