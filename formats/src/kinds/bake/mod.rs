//! The baked light of a scene's meshes: lightmaps, ambient cubes, reflection probes and lamps.
//!
//! A scene with `bake` has a [`SceneBake`], which names its light groups. The light itself lies in any
//! number of [`Bake`] assets, each of which is a needed dependency of the scene, of a cell or of a proxy's
//! model, and counts while that is loaded. Together they are one bake, in the scene's space.
//!
//! A bake changes no object. It knows a mesh or a lamp by what it is and where it stands, so whatever a game
//! has moved finds no lightmap and takes the cubes, however it reaches a renderer.
//!
//! | Module | Holds |
//! |---|---|
//! | `page` | pictures of light, by light group |
//! | `lightmap` | which rectangle of a page a placed mesh has |
//! | `cubes` | the light of all that has no lightmap |
//! | `depth_cube` | the walls around a cube or a lamp |
//! | `probe` | what smooth surfaces mirror |

mod cubes;
mod depth_cube;
mod lightmap;
mod page;
mod probe;

use bytemuck::Pod;
use rkyv::{Archive, Deserialize, Serialize};

pub use self::{
    cubes::{AmbientCubes, Cube, CubeBlend, CubeLight},
    depth_cube::{CubeWalls, DepthCube, LampWalls},
    lightmap::{Lightmap, Rectangle},
    page::{Layer, Page},
    probe::ReflectionProbe,
};
pub use crate::chunk::{Gains, LightGroup};
use crate::{
    AssetId, Blob, BlobWriter, Descriptor, FormatError, Kind, Section, Span,
    error::{ensure, ensure_of},
    kinds::space::finite,
};

/// What a scene says of its bake as a whole; see [`Scene::bake`](crate::scene::Scene::bake).
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SceneBake {
    /// The lights that have a gain, apart from `sky` and `sun`. Several may share a group, and in a scene
    /// with a voxel world the groups are that world's too.
    pub lights: Vec<NamedLight>,
    /// The way that the light of the baked sun travels, of unit length.
    pub sun: Option<[f32; 3]>,
    /// For each node of a streamed scene's tree, the [`Bake::working_bytes`] of its cell and of its proxy.
    /// Empty in any other scene.
    pub node_bytes: Vec<[u32; 2]>,
}

impl Section for SceneBake {
    const TAG: [u8; 4] = *b"bake";
}

/// An emissive material or some lamps, by the name that a game sets their gain with.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct NamedLight {
    /// What the author called it.
    pub name: String,
    /// The group that holds its light.
    pub group: LightGroup,
    /// The materials whose own glow follows that group's gain. They are no dependencies.
    pub materials: Vec<AssetId>,
}

/// A point or spot light whose direct light is in the lightmaps and cubes, so that a renderer adds only
/// its highlights.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Lamp {
    /// Where it stands.
    pub position: [f32; 3],
    /// The group that holds its light.
    pub group: LightGroup,
    /// Its highlights end at these.
    pub walls: LampWalls,
}

/// A part of a scene's baked light. Get one with [`Bake::from_blob`].
///
/// The textures of its pages and the meshes of its lightmaps are needed dependencies.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bake {
    /// The pages of its lightmaps and of its probes.
    pub pages: Vec<Page>,
    /// The reflection probes.
    pub probes: Vec<ReflectionProbe>,
    /// The lamps that stand in this part of the scene.
    pub lamps: Vec<Lamp>,
    /// [`Bake::to_blob`] sorts them, which [`Bake::lightmaps_at`] relies on.
    #[rkyv(with = rkyv::with::Skip)]
    pub lightmaps: Vec<Lightmap>,
    /// The ambient cubes.
    #[rkyv(with = rkyv::with::Skip)]
    pub cubes: AmbientCubes,
    /// Where the lightmaps lie in the payload, and then the arrays of the cubes.
    spans: Vec<Span>,
}

impl Descriptor for Bake {
    const KIND: Kind = Kind::BAKE;
    const VERSION: u32 = 1;
}

impl SceneBake {
    /// Every light that has a gain, by name.
    pub fn light_groups(&self) -> impl Iterator<Item = (&str, LightGroup)> {
        let named = self.lights.iter().map(|light| (light.name.as_str(), light.group));
        [("sky", LightGroup::SKY), ("sun", LightGroup::SUN)].into_iter().chain(named)
    }

    pub(crate) fn validate(&self) -> Result<(), FormatError> {
        ensure(
            self.lights.iter().all(|light| light.group.is_valid())
                && self.sun.is_none_or(|direction| finite(&direction)),
            "a scene's bake is invalid",
        )
    }
}

impl Bake {
    /// The whole blob. Fails for a bake that [`Bake::from_blob`] would refuse.
    pub fn to_blob(mut self) -> Result<Vec<u8>, FormatError> {
        lightmap::sort(&mut self.lightmaps);
        self.validate()?;
        let mut writer = BlobWriter::new();
        self.spans = vec![writer.push(&self.lightmaps)];
        self.cubes.write(&mut writer, &mut self.spans);
        writer.finish(&self)
    }

    /// The bake in a blob, checked: every index is in range, and every number is finite.
    pub fn from_blob(blob: &Blob<Self>) -> Result<Self, FormatError> {
        let mut bake = blob.deserialize()?;
        let mut arrays = Arrays { blob, spans: &std::mem::take(&mut bake.spans) };
        bake.lightmaps = arrays.take()?;
        bake.cubes = AmbientCubes::read(&mut arrays)?;
        bake.validate()?;
        Ok(bake)
    }

    /// The textures and the meshes that it needs. They may repeat.
    pub fn parts(&self) -> impl Iterator<Item = (AssetId, Kind)> {
        let textures = self.pages.iter().flat_map(Page::textures).map(|id| (id, Kind::TEXTURE));
        textures.chain(self.lightmaps.iter().map(|lightmap| (lightmap.lightmapped, Kind::MESH)))
    }

    /// The lightmaps of `mesh` where it stands at `transform`, as [`Lightmap::transform`] gives that, but for
    /// rounding. Draw them all in its place. There are none for a mesh that was not baked there.
    pub fn lightmaps_at(&self, mesh: AssetId, transform: &[[f32; 3]; 4]) -> &[Lightmap] {
        lightmap::find(&self.lightmaps, mesh, transform)
    }

    /// About how much memory it takes while it is drawn, apart from its dependencies: itself, and a
    /// renderer's copy of its pages with their groups summed.
    pub fn working_bytes(&self) -> u64 {
        let of_page = |page: &Page| page.texels() as u64 * 8 + page.mask_words() as u64 * 4;
        let arrays = size_of_val(&self.lightmaps[..]) + 2 * size_of_val(&self.lamps[..]);
        self.pages.iter().map(of_page).sum::<u64>() + (arrays + self.cubes.bytes()) as u64
    }

    fn validate(&self) -> Result<(), FormatError> {
        let require = ensure_of("a bake");
        let is_lamp = |lamp: &Lamp| finite(&lamp.position) && lamp.group.is_valid();
        require(self.pages.iter().all(Page::is_valid), "page is invalid")?;
        require(lightmap::are_valid(&self.lightmaps, self.pages.len()), "lightmaps are invalid")?;
        require(self.probes.iter().all(|probe| probe.is_valid(&self.pages)), "probe is invalid")?;
        require(self.lamps.iter().all(is_lamp), "lamp is invalid")
    }
}

/// The arrays of a bake's payload that are yet to be read.
struct Arrays<'a> {
    blob: &'a Blob<Bake>,
    spans: &'a [Span],
}

impl Arrays<'_> {
    /// An array after the last is empty.
    fn span(&mut self) -> Span {
        self.spans.split_off_first().copied().unwrap_or_default()
    }

    fn take<T: Pod>(&mut self) -> Result<Vec<T>, FormatError> {
        let span = self.span();
        Ok(self.blob.slice(span)?.to_vec())
    }
}
