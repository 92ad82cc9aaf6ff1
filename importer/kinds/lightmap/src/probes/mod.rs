//! Places reflection probes, and takes their pictures.
//!
//! | Module | Holds |
//! |---|---|
//! | `rooms` | where probes stand, and their boxes |
//! | `blur` | the levels for rough surfaces |

mod blur;
mod rooms;

use std::{collections::BTreeMap, f32::consts::PI};

use glam::{Vec3, Vec4};
use lodestone_formats::{
    Aabb,
    bake::{LightGroup, ReflectionProbe},
    chunk::{ByGroup, Rgb9e5},
};
use lodestone_light::{
    mesh::{Caster, Level, Line, Lit, Solution},
    rgb::{self, Rgb},
};
use rayon::prelude::*;

pub(crate) use self::blur::Blur;
use self::rooms::{FURTHEST_WALL, Room};
use crate::{
    cubes::{CubeGroup, region_of},
    level::SceneLevel,
    pages::{Tile, UNSHADED, to_byte},
    scene::{Owner, PlacedProbe},
    settings::Settings,
};

/// A room with fewer cubes than this gets a picture of half the side.
const SMALL_ROOM: usize = 8;

/// A probe that has no picture yet.
pub(crate) struct ProbeSite {
    pub owner: Owner,
    room: Room,
    pub size: u32,
}

/// The probes that an author has placed, and others for the rooms that those leave.
pub(crate) fn place<'a>(
    scene: &SceneLevel,
    authored: &[PlacedProbe],
    cubes: impl Iterator<Item = (&'a CubeGroup, &'a Lit)>,
    settings: &Settings,
) -> Vec<ProbeSite> {
    let (spacing, mut caster) = (settings.cube_spacing, Caster::new(&scene.level));
    let sites = authored.iter().map(|PlacedProbe { owner, position, settings: own }| {
        let drawn = own.size.map(|size| Room::of_size(*position, size.into()));
        let room = drawn.unwrap_or_else(|| Room::measure(*position, spacing, &mut caster));
        ProbeSite {
            owner: owner.clone(),
            room,
            size: own.resolution.or(settings.probe_resolution).unwrap_or(128),
        }
    });
    let mut sites: Vec<_> = sites.collect();
    let authored: Vec<Room> = sites.iter().map(|site| site.room).collect();

    // Regions keep the search linear in the size of a level. Open ground has only cubes of the second tier.
    let mut regions = BTreeMap::<_, Vec<Vec3>>::new();
    for (group, lit) in cubes.filter(|(group, _)| settings.auto_probes && group.tier < 2) {
        // Where there is no light there is nothing to mirror, as in the hollow of a wall.
        let is_lit = |nth: usize| {
            lit.light.groups.iter().any(|(_, sides)| sides[6 * nth..][..6] != [Rgb9e5::BLACK; 6])
        };
        for (_, cube) in group.sites.iter().enumerate().filter(|&(nth, _)| is_lit(nth)) {
            let region = region_of(cube.position, 4.0 * FURTHEST_WALL * spacing);
            regions.entry((&group.owner, region)).or_default().push(cube.position);
        }
    }
    let size = settings.probe_resolution.unwrap_or(if scene.has_mirrors { 128 } else { 64 });
    sites.par_extend(regions.into_par_iter().flat_map_iter(|((owner, _), cubes)| {
        let rooms = rooms::find(&cubes, &authored, spacing, &mut Caster::new(&scene.level));
        rooms.into_iter().enumerate().map(move |(rank, (room, served))| {
            let is_small = rank > 0 && served < SMALL_ROOM;
            ProbeSite { owner: owner.clone(), room, size: (size >> u32::from(is_small)).max(32) }
        })
    }));
    sites
}

impl ProbeSite {
    /// The probe, with its rectangle at `origin` of a page.
    pub fn probe(&self, page: u32, origin: [u32; 2]) -> ReflectionProbe {
        let Room { position, walls, reach, fade } = self.room;
        let [room, reach] =
            [walls, reach].map(|bounds| Aabb { min: bounds.min.into(), max: bounds.max.into() });
        ReflectionProbe {
            position: position.into(),
            room,
            reach,
            fade: fade.map(Vec3::into),
            page,
            origin,
            size: self.size,
        }
    }

    /// Its picture. `blur` is for its size.
    pub fn tile(&self, level: &Level, solution: &Solution, blur: &Blur) -> Tile {
        let (mut caster, len) = (Caster::new(level), (self.size * self.size) as usize);
        let (mut light, mut sky) = (ByGroup::<Vec4>::default(), vec![Vec4::ZERO; len]);
        for (nth, direction) in blur::directions(self.size).enumerate() {
            let open = look(
                level,
                solution,
                &mut caster,
                Line::ray(self.room.position, direction),
                |group, radiance| {
                    let picture = light.get_mut(group);
                    picture.resize(len, Vec4::ZERO);
                    picture[nth] += Vec3::from(radiance).extend(0.0);
                },
            );
            sky[nth] = Vec4::splat(open);
        }

        let pack = |value: Vec4| Rgb9e5::new(value.truncate().into());
        let of_group = |(group, sharp): (_, &[Vec4])| {
            (group, self.laid_out(blur.levels(sharp.to_vec()), pack))
        };
        let mut tile = Tile { size: [self.size / 2 * 3, self.size], ..Tile::default() };
        tile.light = light.iter().map(of_group).collect();
        if sky.iter().any(|&share| share != Vec4::ZERO) {
            let [r, g, b, _] = UNSHADED;
            tile.shading = self.laid_out(blur.levels(sky), |share| [r, g, b, to_byte(share.x)]);
        }
        tile
    }

    /// The rectangle that has all levels.
    fn laid_out<T: Copy>(&self, levels: Vec<Vec<Vec4>>, pack: impl Fn(Vec4) -> T) -> Vec<T> {
        let (probe, width) = (self.probe(0, [0; 2]), self.size / 2 * 3);
        let mut picture = vec![pack(Vec4::ZERO); (width * self.size) as usize];
        for (level, values) in (0..).zip(levels) {
            let ([left, top], side) = probe.level(level);
            for (nth, value) in (0..).zip(values) {
                picture[((top + nth / side) * width + left + nth % side) as usize] = pack(value);
            }
        }
        picture
    }
}

/// Calls `add` with each group's part of the radiance of the surface that `line` meets. Returns the share of the
/// sky that is seen instead.
fn look(
    level: &Level,
    solution: &Solution,
    caster: &mut Caster<'_>,
    line: Line,
    mut add: impl FnMut(LightGroup, Rgb),
) -> f32 {
    let sight = caster.cast(line);
    let Some(surface) = sight.surface else {
        return rgb::brightness(sight.tint);
    };
    let mut add = |group, radiance| {
        if radiance != rgb::BLACK {
            add(group, rgb::mul(radiance, sight.tint));
        }
    };
    add(surface.group, surface.emission);
    if let Some((lit, receiver)) = solution.texels(surface.instance).zip(surface.receiver) {
        let (reflectance, receiver) = (rgb::scale(surface.albedo, 1.0 / PI), receiver as usize);
        for (group, light) in lit.light.groups.iter() {
            add(group, rgb::mul(light[receiver].rgb(), reflectance));
        }
        if let Some(sun) = level.lights().sun {
            let cosine = (-surface.normal.dot(sun.direction.into())).max(0.0);
            let sunlight = rgb::mul(rgb::scale(sun.color, cosine), lit.light.sun[receiver].rgb());
            add(LightGroup::SUN, rgb::mul(sunlight, reflectance));
        }
    }
    0.0
}
