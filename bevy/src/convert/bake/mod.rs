//! A scene's baked light as Bevy's lightmaps, irradiance volume and reflection probes.
//!
//! Bevy has no light groups, so they are summed as they load.

mod pages;
mod probes;
mod volume;

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::prelude::*;
use lodestone_runtime::{
    AssetInfo, Kind, Result,
    formats::{
        bake::Bake,
        scene::{Look, Scene, Sky},
    },
};

use super::{image, load::Load, mesh};
use crate::placed::{BakedLight, BakedPart, LightmappedMesh, SceneProbe};

/// The radiance that comes from the open sky, blurred as a matte surface sees it.
type OpenSky = Box<dyn Fn(Vec3) -> Vec3>;

/// Gives the root of a baked scene its light, and adds what that was made of to `fingerprint`.
pub(super) fn add(
    load: &mut Load<'_, '_>,
    (info, scene): (&AssetInfo, &Scene),
    look: &Look,
    root: &mut EntityWorldMut<'_>,
    fingerprint: &mut impl Hasher,
) -> Result<()> {
    let (sky, mut parts, mut meshes) = (open_sky(load, look)?, Vec::new(), HashMap::new());
    for info in bake_assets(load, info, scene)? {
        info.hash.hash(fingerprint);
        let bake = load.read(&info, Bake::from_blob)?;
        for (id, _) in bake.parts() {
            load.info(id)?.hash.hash(fingerprint);
        }
        let mut pages = HashMap::new();
        for lightmap in &bake.lightmaps {
            if let Entry::Vacant(new) = pages.entry(lightmap.page) {
                let label = load.label(&format!("{}#page/{}", info.name, lightmap.page));
                let page = &bake.pages[lightmap.page as usize];
                new.insert(load.need(&label, |load| pages::lightmap(load, page))?);
            }
            if let Entry::Vacant(new) = meshes.entry(lightmap.lightmapped) {
                let mesh::Pieces { cooked, levels } =
                    mesh::lightmapped(load, &load.info(*new.key())?)?;
                let errors = cooked.lods.iter().map(|lod| lod.error);
                new.insert(LightmappedMesh { levels: errors.zip(levels).collect() });
            }
        }
        for probe in probes::convert(load, &info.name, &bake, &sky)? {
            root.with_child((Name::new("reflection probe"), SceneProbe, probe));
        }
        parts.push(BakedPart { bake, pages });
    }

    let cubes: Vec<_> = parts.iter().map(|part| &part.bake.cubes).collect();
    let volume = volume::convert(load, &info.name, &cubes, &sky)?;
    let has_volume = volume.is_some();
    if let Some(volume) = volume {
        root.with_child((Name::new("irradiance volume"), SceneProbe, volume));
    }
    root.insert(BakedLight { parts: parts.into(), meshes: Arc::new(meshes), has_volume });
    Ok(())
}

/// Those of the scene and of its cells. Proxies have some too, which Bevy does not draw.
fn bake_assets(load: &Load<'_, '_>, info: &AssetInfo, scene: &Scene) -> Result<Vec<AssetInfo>> {
    let mut needs = info.needs.clone();
    for cell in scene.cells.iter().flat_map(|tree| &tree.nodes).filter_map(|node| node.cell) {
        needs.extend(load.info(cell.asset)?.needs);
    }
    needs.sort_unstable();
    needs.dedup();
    // Looking a model up through `load` would reload the scene whenever that model changes.
    let is_bake = |id: &_| {
        load.environment.builds.runtime.info(*id).is_ok_and(|info| info.kind == Kind::BAKE)
    };
    needs.into_iter().filter(is_bake).map(|id| load.info(id)).collect()
}

fn open_sky(load: &Load<'_, '_>, look: &Look) -> Result<OpenSky> {
    Ok(match look.sky {
        Some(Sky::Color(color)) => Box::new(move |_| color.into()),
        Some(Sky::Environment { map, intensity, rotation }) => {
            let environment = image::descriptor(load, &load.info(map)?)?.environment;
            Box::new(move |direction| {
                let unturned = Quat::from_rotation_y(-rotation) * direction;
                let diffuse = environment.map(|environment| environment.diffuse(unturned.into()));
                Vec3::from(diffuse.unwrap_or_default()) * intensity
            })
        }
        _ => Box::new(|_| Vec3::ZERO),
    })
}
