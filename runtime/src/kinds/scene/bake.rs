//! Parts of a scene's baked light, as assets.

use std::sync::Arc;

use glam::{Affine3A, Mat4, Vec3};
use lodestone_formats::{
    Aabb, AssetId, Kind,
    bake::{self, Lightmap},
};

use crate::{Error, LoadContext, Mesh, Result, Texture, UntypedHandle};

/// The metres by which rounding may have moved a lamp or a mesh from where it was baked, near the origin.
const SLACK: f32 = 0.005;

/// The lightmaps, cubes, probes and lamps of a scene, a cell or a proxy; see [`BakedLight`](super::BakedLight).
///
/// It holds the versions of its pages and meshes that it was cooked with, so it stays whole through a hot reload.
#[derive(Debug)]
pub struct Bake {
    descriptor: bake::Bake,
    /// Both are sorted by id.
    meshes: Vec<(AssetId, Arc<Mesh>)>,
    textures: Vec<(AssetId, Arc<Texture>)>,
    /// Around the origins of its lightmaps, and around its lamps.
    origins: Aabb,
    lamps: Aabb,
    bounds: Aabb,
    _dependencies: Vec<UntypedHandle>,
}

impl Bake {
    /// What was cooked.
    pub fn descriptor(&self) -> &bake::Bake {
        &self.descriptor
    }

    /// The mesh that one of its lightmaps is drawn with.
    pub fn mesh(&self, id: AssetId) -> Option<&Arc<Mesh>> {
        find(&self.meshes, id)
    }

    /// A texture of one of its pages.
    pub fn texture(&self, id: AssetId) -> Option<&Arc<Texture>> {
        find(&self.textures, id)
    }

    /// The box around all that it lights, in the scene's space.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    pub(super) fn lightmaps_at(&self, mesh: AssetId, transform: &Affine3A) -> &[Lightmap] {
        if !is_near(&self.origins, transform.translation.into()) {
            return &[];
        }
        self.descriptor.lightmaps_at(mesh, &transform.to_cols_array_2d())
    }

    pub(super) fn lamp_at(&self, position: Vec3) -> Option<usize> {
        let is_there =
            |lamp: &bake::Lamp| is_near(&Aabb { min: lamp.position, max: lamp.position }, position);
        is_near(&self.lamps, position).then(|| self.descriptor.lamps.iter().position(is_there))?
    }

    /// The bakes among an asset's dependencies. That asset is then reloaded with them.
    pub(super) fn all_of(cx: &mut LoadContext<'_>) -> Result<Arc<[Arc<Self>]>> {
        let bakes = cx.dependencies().filter(|handle| handle.kind() == Kind::BAKE);
        let ids: Vec<_> = bakes.map(|handle| handle.id()).collect();
        let mut all = Vec::new();
        for id in ids {
            all.push(cx.dependency_value(id)?);
        }
        Ok(all.into())
    }

    pub(crate) fn load(cx: &mut LoadContext<'_>) -> Result<Self> {
        let descriptor = bake::Bake::from_blob(&cx.blob()?)?;
        let dependencies: Vec<_> = cx.dependencies().collect();
        let (mut meshes, mut textures) = (Vec::new(), Vec::<(_, Arc<Texture>)>::new());
        for handle in &dependencies {
            match handle.kind() {
                Kind::MESH => meshes.push((handle.id(), cx.dependency_value::<Mesh>(handle.id())?)),
                Kind::TEXTURE => textures.push((handle.id(), cx.dependency_value(handle.id())?)),
                _ => {}
            }
        }

        // A mod may have replaced one of those with something that does not fit.
        let misfit = || Error::invalid("one of its pages or meshes does not fit it; cook it again");
        for page in &descriptor.pages {
            for (id, layers) in [(page.light, page.layers.len()), (page.shading, 1)] {
                let Some(id) = id else { continue };
                let texture = find(&textures, id).ok_or_else(misfit)?.descriptor();
                let [width, height] = texture.stored_size;
                let is_large_enough = width >= page.size[0] && height >= page.size[1];
                if !is_large_enough || texture.mip_count() > 1 || (texture.layers as usize) < layers
                {
                    return Err(misfit());
                }
            }
        }
        let (mut origins, mut bounds) = (Aabb::EMPTY, descriptor.cubes.bounds());
        for lightmap in &descriptor.lightmaps {
            let mesh = find(&meshes, lightmap.lightmapped).ok_or_else(misfit)?.descriptor();
            mesh.lightmap_size.ok_or_else(misfit)?;
            let matrix = Mat4::from(Affine3A::from_cols_array_2d(&lightmap.transform));
            bounds = bounds.union(mesh.bounds.transformed(&matrix.to_cols_array_2d()));
            origins = origins.with(lightmap.transform[3]);
        }
        let lamps = Aabb::around(descriptor.lamps.iter().map(|lamp| lamp.position));
        let bounds =
            descriptor.probes.iter().fold(bounds.union(lamps), |all, probe| all.union(probe.reach));
        Ok(Self {
            descriptor,
            meshes,
            textures,
            origins,
            lamps,
            bounds,
            _dependencies: dependencies,
        })
    }
}

fn find<T>(sorted: &[(AssetId, T)], id: AssetId) -> Option<&T> {
    let found = sorted.binary_search_by_key(&id, |entry| entry.0);
    Some(&sorted[found.ok()?].1)
}

fn is_near(bounds: &Aabb, point: Vec3) -> bool {
    let outside = (Vec3::from(bounds.min) - point).max(point - Vec3::from(bounds.max));
    outside.max_element() <= SLACK + point.abs().max_element() * 2e-6
}
