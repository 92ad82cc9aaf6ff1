//! Makes and alters textures and meshes in a running game, and saves them.
//!
//! An alteration lies over all mounted builds, under the asset's name. It outlives the asset's
//! handles, so nothing is lost when the asset is unloaded.
//!
//! ```
//! use lodestone_runtime::{Assets, editing::{Alterations, EditableTexture}};
//!
//! # let assets = Assets::builder().build();
//! let sign = assets.alter("sign", &EditableTexture::new([64, 64], [255; 4]))?;
//! let mut painted: EditableTexture = assets.edit("sign")?;
//! painted.set([3, 5], [200, 0, 0, 255]);
//! assets.alter("sign", &painted)?;
//! assert!(sign.is_altered());
//! let saved = assets.alterations().to_bytes();
//!
//! // In the next run:
//! # let assets = Assets::builder().build();
//! assets.mount_alterations(&Alterations::from_bytes(&saved)?);
//! assert_eq!(assets.edit::<EditableTexture>("sign")?.get([3, 5]), Some([200, 0, 0, 255]));
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```

#[doc(hidden)]
pub mod decode;
mod mesh;
mod mips;
mod texture;
mod vertices;

pub use lodestone_formats::alterations::Alterations;
use lodestone_formats::{BlobWriter, Bytes, Kind, material};

pub use self::{mesh::EditableMesh, texture::EditableTexture};
use crate::{
    Asset, Assets, Error, ErrorKind, Handle, Key, Material, Result, UntypedHandle,
    assets::Alteration,
};

/// An asset in a form that a game can change. A game's own kind may have one too.
pub trait Editable: Sized {
    /// The kind of its blobs.
    const KIND: Kind;

    /// What its blobs load as.
    type Asset: Asset;

    /// Decodes a cooked blob.
    fn from_blob(blob: Bytes) -> Result<Self>;

    /// The blob, which needs no other asset.
    fn to_blob(&self) -> Result<Vec<u8>>;
}

/// Making and altering assets.
impl Assets {
    /// A copy of an asset to change, with all that has been altered so far. The asset need not be
    /// loaded. This reads the build and blocks.
    pub fn edit<'a, E: Editable>(&self, key: impl Into<Key<'a>>) -> Result<E> {
        let info = self.info(key)?;
        let read = || {
            require_kind::<E>(info.kind)?;
            E::from_blob(self.reader(info.id)?.bytes()?)
        };
        read().map_err(|error| error.of_asset(&info.name))
    }

    /// Makes `edited` the asset called `name`, until [`Assets::revert`]. The name may be new.
    ///
    /// A loaded asset is hot reloaded, together with the others that were altered in this frame.
    #[track_caller]
    pub fn alter<E: Editable>(&self, name: &str, edited: &E) -> Result<Handle<E::Asset>> {
        let known = self.info(name).map_or(Ok(()), |info| require_kind::<E>(info.kind));
        let blob = known.and_then(|()| edited.to_blob()).map_err(|error| error.of_asset(name))?;
        let alteration = Alteration::new(name, E::KIND, blob.into());
        self.core.lock().alter(alteration);
        Ok(self.load(name))
    }

    /// Makes an asset that is not saved, and that goes with its last handle, such as a minimap.
    /// If `name` is live already, this is a hot reload.
    #[track_caller]
    pub fn make<E: Editable>(&self, name: &str, edited: &E) -> Result<Handle<E::Asset>> {
        Ok(self.add_blob(name, edited.to_blob().map_err(|error| error.of_asset(name))?, &[]))
    }

    /// [`Assets::make`] for a material. Its textures may be cooked, made or altered.
    #[track_caller]
    pub fn make_material(
        &self,
        name: &str,
        material: &material::Material,
    ) -> Result<Handle<Material>> {
        let textures = material.all_textures().map(|map| map.texture);
        let needs: Vec<_> = textures.chain(material.shader.iter().map(|own| own.shader)).collect();
        Ok(self.add_blob(name, BlobWriter::new().finish(material)?, &needs))
    }

    /// Drops an alteration, so that the builds' asset is hot reloaded. Returns whether there was one.
    pub fn revert<'a>(&self, key: impl Into<Key<'a>>) -> bool {
        let id = key.into().id();
        self.core.lock().revert(id)
    }

    /// All that has been altered, in this run or in the alterations that it has mounted.
    pub fn alterations(&self) -> Alterations {
        let mut all = Alterations::default();
        for alteration in self.core.lock().alterations() {
            all.insert(&*alteration.name, alteration.kind, alteration.blob.bytes.clone());
        }
        all
    }

    /// Lays saved alterations over the builds, and over earlier alterations of the same names.
    pub fn mount_alterations(&self, saved: &Alterations) {
        let hashed =
            saved.iter().map(|(name, kind, blob)| Alteration::new(name, kind, blob.clone()));
        let hashed: Vec<_> = hashed.collect();
        let mut graph = self.core.lock();
        hashed.into_iter().for_each(|alteration| graph.alter(alteration));
    }
}

impl UntypedHandle {
    /// Whether the asset is among [`Assets::alterations`].
    pub fn is_altered(&self) -> bool {
        self.slot.core.lock().alteration(self.id()).is_some()
    }
}

fn require_kind<E: Editable>(kind: Kind) -> Result<()> {
    if kind == E::KIND {
        return Ok(());
    }
    Err(Error::new(ErrorKind::WrongType, format!("its kind is {kind}, and not {}", E::KIND)))
}
