//! The loaders that Bevy calls: one for each type that a source's own name can have.

use std::sync::Arc;

use bevy::{
    asset::{AssetLoader, LoadContext, io::Reader},
    image::{ImageLoader, ImageLoaderSettings},
    prelude::*,
};
use lodestone_runtime::{Error, Kind};

use crate::{
    Builds, SpriteSheet,
    convert::{self, Environment, SharedTexture},
    shared_meshes::SharedMeshes,
    upload::Uploads,
    version::{self, Device, SceneAsset},
};

/// The `.meta` file that names each loader.
pub(crate) struct Metas {
    scene: Vec<u8>,
    material: Vec<u8>,
    picture: Vec<u8>,
    clip: Vec<u8>,
    pub shared_texture: Vec<u8>,
}

impl Metas {
    pub fn new() -> Self {
        Self {
            scene: version::meta_naming::<SceneLoader>(),
            material: version::meta_naming::<MaterialLoader>(),
            picture: version::meta_naming::<PictureLoader>(),
            clip: version::meta_naming::<ClipLoader>(),
            shared_texture: version::meta_naming::<SharedTextureLoader>(),
        }
    }

    pub fn of(&self, kind: Kind) -> Option<&[u8]> {
        match kind {
            Kind::MODEL | Kind::SCENE => Some(&self.scene),
            Kind::MATERIAL => Some(&self.material),
            Kind::TEXTURE => Some(&self.picture),
            Kind::ANIMATION => Some(&self.clip),
            _ => None,
        }
    }
}

pub(crate) fn register(app: &mut App, builds: &Builds) {
    let images = app.get_added_plugins::<ImagePlugin>();
    let uploads = app.world().resource::<Uploads>().clone();
    uploads.connect(app.world());
    let environment = Arc::new(Environment {
        builds: builds.clone(),
        meshes: app.world().resource::<SharedMeshes>().clone(),
        uploads,
        device: Device::of(app.world()),
        types: app.world().resource::<AppTypeRegistry>().clone(),
        anisotropy: images.first().map_or(1, |images| images.default_sampler.anisotropy_clamp),
    });
    app.init_asset::<SpriteSheet>()
        .register_asset_loader(SceneLoader(environment.clone()))
        .register_asset_loader(MaterialLoader(environment.clone()))
        .register_asset_loader(ClipLoader(environment.clone()))
        .register_asset_loader(SharedTextureLoader(environment.clone()))
        .register_asset_loader(PictureLoader(environment));
}

/// Loads models and scenes.
#[derive(TypePath)]
struct SceneLoader(Arc<Environment>);

impl AssetLoader for SceneLoader {
    type Asset = SceneAsset;
    type Settings = ();
    type Error = Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        _: &(),
        cx: &mut LoadContext<'_>,
    ) -> Result<SceneAsset, Error> {
        convert::load_scene(&self.0, cx)
    }
}

#[derive(TypePath)]
struct MaterialLoader(Arc<Environment>);

impl AssetLoader for MaterialLoader {
    type Asset = StandardMaterial;
    type Settings = ();
    type Error = Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        _: &(),
        cx: &mut LoadContext<'_>,
    ) -> Result<StandardMaterial, Error> {
        convert::load_material(&self.0, cx)
    }
}

#[derive(TypePath)]
struct ClipLoader(Arc<Environment>);

impl AssetLoader for ClipLoader {
    type Asset = AnimationClip;
    type Settings = ();
    type Error = Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        _: &(),
        cx: &mut LoadContext<'_>,
    ) -> Result<AnimationClip, Error> {
        convert::load_clip(&self.0, cx)
    }
}

/// Loads the textures of materials and skies.
#[derive(TypePath)]
struct SharedTextureLoader(Arc<Environment>);

impl AssetLoader for SharedTextureLoader {
    type Asset = Image;
    type Settings = SharedTexture;
    type Error = Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        texture: &SharedTexture,
        cx: &mut LoadContext<'_>,
    ) -> Result<Image, Error> {
        texture.load(&self.0, cx.path())
    }
}

/// Loads a texture that the game asks for by name. It takes the settings of Bevy's own loader.
#[derive(TypePath)]
struct PictureLoader(Arc<Environment>);

impl AssetLoader for PictureLoader {
    type Asset = Image;
    type Settings = ImageLoaderSettings;
    type Error = BevyError;

    async fn load(
        &self,
        file: &mut dyn Reader,
        settings: &ImageLoaderSettings,
        cx: &mut LoadContext<'_>,
    ) -> Result<Image> {
        if convert::is_cooked(&self.0.builds, cx.path()) {
            return Ok(convert::load_picture(&self.0, settings, cx)?);
        }
        // Where no extension decides, Bevy takes the last loader of images, which is this one.
        Ok(ImageLoader::new(self.0.device.formats).load(file, settings, cx).await?)
    }
}
