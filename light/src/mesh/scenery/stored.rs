//! The bytes of scenery, which ship with a game.
//!
//! They are a run of lists, each of which is its length in bytes and then its values: the version,
//! the lamps, and then the count and the lists of the textures, of the meshes and of the instances.
//! What only a bake needs is left out: normals, the places of texels, and the colours of opaque
//! surfaces.

use std::{collections::BTreeMap, sync::Arc};

use bytemuck::{Pod, Zeroable};
use glam::{Affine2, Mat4, Vec3};
use lodestone_formats::{
    BlobHash,
    chunk::{ByGroup, Rgb9e5},
    texture::Wrap,
    world::LightGroup,
};

use super::Scenery;
use crate::{
    mesh::{
        input::{
            Geometry, Instance, Lightmap, Material, Mesh, Opacity, Placed, Texel, Texture,
            TextureMap,
        },
        level::{Level, Lights},
        solving::Solution,
        sources::{Lamp, LampShape},
    },
    rgb::{self, Rgb},
};

const VERSION: u32 = 1;

const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];

/// A face that saw only meshes which reflect this much would change by under a level of 255.
const FAINTEST: f32 = 0.001;

/// Stands for no texture.
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredLamp {
    position: Vec3,
    direction: Vec3,
    intensity: Rgb,
    range: f32,
    radius: f32,
    /// The inner and the outer cosine of a spot light.
    cone: [f32; 2],
    is_spot: u32,
    group: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredMap {
    texture: u32,
    uv_set: u32,
    transform: [f32; 6],
    wrap: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredMaterial {
    color: [f32; 4],
    emit: Rgb,
    maps: [StoredMap; 2],
    /// Opaque, cut out, blended or glass.
    opacity: u32,
    cutoff: f32,
    group: u32,
    is_double_sided: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StoredInstance {
    transform: [f32; 16],
    mesh: u32,
    has_backs: u32,
    casts_shadow: u32,
    /// How many lists of a group and its light follow those of the materials.
    groups: u32,
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn list<T: Pod>(&mut self, values: &[T]) -> &mut Self {
        self.0.extend((size_of_val(values) as u32).to_le_bytes());
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        self
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn list<T: Pod>(&mut self) -> Option<Vec<T>> {
        let len: u32 = bytemuck::pod_read_unaligned(self.0.split_off(..4)?);
        crate::arrays::values(self.0.split_off(..len as usize)?)
    }

    fn one<T: Pod>(&mut self) -> Option<T> {
        self.list()?.pop()
    }

    /// A count, and then as many of what `read` reads.
    fn all<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.one::<u32>()?).map(|_| read(self)).collect()
    }
}

fn group(number: u32) -> Option<LightGroup> {
    LightGroup::all().nth(number as usize)
}

/// The maps that a ray may read.
fn maps(material: &Material) -> [Option<&TextureMap>; 2] {
    let color = material.color_map.as_ref().filter(|_| material.opacity != Opacity::Opaque);
    [color, material.emit_map.as_ref().filter(|_| material.emits())]
}

/// Scenery that has been checked, and whose hierarchies are yet to be built.
struct Parsed {
    lamps: Vec<Lamp>,
    meshes: Vec<Geometry>,
    instances: Vec<(StoredInstance, Arc<[Material]>, ByGroup<Rgb9e5>)>,
}

impl Scenery {
    /// The bytes of a level's point and spot lights, and of its instances whose light is not given.
    /// They reflect the light of `solution`, or else none.
    pub fn bytes_of(level: &Level, solution: Option<&Solution>) -> Vec<u8> {
        let instances: Vec<_> =
            level.instances.iter().filter(|one| !one.instance.is_given).collect();
        let (mut textures, mut meshes) = (BTreeMap::new(), BTreeMap::new());
        for Instance { mesh, materials, .. } in instances.iter().map(|placed| &placed.instance) {
            let used = materials.iter().flat_map(maps).flatten();
            textures.extend(used.map(|map| (map.texture.hash, &map.texture)));
            let (_, is_plain) = meshes.entry(mesh.hash).or_insert((mesh, true));
            *is_plain &= materials.iter().all(|one| one.opacity == Opacity::Opaque && !one.emits());
        }

        let mut writer = Writer::default();
        let lamps: Vec<_> = level.lights.lamps.iter().filter_map(store_lamp).collect();
        writer.list(&[VERSION]).list(&lamps).list(&[textures.len() as u32]);
        for texture in textures.values() {
            writer.list(&[texture.size]).list(&texture.texels);
        }
        writer.list(&[meshes.len() as u32]);
        for &(mesh, is_plain) in meshes.values() {
            let (geometry, empty) = (&mesh.geometry, Geometry::default());
            let Lightmap { size: [width, height], uvs, numbers, texels } = &geometry.lightmap;
            let painted = if is_plain { &empty } else { geometry };
            writer.list(&geometry.positions).list(&geometry.triangles).list(&geometry.slots);
            writer.list(&painted.uvs[0]).list(&painted.uvs[1]).list(&painted.colors);
            writer.list(&[[*width, *height, texels.len() as u32]]).list(uvs).list(numbers);
        }
        let (textures, meshes) =
            (Vec::from_iter(textures.into_keys()), Vec::from_iter(meshes.into_keys()));
        writer.list(&[instances.len() as u32]);
        for placed in instances {
            let instance = &placed.instance;
            let reflected =
                solution.map(|solution| reflected(level, placed, solution)).unwrap_or_default();
            let materials = instance.materials.iter().map(|one| store_material(one, &textures));
            writer.list(&[StoredInstance {
                transform: instance.transform.to_cols_array(),
                mesh: meshes.partition_point(|&hash| hash < instance.mesh.hash) as u32,
                has_backs: instance.has_backs.into(),
                casts_shadow: instance.casts_shadow.into(),
                groups: reflected.iter().count() as u32,
            }]);
            writer.list(&materials.collect::<Vec<_>>());
            for (group, light) in reflected.iter() {
                writer.list(&[group.index() as u32]).list(light);
            }
        }
        writer.0
    }

    /// Whether [`Scenery::from_bytes`] would succeed. That is much quicker to find out than to do.
    pub fn is_valid(bytes: &[u8]) -> bool {
        parse(bytes).is_some()
    }

    /// Reads what [`Scenery::bytes_of`] gave, and builds its hierarchies. `None` if it is damaged.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let Parsed { lamps, meshes, instances } = parse(bytes)?;
        let meshes: Vec<_> =
            meshes.into_iter().map(|geometry| Arc::new(Mesh::new(geometry))).collect();
        let placed = (0..).zip(instances).map(|(id, (stored, materials, reflected))| {
            let (mesh, transform) =
                (&meshes[stored.mesh as usize], Mat4::from_cols_array(&stored.transform));
            let instance = Instance {
                has_backs: stored.has_backs != 0,
                casts_shadow: stored.casts_shadow != 0,
                ..Instance::new(id, mesh.clone(), materials, transform)
            };
            (instance, reflected)
        });
        let (instances, reflected) = placed.unzip();
        Some(Self::new(Level::new(instances, Lights { lamps, ..Lights::default() }), reflected))
    }
}

/// What each receiver of an instance reflects, for the groups that reach it.
fn reflected(level: &Level, placed: &Placed, solution: &Solution) -> ByGroup<Rgb9e5> {
    let Some(lit) = solution.texels(placed.instance.id) else { return ByGroup::default() };
    let groups = LightGroup::all()
        .filter(|&group| group == LightGroup::SUN || !lit.light.groups[group].is_empty());
    let lists = groups.map(|group| {
        let of = |receiver| coarsen(level.reflected(placed, receiver, &lit.light, group));
        (group, (0..placed.instance.receiver_count()).map(of).collect::<Vec<_>>())
    });
    lists.filter(|(_, light)| light.iter().any(|&value| value != Rgb9e5::BLACK)).collect()
}

/// Drops light that is too faint to show, and the last three bits of the rest, so that it compresses.
fn coarsen(light: Rgb) -> Rgb9e5 {
    let bits: u32 = bytemuck::cast(Rgb9e5::new(light));
    let kept = if rgb::brightness(light) < FAINTEST { 0 } else { !(7 | 7 << 9 | 7 << 18) };
    bytemuck::cast(bits & kept)
}

fn store_lamp(lamp: &Lamp) -> Option<StoredLamp> {
    let Lamp { position, direction, intensity, range, radius, .. } = *lamp;
    let (is_spot, cone) = match lamp.shape {
        LampShape::Directional => return None,
        LampShape::Point => (0, [0.0; 2]),
        LampShape::Spot { cos_inner, cos_outer } => (1, [cos_inner, cos_outer]),
    };
    let group = lamp.group.index() as u32;
    Some(StoredLamp { position, direction, intensity, range, radius, cone, is_spot, group })
}

fn read_lamp(stored: StoredLamp) -> Option<Lamp> {
    let StoredLamp {
        position,
        direction,
        intensity,
        range,
        radius,
        cone: [cos_inner, cos_outer],
        ..
    } = stored;
    let shape = if stored.is_spot == 0 {
        LampShape::Point
    } else {
        LampShape::Spot { cos_inner, cos_outer }
    };
    Some(Lamp { shape, position, direction, intensity, range, radius, group: group(stored.group)? })
}

/// `textures` is sorted.
fn store_material(material: &Material, textures: &[BlobHash]) -> StoredMaterial {
    let store_map = |map: Option<&TextureMap>| match map {
        Some(map) => StoredMap {
            texture: textures.partition_point(|&hash| hash < map.texture.hash) as u32,
            uv_set: map.uv_set as u32,
            transform: map.transform.to_cols_array(),
            wrap: map.wrap.map(|wrap| wrap as u32),
        },
        None => StoredMap { texture: NONE, ..StoredMap::zeroed() },
    };
    let (opacity, cutoff) = material.opacity.numbers();
    StoredMaterial {
        color: material.color,
        emit: material.emit,
        maps: maps(material).map(store_map),
        opacity,
        cutoff,
        group: material.group.index() as u32,
        is_double_sided: material.is_double_sided.into(),
    }
}

fn read_material(stored: StoredMaterial, textures: &[Arc<Texture>]) -> Option<Material> {
    let [color_map, emit_map] = stored.maps.map(|map| {
        if map.texture == NONE {
            return Some(None);
        }
        let [u, v] = map.wrap.map(|wrap| WRAPS.get(wrap as usize).copied());
        Some(Some(TextureMap {
            texture: textures.get(map.texture as usize)?.clone(),
            uv_set: map.uv_set as usize,
            transform: Affine2::from_cols_array(&map.transform),
            wrap: [u?, v?],
        }))
    });
    let opacities =
        [Opacity::Opaque, Opacity::Cutout(stored.cutoff), Opacity::Blend, Opacity::Glass];
    Some(Material {
        color: stored.color,
        color_map: color_map?,
        opacity: *opacities.get(stored.opacity as usize)?,
        emit: stored.emit,
        emit_map: emit_map?,
        group: group(stored.group)?,
        is_double_sided: stored.is_double_sided != 0,
    })
}

fn read_texture(reader: &mut Reader<'_>) -> Option<Arc<Texture>> {
    let (size, texels): ([u32; 2], _) = (reader.one()?, reader.list()?);
    let is_whole =
        !texels.is_empty() && texels.len() as u64 == u64::from(size[0]) * u64::from(size[1]);
    is_whole.then(|| Arc::new(Texture::of_encoded(size, texels)))
}

fn read_mesh(reader: &mut Reader<'_>) -> Option<Geometry> {
    let mut geometry = Geometry {
        positions: reader.list()?,
        triangles: reader.list()?,
        slots: reader.list()?,
        uvs: [reader.list()?, reader.list()?],
        colors: reader.list()?,
        ..Geometry::default()
    };
    let ([width, height, count], uvs, numbers): ([u32; 3], _, Vec<u32>) =
        (reader.one()?, reader.list()?, reader.list()?);
    let is_vertex = |&vertex: &u32| (vertex as usize) < geometry.positions.len();
    let is_sound = geometry.triangles.as_flattened().iter().all(is_vertex)
        && numbers.len() as u64 == u64::from(width) * u64::from(height)
        && count as usize <= numbers.len();
    let texels = vec![Texel::zeroed(); is_sound.then_some(count as usize)?];
    geometry.lightmap = Lightmap { size: [width, height], uvs, numbers, texels };
    Some(geometry)
}

fn parse(bytes: &[u8]) -> Option<Parsed> {
    let reader = &mut Reader(bytes);
    reader.one::<u32>().filter(|&version| version == VERSION)?;
    let lamps = reader.list()?.into_iter().map(read_lamp).collect::<Option<_>>()?;
    let (textures, meshes) = (reader.all(read_texture)?, reader.all(read_mesh)?);
    let last_slots: Vec<_> =
        meshes.iter().map(|mesh| mesh.slots.iter().copied().max().unwrap_or(0)).collect();
    let mut targets = Level::FIXED_TARGETS;
    let instances = reader.all(|reader| {
        let stored: StoredInstance = reader.one()?;
        let materials = reader.list()?.into_iter().map(|one| read_material(one, &textures));
        let materials: Arc<[_]> = materials.collect::<Option<_>>()?;
        materials.get(*last_slots.get(stored.mesh as usize)? as usize)?;
        let receivers =
            meshes[stored.mesh as usize].lightmap.texels.len() << u32::from(stored.has_backs != 0);
        targets = targets.checked_add(receivers.try_into().ok()?)?;
        let reflected = (0..stored.groups).map(|_| {
            Some((group(reader.one()?)?, reader.list().filter(|light| light.len() == receivers)?))
        });
        Some((stored, materials, reflected.collect::<Option<_>>()?))
    })?;
    reader.0.is_empty().then_some(Parsed { lamps, meshes, instances })
}
