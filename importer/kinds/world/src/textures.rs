//! The textures of voxel materials.

use lodestone_engine::{Content, Context, Job, Notes, Result, Sharing};
use lodestone_texture as texture;
use lodestone_texture::{Role, TextureUse};

use super::manifest::Name;

/// A colour texture that a material uses.
#[derive(Clone)]
pub(super) struct Tile {
    /// The name of its asset.
    pub asset: String,
    /// Its mean linear colour, which is all that bounced light needs of it.
    pub mean: [f32; 3],
}

impl Tile {
    pub fn cook(cx: &mut Context<'_>, file: &Name) -> Result<Self> {
        let mut cook = || {
            let source = cx.resolve(file.get_ref())?;
            let mean = cx.spawn(&source, MeanColorJob(texture::read_plain(cx, &source)?)).wait()?;
            let usage = TextureUse::new(Role::Color).coverage(false);
            Ok(Self {
                asset: texture::from_file(cx, &source, usage)?,
                mean: bytemuck::pod_read_unaligned(&mean),
            })
        };
        cook().map_err(|error| cx.error_at(file.span(), error))
    }
}

#[derive(serde::Serialize)]
struct MeanColorJob(Content);

impl Job for MeanColorJob {
    const NAME: &'static str = "mean-color";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Cached;

    fn memory(&self) -> u64 {
        2 * texture::rgba8_len(&self.0)
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let image = texture::decode_rgba8(&self.0)?;
        let table: Vec<_> = (0..=255).map(|level| f64::from(linear(level))).collect();
        let mean = [0, 1, 2].map(|channel| {
            let values = image.pixels().map(|pixel| table[usize::from(pixel[channel])]);
            (values.sum::<f64>() / image.pixels().len() as f64) as f32
        });
        Ok(bytemuck::bytes_of(&mean).to_vec())
    }
}

pub(super) fn linear(encoded: u8) -> f32 {
    texture::srgb_to_linear(f64::from(encoded) / 255.0)
}
