//! Ids, hashes and kinds.

use std::fmt;

use bytemuck::{Pod, Zeroable};

macro_rules! hash_type {
    ($(#[$meta:meta])* $name:ident, $len:literal) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        $(#[$meta])*
        pub struct $name([u8; $len]);

        impl $name {
            /// Wraps stored bytes.
            pub const fn from_bytes(bytes: [u8; $len]) -> Self {
                Self(bytes)
            }

            /// The bytes to store.
            pub const fn as_bytes(&self) -> &[u8; $len] {
                &self.0
            }
        }

        #[doc(hidden)]
        impl From<blake3::Hash> for $name {
            fn from(hash: blake3::Hash) -> Self {
                let mut bytes = [0; $len];
                bytes.copy_from_slice(&hash.as_bytes()[..$len]);
                Self(bytes)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

hash_type!(
    /// Identifies an asset: the first 128 bits of the blake3 hash of its name.
    #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, rkyv::Portable)]
    #[derive(rkyv::bytecheck::CheckBytes)]
    #[bytecheck(crate = rkyv::bytecheck)]
    #[rkyv(as = Self)]
    AssetId,
    16
);

hash_type!(
    /// The blake3 hash of an uncompressed blob.
    BlobHash,
    32
);

hash_type!(
    /// Names an index or a pack: the first 128 bits of the blake3 hash of the file.
    FileHash,
    16
);

impl AssetId {
    /// The id of the asset called `name`.
    pub fn of(name: &str) -> Self {
        blake3::hash(name.as_bytes()).into()
    }
}

impl BlobHash {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

impl FileHash {
    /// Hashes a whole file.
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

/// What an asset is, such as `texture`. The kind picks the loader; games add their own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Kind([u8; 16]);

/// Declares the constants, and a list of them that cannot miss one.
macro_rules! built_in_kinds {
    ($($(#[$docs:meta])* pub const $name:ident: Self = $kind:expr;)*) => {
        impl Kind {
            $($(#[$docs])* pub const $name: Self = $kind;)*

            /// Every kind that Lodestone itself cooks.
            pub const BUILT_IN: &'static [Self] = &[$(Self::$name),*];
        }
    };
}

built_in_kinds! {
    /// A file that is stored as it is, with no descriptor.
    pub const RAW: Self = Self::new("raw");
    /// An animation clip.
    pub const ANIMATION: Self = Self::new("animation");
    /// A part of a scene's baked light.
    pub const BAKE: Self = Self::new("bake");
    /// A piece of a streamed scene.
    pub const CELL: Self = Self::new("cell");
    /// A piece of a voxel world.
    pub const CHUNK: Self = Self::new("chunk");
    /// A mesh for a physics engine.
    pub const COLLISION: Self = Self::new("collision");
    /// An OpenType font.
    pub const FONT: Self = Self::new("font");
    /// A page of the directory of a streamed scene's objects.
    pub const ID_PAGE: Self = Self::new("id-page");
    /// A material.
    pub const MATERIAL: Self = Self::new("material");
    /// A mesh with its levels of detail.
    pub const MESH: Self = Self::new("mesh");
    /// A tree of nodes.
    pub const MODEL: Self = Self::new("model");
    /// Where an agent can walk in a scene.
    pub const NAVMESH: Self = Self::new("navmesh");
    /// A piece of a navmesh.
    pub const NAVMESH_TILE: Self = Self::new("navmesh-tile");
    /// A scene.
    pub const SCENE: Self = Self::new("scene");
    /// A WGSL shader.
    pub const SHADER: Self = Self::new("shader");
    /// A sound or a piece of music.
    pub const SOUND: Self = Self::new("sound");
    /// A texture with its mips.
    pub const TEXTURE: Self = Self::new("texture");
    /// A voxel world.
    pub const WORLD: Self = Self::new("world");
}

impl Kind {
    /// The kind called `name`.
    ///
    /// # Panics
    ///
    /// If `name` is longer than 16 bytes; in a `const`, that is a compile error.
    pub const fn new(name: &str) -> Self {
        assert!(name.len() <= 16, "a kind's name has at most 16 bytes");
        let mut bytes = [0; 16];
        let (used, _) = bytes.split_at_mut(name.len());
        used.copy_from_slice(name.as_bytes());
        Self(bytes)
    }

    /// The kind's name, or `?` if the stored bytes are not text.
    pub fn name(&self) -> &str {
        let len = self.0.iter().position(|&byte| byte == 0).unwrap_or(16);
        std::str::from_utf8(&self.0[..len]).unwrap_or("?")
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kind({self})")
    }
}
