//! The order of a bake's stages.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use glam::{Mat4, Vec3};
use lodestone_charts::{ChartJob, ChartedMesh};
use lodestone_engine::{Context, Result};
use lodestone_formats::{AssetId, Kind, bake::SceneBake, scene::LastingId};
use lodestone_light::mesh::{Aabb, Block, Solution};
use rayon::prelude::*;

use crate::{
    cubes::{self, CubeGroup},
    level::{
        Placement, SceneLevel,
        shapes::{self, SHEET_SIDE, ShapePlan},
    },
    pages::PageEncoder,
    part::{EmittedPart, LightFrom, MeshPlan, PartMaker, PartPlan, sheet_name},
    probes::{self, ProbeSite},
    scene::{Assets, Owner, PlacedProbe, ProxyMesh, StaticScene},
    settings::Settings,
    solve::PendingSolution,
};

/// A proxy's texels are this many times its error wide: about eight pixels at 1080p, where it is first shown.
const PROXY_TEXEL: f32 = 2.5;

/// An artist's LOD is taken to stray from the finest by this share of its narrowest side, and by half a texel.
const LOD_ERROR: f32 = 0.1;

/// A bake whose rays are being traced.
pub struct PendingBake {
    scene: SceneLevel,
    settings: Settings,
    cubes: Vec<CubeGroup>,
    probes: Vec<PlacedProbe>,
    encoder: PageEncoder,
    solution: PendingSolution,
}

/// A bake whose assets have been emitted.
pub struct Baked {
    /// What the scene says of it.
    pub scene: SceneBake,
    /// The name of the voxel world that was lit with it, which takes the place of the scene's.
    pub world: Option<String>,
    parts: HashMap<Owner, EmittedPart>,
}

impl Baked {
    /// The part that a scene, a cell or a proxy needs, if it has one.
    pub fn part(&self, owner: &str) -> Option<&EmittedPart> {
        self.parts.get(owner)
    }
}

impl PendingBake {
    /// Lays the meshes out, places the cubes, and spawns the jobs that shards share.
    pub fn start(
        cx: &Context<'_>,
        assets: &mut dyn Assets,
        mut placed: StaticScene,
        settings: Settings,
    ) -> Result<Self> {
        let mut effort = settings.effort(cx.quality());
        let encoder = PageEncoder::new(cx, placed.look.exposure.unwrap_or(1.0))?;
        // Other engines get only lightmaps, and no voxel world.
        if encoder.is_for_other_engines {
            (placed.world, placed.probes) = (None, Vec::new());
        }
        let scene = SceneLevel::load(cx, assets, &mut placed, &settings, &effort)?;
        if scene.is_pale && settings.bounces.is_none() {
            effort.bounces *= 2;
        }
        let cubes = (!encoder.is_for_other_engines)
            .then(|| cubes::place(cx, &scene, settings.cube_spacing));
        let cubes = cubes.transpose()?.unwrap_or_default();

        let mut blocks = Block::all(&scene.level);
        blocks.extend(
            cubes
                .iter()
                .map(|group| Block::Cubes(group.sites.iter().map(|site| site.position).collect())),
        );
        let solution = PendingSolution::start(cx, &scene.level, &scene.snapshot, blocks, effort)?;
        Ok(Self { scene, settings, cubes, probes: placed.probes, encoder, solution })
    }

    /// Solves the light, carries it onto `proxies`, and emits all assets. A shard's import ends here.
    pub fn finish(self, cx: &mut Context<'_>, proxies: Vec<ProxyMesh>) -> Result<Baked> {
        let Self { scene, settings, cubes, probes, encoder, solution } = self;
        let traced = solution.finish(cx)?;
        let mut baked =
            Baked { scene: SceneBake::default(), world: None, parts: HashMap::default() };
        baked.scene.sun = scene.level.lights().sun.map(|sun| sun.direction);
        baked.scene.lights.clone_from(&scene.lights);
        let solution = if let Some(world) = &scene.world {
            let (solution, relit) =
                world.solve(cx, &scene.level, |given| traced.solve(cx, given))?;
            let name = baked.world.insert(cx.part("world"));
            relit.emit(
                cx,
                name,
                scene.lights.iter().map(|light| (light.name.clone(), light.group)).collect(),
            )?;
            solution
        } else {
            traced.solve(cx, &|_| None)?
        };
        drop(traced);

        let proxy_texel = |proxy: &ProxyMesh| settings.texel.max(PROXY_TEXEL * proxy.error);
        let plans = proxies.iter().map(|proxy| {
            let job = ChartJob::new(proxy.mesh.clone(), [1.0; 3], proxy_texel(proxy), SHEET_SIDE)?;
            Ok(ShapePlan::of_proxy(&proxy.name, job))
        });
        let proxy_shapes = shapes::chart(cx, plans.collect::<Result<_>>()?)?;

        let parts = cx.parallel(|| {
            let probes =
                probes::place(&scene, &probes, cubes.iter().zip(solution.cubes()), &settings);
            let mut plans = plan_parts(&scene, &cubes, &probes, &solution, settings.texel);
            for (proxy, (name, charted)) in proxies.iter().zip(&proxy_shapes) {
                let mesh = plan_proxy(proxy, name, charted, proxy_texel(proxy));
                plans.entry(&proxy.owner).or_default().meshes.push(mesh);
            }
            let maker = PartMaker::new(&scene.level, &solution, encoder, &probes, settings.texel);
            let make = |(owner, plan): (&Owner, _)| Ok((owner.clone(), maker.make(plan)?));
            plans.into_par_iter().map(make).collect::<Result<Vec<_>>>()
        })?;

        let shapes = scene.shapes.iter().map(|shape| (&shape.name, &shape.charted));
        let of_proxies = proxy_shapes.iter().map(|(name, charted)| (name, charted));
        emit_sheets(
            cx,
            shapes.chain(of_proxies),
            parts.iter().flat_map(|(_, part)| part.meshes()).collect(),
        );
        for (owner, part) in parts {
            let emitted = part.emit(cx, &owner)?;
            baked.parts.insert(owner, emitted);
        }
        Ok(baked)
    }
}

/// Emits the meshes of named layouts, as far as they are `used`.
fn emit_sheets<'a>(
    cx: &mut Context<'_>,
    layouts: impl Iterator<Item = (&'a String, &'a ChartedMesh)>,
    used: HashSet<&String>,
) {
    for (layout, charted) in layouts {
        for (nth, sheet) in charted.sheets.iter().enumerate() {
            let name = sheet_name(layout, nth);
            if used.contains(&name) {
                cx.emit(name, Kind::MESH, sheet.mesh.clone());
            }
        }
    }
}

/// Gives each owner its meshes, cubes, probes and lamps.
fn plan_parts<'a>(
    scene: &'a SceneLevel,
    cubes: &'a [CubeGroup],
    probes: &'a [ProbeSite],
    solution: &'a Solution,
    texel: f32,
) -> BTreeMap<&'a Owner, PartPlan<'a>> {
    let mut plans = BTreeMap::<_, PartPlan<'_>>::new();
    for placement in &scene.placements {
        plans
            .entry(&placement.mesh.owner)
            .or_default()
            .meshes
            .push(plan_mesh(scene, placement, texel));
    }
    for (group, lit) in cubes.iter().zip(solution.cubes()) {
        plans.entry(&group.owner).or_default().cubes.push((group, lit));
    }
    for site in probes {
        plans.entry(&site.owner).or_default().probes.push(site);
    }
    for (owner, lamp) in &scene.lamps {
        plans.entry(owner).or_default().lamps.push(lamp);
    }
    plans
}

fn plan_mesh<'a>(scene: &'a SceneLevel, placement: &Placement, texel: f32) -> MeshPlan<'a> {
    let (Placement { id, mesh, has_backs, .. }, shape) =
        (placement, &scene.shapes[placement.shape]);
    let light = if mesh.is_coarse {
        let positions = shape.traced.geometry().positions.iter();
        let bounds = Aabb::around(positions.copied());
        let size: Vec3 = (bounds.max - bounds.min) * shape.scale;
        LightFrom::Surroundings { texel, error: LOD_ERROR * size.min_element() + texel / 2.0 }
    } else {
        LightFrom::Instance(*id)
    };
    MeshPlan {
        mesh: mesh.mesh,
        object: mesh.object,
        node: mesh.node,
        transform: mesh.transform,
        shape_name: &shape.name,
        charted: &shape.charted,
        has_backs: *has_backs,
        light,
    }
}

fn plan_proxy<'a>(
    proxy: &ProxyMesh,
    shape_name: &'a str,
    charted: &'a ChartedMesh,
    texel: f32,
) -> MeshPlan<'a> {
    MeshPlan {
        mesh: AssetId::of(&proxy.name),
        object: LastingId::SCENE,
        node: [0; 2],
        transform: Mat4::from_translation(proxy.origin),
        shape_name,
        charted,
        has_backs: false,
        light: LightFrom::Surroundings { texel, error: proxy.error },
    }
}
