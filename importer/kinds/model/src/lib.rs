//! Models: glTF, FBX and OBJ files become a node tree, meshes, materials, textures and clips.
//!
//! Each reader produces the same model in memory, and everything after that is shared. Meshes, textures
//! and collision shapes are jobs that see no name, so an edit cooks again only the parts whose own
//! bytes changed.
//!
//! # Adding a format
//!
//! A game's own [`Importer`] describes plain meshes to a [`ModelBuilder`], or makes a glTF and calls
//! [`import_gltf`]. Its models then get rules, levels of detail, materials, textures, colliders,
//! `inspect` and `export`, as those in the built-in formats do.
//!
//! ```
//! # mod lodestone_importer { pub use {lodestone_engine::*, lodestone_model as model}; }
//! use lodestone_importer::model::{MaterialBuilder, MeshBuilder, ModelBuilder};
//! use lodestone_importer::{Context, Importer, Result};
//!
//! /// Reads a TOML file such as `corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]`.
//! struct Triangles;
//!
//! #[derive(serde::Deserialize)]
//! struct File {
//!     corners: Vec<[f32; 3]>,
//! }
//!
//! impl Importer for Triangles {
//!     fn name(&self) -> &'static str {
//!         "triangles"
//!     }
//!
//!     fn version(&self) -> u32 {
//!         1
//!     }
//!
//!     fn suffixes(&self) -> &'static [&'static str] {
//!         &[".triangles.toml"]
//!     }
//!
//!     fn import(&self, cx: &mut Context<'_>) -> Result<()> {
//!         let file: File = cx.toml()?;
//!         let mut model = ModelBuilder::new();
//!         let steel = model.add_material(MaterialBuilder::new("steel").metallic(1.0));
//!         model.add_mesh(MeshBuilder::new("shape", file.corners).material(steel));
//!         model.import(cx)
//!     }
//! }
//! ```
//!
//! # Modules
//!
//! Each imports only from those in the rows above it.
//!
//! | Module | Holds |
//! |---|---|
//! | `source` | the model in memory, and its checks |
//! | `rules` | the keys of `pipeline.toml` |
//! | `normalize` | changes that do not depend on the format |
//! | `material`, `mesh`, `clip` | the cooking of each kind of part |
//! | `collision` | the shapes of each node |
//! | `emit` | taking a model apart into assets |
//! | `cook` | the order of those stages |
//! | `read` | one reader for each format, and the builder |
//! | `inspect` | reading a cooked model back |

mod clip;
mod collision;
mod cook;
mod emit;
mod inspect;
mod material;
mod mesh;
mod normalize;
mod read;
mod rules;
mod source;

use lodestone_engine::{Content, Context, Importer, Registry, Result};

pub use self::read::builder::{MaterialBuilder, MaterialHandle, MeshBuilder, ModelBuilder};
pub use self::read::gltf::EXACT_LIGHTS;
// For the fuzzers.
#[doc(hidden)]
pub use self::read::gltf::read_accessors;
use self::{
    read::{fbx, obj, vox},
    rules::{AnimationRule, MeshRule, ModelRule},
    source::SourceModel,
};

/// Cooks a glTF or GLB that an importer has made, as if it were the source itself.
///
/// URIs in it are relative to the source. The model gets the source's name, so call this once.
pub fn import_gltf(cx: &mut Context<'_>, file: impl Into<Content>) -> Result<()> {
    let model = read::gltf::read(cx, file.into())?;
    cook::cook(cx, model)
}

/// Adds this kind to a registry.
pub fn register(registry: &mut Registry) {
    let formats: [(_, &[_], Reader); 4] = [
        ("gltf", &[".gltf", ".glb"], |cx| read::gltf::read(cx, cx.content())),
        ("fbx", &[".fbx"], fbx::read),
        ("obj", &[".obj"], obj::read),
        // A `.vox` is a world unless a rule names this.
        ("vox-model", &[], vox::read),
    ];
    for (name, suffixes, read) in formats {
        registry.importer(ModelImporter { name, suffixes, read });
    }
    registry
        .importer(material::MaterialImporter)
        .importer(clip::KeyedClipImporter)
        .rule::<MeshRule>()
        .rule::<ModelRule>()
        .rule::<AnimationRule>();
    inspect::register(registry);
    read::references::register(registry);
}

type Reader = fn(&Context<'_>) -> Result<SourceModel>;

struct ModelImporter {
    name: &'static str,
    suffixes: &'static [&'static str],
    read: Reader,
}

impl Importer for ModelImporter {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        11
    }

    fn suffixes(&self) -> &'static [&'static str] {
        self.suffixes
    }

    /// The binary formats all start with a header that has a zero, so the engine leaves them alone.
    fn is_text(&self, _: &str) -> bool {
        true
    }

    fn import(&self, cx: &mut Context<'_>) -> Result<()> {
        let model = (self.read)(cx)?;
        cook::cook(cx, model)
    }
}
