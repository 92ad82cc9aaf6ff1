//! Chooses among a game's platforms by the textures that a device reads.

use crate::{Assets, AssetsBuilder, Error, ErrorKind, Result};

/// A platform's `textures` in `pipeline.toml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Textures {
    /// What desktop GPUs read.
    Bc,
    /// What the GPUs of phones and tablets read.
    Astc,
    /// Uncompressed, which every device reads.
    Rgba,
}

impl Textures {
    fn features(self) -> wgpu::Features {
        match self {
            Self::Bc => wgpu::Features::TEXTURE_COMPRESSION_BC,
            Self::Astc => wgpu::Features::TEXTURE_COMPRESSION_ASTC,
            Self::Rgba => wgpu::Features::empty(),
        }
    }
}

/// The GPU (feature `gpu`).
impl AssetsBuilder {
    /// Mounts the first of `platforms` whose textures `device` reads, and attaches the device.
    ///
    /// Each is a folder or, in a browser, an address. Only there does the future ever wait.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format-1")).unwrap();
    /// # use lodestone_runtime::{Assets, ErrorKind, gpu::Textures, wgpu};
    /// # pollster::block_on(async {
    /// # let required_features = wgpu::Features::TEXTURE_COMPRESSION_ASTC;
    /// # let request = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    /// # let (device, queue) = wgpu::Device::noop(&request);
    /// let platforms =
    ///     [(Textures::Bc, "assets-built/desktop"), (Textures::Astc, "assets-built/mobile")];
    /// let assets = Assets::builder().open_for_gpu(&device, &queue, &platforms).await?;
    /// # Ok::<(), lodestone_runtime::Error>(()) }).unwrap();
    /// ```
    pub async fn open_for_gpu(
        self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        platforms: &[(Textures, &str)],
    ) -> Result<Assets> {
        let is_read = |textures: Textures| device.features().contains(textures.features());
        let Some(&(_, place)) = platforms.iter().find(|(textures, _)| is_read(*textures)) else {
            let offered: Vec<_> = platforms.iter().map(|(textures, _)| textures).collect();
            let message = format!(
                "the device reads the textures of none of the platforms {offered:?}; request it \
                 with `gpu::wanted_features`, and offer both a `bc` and an `astc` platform"
            );
            return Err(Error::new(ErrorKind::Device, message));
        };
        #[cfg(target_family = "wasm")]
        let assets = self.open_url(place).await?;
        #[cfg(not(target_family = "wasm"))]
        let assets = self.open(place)?;
        assets.attach_gpu(device, queue);
        Ok(assets)
    }
}
