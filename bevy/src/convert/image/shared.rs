//! The textures of materials and skies, which are shared by content and live only on the GPU.

use std::path::PathBuf;

use bevy::{asset::AssetPath, prelude::*};
use lodestone_runtime::{AssetInfo, Error, Result, formats::material::Sampler};
use serde::{Deserialize, Serialize};

use super::{Needs, read, sampler};
use crate::{
    convert::load::{Environment, Load},
    version,
};

/// The folder of their paths. No source's name starts with a dot.
pub(crate) const SHARED_TEXTURES: &str = ".lodestone/";

/// A texture and how it is read: the settings of the loader of [`SHARED_TEXTURES`].
///
/// Its path is made of its hash and of how it is read. So equal textures are one image whatever their
/// names, and an edited one is a new image, which Bevy binds afresh.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SharedTexture {
    #[serde(skip)]
    request: Option<(AssetInfo, Sampler, Needs)>,
}

impl SharedTexture {
    pub fn load(&self, environment: &Environment, path: &AssetPath<'static>) -> Result<Image> {
        let unasked = || Error::invalid("only a material can load this; use the texture's name");
        let (info, cooked, needs) = self.request.as_ref().ok_or_else(unasked)?;
        let (mut image, mips, _) = read(environment, info, *needs)?;
        environment.check_is_current(info)?;
        image.sampler = sampler(*cooked, environment);
        environment.uploads.fill(path, &mut image, &mips);
        Ok(image)
    }
}

/// The image of a texture, as a dependency of what is being loaded.
pub(in crate::convert) fn share(
    load: &mut Load<'_, '_>,
    info: AssetInfo,
    sampler: Sampler,
    needs: Needs,
) -> Handle<Image> {
    let reading = [
        sampler.wrap[0] as u8,
        sampler.wrap[1] as u8,
        sampler.magnify as u8,
        sampler.minify as u8,
        sampler.mip.map_or(2, |filter| filter as u8),
        needs.crop.into(),
        needs.grey.into(),
        needs.mirror.into(),
    ];
    let reading: String = reading.iter().map(|digit| char::from(b'0' + digit)).collect();
    let path = PathBuf::from(format!("{SHARED_TEXTURES}{}-{reading}", info.hash));
    let settings = SharedTexture { request: Some((info, sampler, needs)) };
    version::load_with_settings(load.cx, path.into(), settings)
}
