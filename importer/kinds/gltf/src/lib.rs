//! Writes cooked models, scenes, materials and keyed clips as GLB files, for `importer export` and for platforms
//! with `layout = "files"`.
//!
//! With the default settings a file needs no extension but that of its textures, and a loader that
//! ignores the others still draws the right picture.
//!
//! Each module imports only from those in the rows above it.
//!
//! | Module | Holds |
//! |---|---|
//! | `settings` | the platform's `gltf` table |
//! | `document` | the JSON and the buffer under construction, and their compression |
//! | `materials` | materials, samplers and images |
//! | `mesh` | vertices and indices, quantized and ordered |
//! | `model` | a model's nodes, levels of detail, skins, clips and collider, ready to be placed |
//! | `bake` | a scene's lightmaps and baked lamps |
//! | `look` | a scene's sky, sun, fog and exposure |
//! | `navmesh` | a navmesh as one mesh |
//! | `scene` | a scene's objects, with nested scenes and cells expanded |

mod bake;
mod document;
mod look;
mod materials;
mod mesh;
mod model;
mod navmesh;
mod scene;
mod settings;

use lodestone_engine::{Build, Content, Error, Export, FileContext, FileWriter, Registry, Result};
use lodestone_formats::{AssetId, Kind};

use self::{
    document::Document,
    materials::{MaterialWriter, UNTINTED},
    model::lone_clip,
    settings::{GltfPlatform, Levels, Settings},
};
pub use self::{look::describe_look, model::lone_clip::ClipNodes};

/// Adds the writers of GLB files, and their settings, to a registry.
pub fn register(registry: &mut Registry) {
    for kind in [Kind::MODEL, Kind::SCENE, Kind::MATERIAL, Kind::ANIMATION, Kind::NAVMESH] {
        registry.file_writer(GlbWriter { kind });
    }
    registry.platform::<GltfPlatform>();
}

/// A model, a scene, a navmesh or a keyed clip as one GLB that needs no other file, at the level of detail
/// that `export` names.
pub fn export(build: &Build, id: AssetId, export: &Export) -> Result<Vec<u8>> {
    let cx = FileContext::for_export(build, id);
    let kind = cx.kind(id)?;
    if export.extension != "glb" {
        let message = format!("a {kind} cannot be exported as .{}", export.extension);
        return Err(Error::new("export-format", message).help("name the file .glb"));
    }
    if kind == Kind::ANIMATION && !lone_clip::has_nodes(&cx)? {
        let error = Error::new("export-format", "the clip of a model cannot be exported by itself");
        return Err(error.help("export the model, whose file has all of its clips"));
    }
    let settings = Settings {
        levels: Levels::Only(export.lod),
        keeps_hidden: kind == Kind::MODEL,
        has_colliders: false,
        ..Settings::from(GltfPlatform::default())
    };
    glb(&cx, settings)
}

fn glb(cx: &FileContext<'_>, settings: Settings) -> Result<Vec<u8>> {
    let mut document = Document::new(settings);
    let mut materials = MaterialWriter::new(cx);
    let coarsest = match cx.kind(cx.id())? {
        Kind::MODEL => model::write(cx, &mut document, &mut materials)?,
        Kind::SCENE => scene::write(cx, &mut document, &mut materials)?,
        Kind::NAVMESH => navmesh::write(cx, &mut document).map(|()| 0)?,
        Kind::ANIMATION => lone_clip::write(cx, &mut document).map(|()| 0)?,
        _ => materials.write(&mut document, cx.id(), cx.name(cx.id())?, UNTINTED).map(|_| 0)?,
    };
    if let Levels::Only(lod) = settings.levels
        && lod > coarsest
    {
        let error = Error::new("export-level", format!("there is no level of detail {lod}"));
        return Err(error.help(format!("its coarsest is --lod {coarsest}")));
    }
    document.into_glb()
}

struct GlbWriter {
    kind: Kind,
}

impl FileWriter for GlbWriter {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn version(&self) -> u32 {
        5
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["glb"]
    }

    /// A model's own materials and clips are in its file, and a scene's pieces and levels in its.
    fn extension(&self, cx: &FileContext<'_>) -> Result<Option<&'static str>> {
        let name = cx.name(cx.id())?;
        let is_part = match self.kind {
            Kind::MATERIAL => name.contains("#material/"),
            Kind::ANIMATION => !lone_clip::has_nodes(cx)?,
            Kind::MODEL => name.contains("#piece/"),
            _ => name.contains("#level/"),
        };
        Ok((!is_part).then_some("glb"))
    }

    fn takes_in(&self) -> &'static [Kind] {
        const ALL: &[Kind] = &[
            Kind::SCENE,
            Kind::BAKE,
            Kind::MODEL,
            Kind::MESH,
            Kind::MATERIAL,
            Kind::ANIMATION,
            Kind::COLLISION,
        ];
        match self.kind {
            Kind::SCENE => ALL,
            Kind::NAVMESH => &[Kind::NAVMESH_TILE],
            Kind::MODEL => &ALL[3..],
            _ => &[],
        }
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        Ok(glb(cx, cx.platform::<GltfPlatform>()?.into())?.into())
    }
}
