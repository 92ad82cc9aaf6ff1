//! The sky, the sun and the lamps of a scene, as the solver takes them.

use glam::Vec3;
use lodestone_engine::{Content, Context, Job, Notes, Result, Sharing, suggest};
use lodestone_formats::{
    Blob,
    model::LightShape,
    scene::{self, Look},
    world::Sun,
};
use lodestone_light::{
    mesh::{Caster, Lamp, LampShape, Line, Sky},
    rgb,
};
use serde::Serialize;

use super::groups::{Groups, is_named};
use crate::{
    scene::{Assets, Owner, PlacedLamp, StaticScene},
    settings::Settings,
};

/// The texels along a side of the sky's cube. A sun in its picture then casts shadows about a degree soft.
const SKY_SIDE: u32 = 128;

/// Whatever shuts a lamp in on all sides within this many metres is its bulb, and casts no shadow.
const BULB_RADIUS: f32 = 0.35;

/// Reduces an environment map to the cube that the solver reads.
#[derive(Serialize)]
struct SkyJob {
    map: Content,
    radians: f32,
}

impl Job for SkyJob {
    const NAME: &'static str = "sky";
    const VERSION: u32 = 1;
    const SHARING: Sharing = Sharing::Local;

    fn memory(&self) -> u64 {
        16 * self.map.len() as u64
    }

    fn run(self, _: &mut Notes) -> Result<Vec<u8>> {
        let texels = lodestone_texture::cube_radiance(
            &Blob::parse(self.map.bytes())?,
            SKY_SIDE,
            self.radians,
        )?;
        Ok(bytemuck::cast_slice(&texels).to_vec())
    }
}

pub(super) fn sky(cx: &Context<'_>, assets: &mut dyn Assets, look: &Look) -> Result<Sky> {
    Ok(match look.sky {
        Some(scene::Sky::Color(radiance)) => Sky::uniform(radiance),
        Some(scene::Sky::Environment { map, intensity, rotation }) => {
            let (name, map) = assets.fetch(cx, map)?;
            let result = cx.spawn(&name, SkyJob { map: map.content, radians: rotation }).wait()?;
            let mut texels: Vec<[f32; 3]> = bytemuck::pod_collect_to_vec(&result);
            texels.iter_mut().for_each(|texel| *texel = rgb::scale(*texel, intensity));
            Sky::cube_map(SKY_SIDE as usize, &texels)
        }
        _ => Sky::default(),
    })
}

/// The sun, and the other lamps with their owners. Where nothing else is the sun, the first directional light is.
pub(super) fn lamps(
    cx: &Context<'_>,
    scene: &StaticScene,
    settings: &Settings,
    groups: &mut Groups,
) -> (Option<Sun>, Vec<(Owner, Lamp)>) {
    let (mut sun, mut lamps) = (scene.look.sun, Vec::new());
    for PlacedLamp { owner, name, light, position, direction } in &scene.lamps {
        let intensity = rgb::scale(light.color, light.intensity);
        let shape = match light.shape {
            LightShape::Directional if scene.look.sun.is_some() || scene.world.is_some() => {
                continue;
            }
            LightShape::Directional if sun.is_none() => {
                sun = Some(Sun { direction: direction.to_array(), color: intensity });
                continue;
            }
            LightShape::Directional => LampShape::Directional,
            LightShape::Spot { inner, outer } => {
                LampShape::Spot { cos_inner: libm::cosf(inner), cos_outer: libm::cosf(outer) }
            }
            _ => LampShape::Point,
        };
        let lamp = Lamp {
            shape,
            direction: *direction,
            range: light.range.unwrap_or(f32::INFINITY),
            radius: if light.shadows == Some(false) { f32::MAX } else { 0.0 },
            ..Lamp::point(*position, intensity, groups.of_lamp(name, &settings.lamp_groups))
        };
        lamps.push((owner.clone(), lamp));
    }

    let names = || scene.lamps.iter().map(|lamp| lamp.name.as_str());
    for wanted in
        settings.lamp_groups.iter().filter(|wanted| !names().any(|name| is_named(name, wanted)))
    {
        let help = suggest::did_you_mean(wanted, names(), "name the object that has the `light`");
        cx.warn(
            "bake-lamp-group",
            format!("`bake.lamp_groups` has {wanted:?}, and no static lamp is called so; {help}"),
        );
    }
    (sun, lamps)
}

/// Lets a lamp shine out of the bulb or the flame that it was put in, as it does without a bake.
pub(super) fn free_from_bulb(lamp: &mut Lamp, caster: &mut Caster<'_>) {
    let directions = (0..27).filter(|&nth| nth != 13).map(|nth| {
        // Tilted, so that no ray runs along a box's edge.
        (Vec3::new((nth % 3) as f32, (nth / 3 % 3) as f32, (nth / 9) as f32)
            - Vec3::new(0.97, 1.02, 0.95))
        .normalize()
    });
    let mut hits = directions.map(|direction| {
        caster.cast(Line { origin: lamp.position, direction, length: BULB_RADIUS }).surface
    });
    let furthest = hits.try_fold(0.0, |furthest, hit| Some(hit?.distance.max(furthest)));
    if let Some(furthest) = furthest.filter(|_| lamp.shape != LampShape::Directional) {
        lamp.radius = lamp.radius.max(1.2 * furthest);
    }
}
