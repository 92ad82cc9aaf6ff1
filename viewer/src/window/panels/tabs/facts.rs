//! What the open asset is made of.

use egui::{Label, RichText, Ui};
use lodestone_runtime::{Model, Texture, formats::texture::Shape, sound::Sound};

use crate::{
    stage::subject::Subject,
    window::panels::widgets::{theme, units},
};

type Rows = Vec<(&'static str, String)>;

pub fn show(ui: &mut Ui, subject: &Subject) {
    let root = subject.root();
    ui.add(Label::new(RichText::new(root.name()).heading().strong()).wrap());
    ui.colored_label(theme::kind_color(root.kind()), root.kind().name());
    let mut rows = Rows::new();
    if let Some((min, max)) = subject.extent() {
        let sides = (max - min).to_array().map(units::length);
        rows.push(("Size", format!("{} m", sides.join(" × "))));
    }
    if let Some(sound) = root.typed::<Sound>().and_then(|handle| handle.get()) {
        rows.extend(of_sound(&sound));
    } else if let Some(texture) = subject.texture().and_then(|handle| handle.get()) {
        rows.extend(of_texture(&texture));
    } else if let Some(font) = subject.glyphs.as_ref().and_then(|glyphs| glyphs.font.get()) {
        let font = font.descriptor();
        rows.extend([
            ("Font", format!("{} {}", font.family, font.style)),
            ("Characters", units::count(font.characters)),
            (
                "Glyphs",
                format!("{} of {}", units::count(font.glyphs), units::count(font.source_glyphs)),
            ),
        ]);
    } else if let Some(model) = root.typed::<Model>().and_then(|handle| handle.get()) {
        rows.extend(of_model(&model));
    } else if let Some(scene) = subject.cells.as_ref().and_then(|cells| cells.world.handle().get())
        && let Some(tree) = &scene.descriptor().cells
    {
        let cells = || tree.nodes.iter().filter_map(|node| node.cell);
        rows.extend([
            ("Objects", units::count(cells().map(|cell| u64::from(cell.objects)).sum::<u64>())),
            ("Cells", format!("{} of {} m", units::count(cells().count()), tree.cell_size)),
            ("Proxies from", format!("{} m", tree.distance)),
        ]);
    } else if !subject.models.list().is_empty() {
        rows.push(("Models", units::count(subject.models.list().len())));
    }
    if let Some(world) = subject.world.as_ref().and_then(|streamed| streamed.world()) {
        let world = world.descriptor();
        rows.extend([
            ("Voxel", format!("{} m", world.voxel_size)),
            ("Chunks", units::count(world.chunks.len())),
            ("Materials", units::count(world.materials.len())),
        ]);
    }
    theme::table(ui, "facts", rows);
}

fn of_texture(texture: &Texture) -> Rows {
    let is_plain_on_gpu = texture.gpu().is_some_and(|gpu| !gpu.texture().format().is_compressed());
    let texture = texture.descriptor();
    let size = |[width, height]: [u32; 2]| format!("{width} × {height}");
    let space = if texture.srgb { "sRGB" } else { "linear" };
    let mut rows = vec![
        ("Size", size(texture.size)),
        ("Stored", size(texture.stored_size)),
        ("Format", format!("{}, {space}", texture.format)),
        ("Role", texture.role.name().into()),
        ("Mips", units::count(texture.mip_count())),
    ];
    if is_plain_on_gpu && texture.format.family() == "astc" {
        rows.push(("On this GPU", "decoded".into()));
    }
    match texture.shape {
        Shape::Array => rows.push(("Layers", units::count(texture.layers))),
        Shape::Cube => rows.push(("Shape", "cube".into())),
        _ => {}
    }
    let frames = texture.own_sprite.as_ref().map_or(0, |sprite| sprite.frames.len());
    rows.extend(counts([("Frames", frames), ("Sprites", texture.sprites.len())]));
    rows
}

fn of_sound(sound: &Sound) -> Rows {
    let seconds = |frame| f64::from(frame) / f64::from(sound.sample_rate());
    let looped = sound
        .loop_frames()
        .map(|of| format!("{:.3} to {:.3} s", seconds(of.start), seconds(of.end)));
    vec![
        ("Length", format!("{:.3} s", sound.seconds())),
        ("Channels", sound.channels().to_string()),
        ("Sample rate", format!("{} Hz", sound.sample_rate())),
        ("Codec", sound.descriptor().codec.name().into()),
        ("Loop", looped.unwrap_or("none".into())),
        ("Decoded", if sound.samples().is_some() { "on loading" } else { "as it plays" }.into()),
    ]
}

fn of_model(model: &Model) -> Rows {
    let triangles = model.parts().filter_map(|part| {
        let finest = part.mesh.get()?.descriptor().lods.first()?.index_count;
        Some(finest as usize / 3 * part.shown.instances.len().max(1))
    });
    let descriptor = model.descriptor();
    let joints = descriptor.skins.iter().map(|skin| skin.joints.len());
    counts([
        ("Triangles", triangles.sum()),
        ("Nodes", descriptor.nodes.len()),
        ("Meshes", descriptor.meshes.len()),
        ("Materials", descriptor.materials.len()),
        ("Joints", joints.sum()),
        ("Clips", descriptor.clips.len()),
    ])
}

/// Leaves out what there is none of.
fn counts<const N: usize>(counts: [(&'static str, usize); N]) -> Rows {
    let present = counts.into_iter().filter(|&(_, count)| count > 0);
    present.map(|(name, count)| (name, units::count(count))).collect()
}
