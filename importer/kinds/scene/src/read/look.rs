//! A scene's `sky`, `sun`, `fog` and `exposure`.

use std::{fmt, marker::PhantomData};

use glam::DVec3;
use lodestone_engine::{Context, Error, Layout, Located, Result};
use lodestone_formats::{
    AssetId, EdgeKind, Kind,
    scene::{Fog, Look, Scene, Sky},
    world::Sun,
};
use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::{Dependencies, manifest::SceneManifest, pieces::Piece, placement::ValueChecker};

/// The brightest light that a key may have, as in a world.
const MAX_LIGHT: f32 = 10_000.0;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SkyKeys {
    color: Option<Spanned<Vec<f32>>>,
    environment: Option<Spanned<String>>,
    intensity: Option<Spanned<f32>>,
    rotation: Option<Spanned<f32>>,
    atmosphere: Option<Spanned<bool>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SunKeys {
    direction: Spanned<Vec<f32>>,
    color: Spanned<Vec<f32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FogKeys {
    density: Spanned<f32>,
    color: Option<Spanned<Vec<f32>>>,
}

/// Keys that are read only from a table. serde would also take a list, such as `sky = [0.4, 0.6, 1.0]`,
/// for their values in order, and then complain of the first.
pub(super) struct Table<T>(T);

pub(super) trait TableKeys {
    const EXAMPLE: &str;
}

impl TableKeys for SkyKeys {
    const EXAMPLE: &str = "{ color = [0.4, 0.6, 1.0] } or { environment = \"sky.hdr\" }";
}

impl TableKeys for SunKeys {
    const EXAMPLE: &str = "{ direction = [-0.4, -1, -0.3], color = [3, 2.8, 2.5] }";
}

impl TableKeys for FogKeys {
    const EXAMPLE: &str = "{ density = 0.02 }";
}

impl<'de, T: TableKeys + Deserialize<'de>> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        from.deserialize_map(TableVisitor(PhantomData)).map(Self)
    }
}

struct TableVisitor<T>(PhantomData<T>);

impl<'de, T: TableKeys + Deserialize<'de>> de::Visitor<'de> for TableVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a table such as {}", T::EXAMPLE)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> std::result::Result<T, A::Error> {
        T::deserialize(de::value::MapAccessDeserializer::new(map))
    }
}

/// A look whose picture is yet to be cooked.
#[derive(Default)]
pub(super) struct LookReader {
    look: Look,
    /// The file of the sky's picture.
    pub picture: Option<String>,
}

impl LookReader {
    /// Takes the keys that one piece of the file has.
    pub fn read(&mut self, piece: &Piece<'_>, keys: &SceneManifest) -> Result<()> {
        let mut look = Look::default();
        look.sky = keys.sky.as_ref().map(|keys| self.sky(piece, keys)).transpose()?;
        look.sun = keys.sun.as_ref().map(|Table(keys)| sun(piece, keys)).transpose()?;
        look.fog = keys.fog.as_ref().map(|Table(keys)| fog(piece, keys)).transpose()?;
        if let Some(exposure) = &keys.exposure {
            let message = "`exposure` multiplies all light: it is above 0, and 1 changes nothing";
            let holds = *exposure.as_ref() > 0.0 && exposure.as_ref().is_finite();
            ValueChecker::at(piece, exposure).require(holds, message)?;
            look.exposure = Some(*exposure.as_ref());
        }
        self.look = self.look.or(look);
        Ok(())
    }

    /// Gives the scene its look, and has its picture cooked as an environment map.
    pub fn finish(
        mut self,
        cx: &mut Context<'_>,
        scene: &mut Scene,
        dependencies: &mut Dependencies,
    ) -> Result<()> {
        if let (Some(file), Some(Sky::Environment { map, .. })) = (self.picture, &mut self.look.sky)
        {
            let name = lodestone_texture::environment_from_file(cx, &file)?;
            *map = AssetId::of(&name);
            dependencies.insert((name, Some(Kind::TEXTURE), EdgeKind::Needed));
        }
        scene.look = self.look;
        warn_of_baked_light(cx, scene);
        Ok(())
    }

    fn sky(&mut self, piece: &Piece<'_>, sky: &Spanned<Table<SkyKeys>>) -> Result<Sky> {
        let (check, Table(keys)) = (ValueChecker::at(piece, sky), sky.as_ref());
        if let Some(atmosphere) = keys.atmosphere.as_ref().filter(|key| *key.as_ref()) {
            let error = Error::new("scene-value", "this version cannot draw an `atmosphere`");
            let error = error.help("give the sky a `color` or an `environment`");
            return Err(piece.error_at(atmosphere.span(), error));
        }
        check.require(
            keys.color.is_some() != keys.environment.is_some(),
            "`sky` takes either a `color` or an `environment`",
        )?;
        let Some(file) = &keys.environment else {
            check.require(
                keys.intensity.is_none() && keys.rotation.is_none(),
                "a sky's `intensity` and `rotation` need an `environment`",
            )?;
            let color = keys.color.as_ref().map(|color| light(piece, "sky.color", color));
            return Ok(Sky::Color(color.transpose()?.unwrap_or_default()));
        };
        let found = picture(piece.cx, file.as_ref());
        self.picture = Some(found.map_err(|error| piece.error_at(file.span(), error))?);
        let intensity = keys.intensity.as_ref().map(|key| amount(piece, "sky.intensity", key));
        let degrees = keys.rotation.as_ref().map_or(0.0, |key| *key.as_ref());
        check.require(degrees.is_finite(), "`sky.rotation` must be a finite number of degrees")?;
        Ok(Sky::Environment {
            map: AssetId::of(file.as_ref()),
            intensity: intensity.transpose()?.unwrap_or(1.0),
            rotation: degrees.to_radians(),
        })
    }
}

/// The name of the picture that a sky refers to.
fn picture(cx: &Context<'_>, reference: &str) -> Result<String> {
    let file = cx.resolve(reference)?;
    if !lodestone_texture::is_image_name(&file) && !lodestone_texture::is_drawing_name(&file) {
        let error = Error::new("scene-value", format!("`{reference}` is not a picture"));
        return Err(error.help("name a panorama such as `sky.hdr`, or a cube's `*.texture.toml`"));
    }
    if !matches!(cx.locate(&file), Located::Found) {
        // Reading it gives the engine's error, with the nearest name.
        cx.read(&file)?;
    }
    Ok(file)
}

fn sun(piece: &Piece<'_>, keys: &SunKeys) -> Result<Sun> {
    let check = ValueChecker::at(piece, &keys.direction);
    let direction = check.triple("sun.direction", keys.direction.as_ref())?.as_dvec3();
    let message = "`sun.direction` is the way that its light travels, and cannot be 0, 0, 0";
    check.require(direction != DVec3::ZERO, message)?;
    let color = light(piece, "sun.color", &keys.color)?;
    Ok(Sun { direction: direction.normalize().as_vec3().into(), color })
}

fn fog(piece: &Piece<'_>, keys: &FogKeys) -> Result<Fog> {
    let color = keys.color.as_ref().map(|color| light(piece, "fog.color", color));
    Ok(Fog { color: color.transpose()?, density: amount(piece, "fog.density", &keys.density)? })
}

fn light(piece: &Piece<'_>, key: &str, value: &Spanned<Vec<f32>>) -> Result<[f32; 3]> {
    let check = ValueChecker::at(piece, value);
    let color = check.triple(key, value.as_ref())?;
    let holds = color.min_element() >= 0.0 && color.max_element() <= MAX_LIGHT;
    check.require(holds, &format!("`{key}` is linear light, from 0 to {MAX_LIGHT}"))?;
    Ok(color.into())
}

fn amount(piece: &Piece<'_>, key: &str, value: &Spanned<f32>) -> Result<f32> {
    let holds = (0.0..=MAX_LIGHT).contains(value.as_ref());
    let message = format!("`{key}` must be from 0 to {MAX_LIGHT}");
    ValueChecker::at(piece, value).require(holds, &message).map(|()| *value.as_ref())
}

/// A world's light is baked under its own sky and sun. Any other would shine into its caves, so the
/// renderer does not use them for light. Other engines get no world, and do.
fn warn_of_baked_light(cx: &Context<'_>, Scene { world, look, .. }: &Scene) {
    let overruled = [
        (look.sun.is_some(), "`sun` has no effect"),
        (matches!(look.sky, Some(Sky::Color(_))), "`sky` is only the backdrop"),
    ];
    for (is_set, effect) in overruled {
        if is_set && world.is_some() && cx.layout() != Layout::Files {
            let message = format!(
                "{effect}, since the light of its world is baked; set it in the world's file"
            );
            cx.warn("look-overruled", message);
        }
    }
}
