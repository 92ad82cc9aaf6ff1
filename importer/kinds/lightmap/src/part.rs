//! Makes the bake that one scene, cell or proxy needs, and emits it with its pages.

use std::collections::BTreeMap;

use glam::{Mat4, Vec3};
use lodestone_charts::{BLOCK, ChartedMesh};
use lodestone_engine::{Context, Result};
use lodestone_formats::{
    AssetId, Kind,
    bake::{self, AmbientCubes, Bake, Cube, Lightmap, Rectangle},
    chunk::{AmbientCube, ByGroup},
    scene::LastingId,
};
use lodestone_light::mesh::{Caster, Lamp, LampShape, Level, Lit, Solution};
use rayon::prelude::*;

use crate::{
    carry::StandIn,
    cubes::{CubeGroup, REACH, hit, region_of},
    pages::{EncodedPage, PageEncoder, TexelLight, Tile, sunlight, to_byte},
    probes::{Blur, ProbeSite},
};

/// The highlights of a lamp with no range are kept behind walls within this many metres.
const LAMP_REACH: f32 = 1000.0;

/// Meshes go into pages by cubes of this many texels, so that a page has few light groups.
const NEIGHBOURHOOD: f32 = 256.0;

/// What one owner gets.
#[derive(Default)]
pub(crate) struct PartPlan<'a> {
    pub meshes: Vec<MeshPlan<'a>>,
    pub cubes: Vec<(&'a CubeGroup, &'a Lit)>,
    pub probes: Vec<&'a ProbeSite>,
    pub lamps: Vec<&'a Lamp>,
}

/// A placed mesh that gets a lightmap.
pub(crate) struct MeshPlan<'a> {
    pub mesh: AssetId,
    pub object: LastingId,
    pub node: [u32; 2],
    pub transform: Mat4,
    /// What the names of its sheets' meshes start with.
    pub shape_name: &'a str,
    pub charted: &'a ChartedMesh,
    pub has_backs: bool,
    pub light: LightFrom,
}

/// Where a mesh's light is.
#[derive(Clone, Copy)]
pub(crate) enum LightFrom {
    /// On the instance that has this id.
    Instance(u64),
    /// On what it stands for, within `error` metres. Its texels are `texel` metres wide.
    Surroundings { texel: f32, error: f32 },
}

/// What all parts are made from.
pub(crate) struct PartMaker<'a> {
    level: &'a Level,
    solution: &'a Solution,
    encoder: PageEncoder,
    /// By the size of a probe.
    blurs: BTreeMap<u32, Blur>,
    texel: f32,
}

/// A bake whose pages do not name their textures yet.
pub(crate) struct FinishedPart {
    bake: Bake,
    pages: Vec<EncodedPage>,
    /// The names of the meshes of its lightmaps.
    meshes: Vec<String>,
}

/// A bake that has been emitted.
#[derive(Clone, Debug)]
pub struct EmittedPart {
    /// Its name.
    pub name: String,
    /// Its [`Bake::working_bytes`].
    pub working_bytes: u32,
}

/// The name of the bake of a scene, a cell or a proxy.
pub(crate) fn bake_name(scene: &str, owner: &str) -> String {
    format!("{owner}{}bake", if owner == scene { '#' } else { '/' })
}

/// The name of the mesh of one of a shape's sheets.
pub(crate) fn sheet_name(shape: &str, sheet: usize) -> String {
    format!("{shape}/{sheet}")
}

impl<'a> PartMaker<'a> {
    pub fn new(
        level: &'a Level,
        solution: &'a Solution,
        encoder: PageEncoder,
        probes: &[ProbeSite],
        texel: f32,
    ) -> Self {
        let mut blurs = BTreeMap::new();
        for site in probes {
            blurs.entry(site.size).or_insert_with(|| Blur::new(site.size));
        }
        Self { level, solution, encoder, blurs, texel }
    }

    pub fn make(&self, mut plan: PartPlan<'_>) -> Result<FinishedPart> {
        plan.meshes.sort_by_cached_key(|mesh| {
            region_of(mesh.transform.w_axis.truncate(), NEIGHBOURHOOD * self.texel)
        });
        let mut part =
            FinishedPart { bake: Bake::default(), pages: Vec::new(), meshes: Vec::new() };
        self.add_lightmaps(&plan.meshes, &mut part)?;

        let picture =
            |site: &&ProbeSite| site.tile(self.level, self.solution, &self.blurs[&site.size]);
        let tiles: Vec<Tile> = plan.probes.par_iter().map(picture).collect();
        let places = self.encoder.add_pages(&Vec::from_iter(&tiles), &mut part.pages)?;
        let probes = plan.probes.iter().zip(places);
        part.bake.probes =
            probes.map(|(site, place)| site.probe(place.page, place.corner)).collect();

        let lamps = plan.lamps.par_iter().filter(|lamp| lamp.shape != LampShape::Directional);
        part.bake.lamps = lamps.map(|lamp| self.lamp(lamp)).collect();
        part.bake.cubes = ambient_cubes(&plan.cubes)?;
        Ok(part)
    }

    fn add_lightmaps(&self, meshes: &[MeshPlan<'_>], part: &mut FinishedPart) -> Result<()> {
        let sheets: Vec<Vec<_>> =
            meshes.par_iter().map(|mesh| self.sheets(mesh).unwrap_or_default()).collect();
        let tiles: Vec<&Tile> = sheets.iter().flatten().map(|(tile, _)| tile).collect();
        let mut places = self.encoder.add_pages(&tiles, &mut part.pages)?.into_iter();
        for (mesh, sheets) in meshes.iter().zip(&sheets) {
            for ((sheet, (_, sides)), place) in sheets.iter().enumerate().zip(&mut places) {
                let [front, back] = sides.map(|Rectangle { origin, size }| Rectangle {
                    origin: [0, 1].map(|axis| origin[axis] + place.corner[axis] as f32),
                    size,
                });
                let name = part.meshes.push_mut(sheet_name(mesh.shape_name, sheet));
                part.bake.lightmaps.push(Lightmap {
                    mesh: mesh.mesh,
                    lightmapped: AssetId::of(name),
                    object: mesh.object,
                    node: mesh.node[0],
                    instance: mesh.node[1],
                    transform: mesh.transform.to_cols_array_2d().map(|[x, y, z, _]| [x, y, z]),
                    page: place.page,
                    front,
                    back,
                });
            }
        }
        Ok(())
    }

    /// For each sheet, a tile and the rectangles in it of the fronts and of the backs.
    fn sheets(&self, mesh: &MeshPlan<'_>) -> Option<Vec<(Tile, [Rectangle; 2])>> {
        let side = |is_back: bool| Some(self.texel_light(mesh, is_back)?.tiles(mesh.charted));
        let (fronts, backs) =
            rayon::join(|| side(false), || mesh.has_backs.then(|| side(true)).flatten());
        let mut backs = backs.into_iter().flatten();
        let sheets = fronts?.into_iter().map(|front| {
            let (front, front_place) = shrunk_if_black(front, 0);
            let Some(back) = backs.next() else { return (front, [front_place; 2]) };
            let (back, back_place) = shrunk_if_black(back, front.size[1]);
            (front.above(&back), [front_place, back_place])
        });
        Some(sheets.collect())
    }

    fn texel_light(&self, mesh: &MeshPlan<'_>, is_back: bool) -> Option<TexelLight> {
        let MeshPlan { charted, transform, .. } = *mesh;
        match mesh.light {
            LightFrom::Instance(id) => {
                let first = charted.texels.len() * usize::from(is_back);
                Some(TexelLight::of(self.solution.texels(id)?, first..first + charted.texels.len()))
            }
            LightFrom::Surroundings { texel, error } => {
                StandIn { charted, transform, texel, error }.light(
                    self.level,
                    self.solution,
                    is_back,
                )
            }
        }
    }

    fn lamp(&self, lamp: &Lamp) -> bake::Lamp {
        let (mut caster, reach) = (Caster::new(self.level), lamp.range.min(LAMP_REACH));
        let walls = bake::Lamp::measure_walls(reach, |direction| {
            let (direction, start) = (Vec3::from(direction), lamp.radius.min(reach));
            Some(
                start
                    + hit(
                        &mut caster,
                        lamp.position + direction * start,
                        direction,
                        reach - start,
                    )?
                    .distance,
            )
        });
        bake::Lamp { position: lamp.position.into(), group: lamp.group, walls }
    }
}

/// A tile, and its rectangle if its first row is `top`. Where no light arrives, as inside a solid, all of a mesh
/// can read one point.
fn shrunk_if_black(tile: Tile, top: u32) -> (Tile, Rectangle) {
    if tile.is_black() {
        let middle = BLOCK as f32 / 2.0;
        return (
            Tile::black(tile.size[0]),
            Rectangle { origin: [middle, top as f32 + middle], size: [0.0; 2] },
        );
    }
    let size = tile.size.map(|side| side as f32);
    (tile, Rectangle { origin: [0.0, top as f32], size })
}

fn ambient_cubes(groups: &[(&CubeGroup, &Lit)]) -> Result<AmbientCubes> {
    let (mut cubes, mut walls, mut light) =
        (Vec::new(), Vec::new(), ByGroup::<AmbientCube>::default());
    for (CubeGroup { spacing, sites, .. }, lit) in groups {
        for (group, sides) in lit.light.groups.iter() {
            let all = light.get_mut(group);
            all.resize(cubes.len(), AmbientCube::default());
            all.extend(sides.as_chunks::<6>().0);
        }
        for (site, first) in sites.iter().zip((0..).step_by(6)) {
            // Only the sides that face the sun have looked for it.
            let sides =
                (first..first + 6).map(|side| sunlight(lit.light.sun[side], lit.sun_mask[side]));
            let ([share], [r, g, b]) =
                sides.max_by(|a, b| a.0[0].total_cmp(&b.0[0])).unwrap_or_default();
            let (position, sun) = (site.position.into(), [r, g, b, share].map(to_byte));
            cubes.push(Cube { position, reach: REACH * spacing, sun, walls: walls.len() as u32 });
            walls.push(site.walls);
        }
    }
    light.iter_mut().for_each(|(_, all)| all.resize(cubes.len(), AmbientCube::default()));
    Ok(AmbientCubes::new(&cubes, &walls, &light)?)
}

impl FinishedPart {
    /// The names of the meshes that it needs. They may repeat.
    pub fn meshes(&self) -> &[String] {
        &self.meshes
    }

    pub fn emit(self, cx: &mut Context<'_>, owner: &str) -> Result<EmittedPart> {
        let (Self { mut bake, pages, meshes: mut needs }, name) =
            (self, bake_name(cx.name(), owner));
        needs.sort_unstable();
        needs.dedup();
        for (number, EncodedPage { mut page, light, shading }) in pages.into_iter().enumerate() {
            let mut emit = |role: &str, blob: Vec<u8>| {
                let name = needs.push_mut(format!("{name}/{number}/{role}"));
                cx.emit(&*name, Kind::TEXTURE, blob);
                AssetId::of(name)
            };
            page.light = light.map(|blob| emit("light", blob));
            page.shading = shading.map(|blob| emit("shading", blob));
            bake.pages.push(page);
        }
        let working_bytes = bake.working_bytes().try_into().unwrap_or(u32::MAX);
        let emitted = cx.emit(&name, Kind::BAKE, bake.to_blob()?);
        for need in needs {
            emitted.needs(need);
        }
        Ok(EmittedPart { name, working_bytes })
    }
}
