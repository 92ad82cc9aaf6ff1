//! Shows a sound as a texture of its waveform.

use lodestone_runtime::{
    Assets, Handle, Result, Texture,
    formats::texture::{self, TextureFormat},
    sound::Sound,
};

const SIZE: [u32; 2] = [1600, 720];

pub struct Waveform {
    sound: Handle<Sound>,
    pub picture: Handle<Texture>,
    /// The version of the sound that is drawn.
    version: u32,
}

impl Waveform {
    /// Decodes all of a sound that is ready, and waits for its picture.
    pub fn new(assets: &Assets, sound: Handle<Sound>) -> Result<Self> {
        let (version, pixels) = (sound.version(), sound.try_get()?.waveform(SIZE)?);
        let mut descriptor = texture::Texture::new(TextureFormat::Rgba8, SIZE);
        (descriptor.srgb, descriptor.opaque) = (true, true);
        let name = format!("{}#waveform", sound.name());
        let picture = assets.add_blob::<Texture>(&name, descriptor.to_blob(&[pixels])?, &[]);
        picture.wait()?;
        Ok(Self { sound, picture, version })
    }

    /// Draws it again after a hot reload. The picture keeps its handle, and stays as it is on a failure.
    pub fn follow_recook(&mut self, assets: &Assets) {
        if self.sound.version() != self.version
            && let Ok(redrawn) = Self::new(assets, self.sound.clone())
        {
            *self = redrawn;
        }
    }
}
