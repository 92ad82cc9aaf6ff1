//! What the statements of one MTL material mean, in Wavefront's terms or in Blender's.

use glam::{Vec2, Vec3};
use lodestone_formats::material::{Alpha, Sampler, Slot, Wrap};

use super::{definition::Definition, mtl_map::MapStatement, text::Statement};
use crate::source::material::{
    Channel, ImageLevels, ImageTable, Map, Origin, SourceMaterial, roughness_of_phong,
    transform_with_v_up,
};
/// Fills in `material`. `obj_heading` names the exporter if the library does not.
pub(super) fn read(
    definition: &Definition<'_>,
    obj_heading: &str,
    images: &mut ImageTable<'_>,
    material: &mut SourceMaterial,
) {
    let reader =
        MtlReader { mtl: definition, blender_ns: blender_ns(&definition.heading, obj_heading) };
    if reader.blender_ns.is_some() {
        material.origin = Origin::BlenderFbxOrObj;
    }
    reader.read_color(images, material);
    reader.read_metal_rough(images, material);
    reader.read_opacity(images, material);
    reader.read_other_maps(images, material);
    reader.read_specular(material);
    reader.note_losses(material);
    definition.report_unknown_statements();
}

/// The `Ns` of a mirror, if the Principled shader of Blender 2.80 or later wrote the library. A
/// roughness of r is then that times (1 − r)².
fn blender_ns(heading: &str, obj_heading: &str) -> Option<f32> {
    let version = |heading: &str| {
        let (_, rest) = heading.split_once("# Blender ")?;
        let mut numbers = rest.trim_start_matches('v').split(['.', ' ']).map(str::parse);
        Some([numbers.next()?.ok()?, numbers.next()?.ok()?])
    };
    let is_blenders = heading.is_empty() || heading.contains("# Blender ");
    // The old exporter gave its version only in the OBJ.
    match version(heading).or(version(obj_heading)) {
        _ if !is_blenders => None,
        Some(version) if version < [2u32, 80] => None,
        Some(version) if version >= [3, 1] => Some(1000.0),
        None if heading.is_empty() => None,
        _ => Some(900.0),
    }
}

struct MtlReader<'a> {
    mtl: &'a Definition<'a>,
    blender_ns: Option<f32>,
}

impl MtlReader<'_> {
    fn read_color(&self, images: &mut ImageTable<'_>, material: &mut SourceMaterial) {
        // A map replaces the colour: Maya writes black beside it, and others its average.
        let grey = Vec3::from_slice(&SourceMaterial::GREY);
        let (map, gain) = self.map(&["map_Kd"], images).unzip();
        let stated = map.is_none().then(|| self.mtl.shares("Kd")).flatten();
        let color = gain.map(Vec3::splat).or(stated).unwrap_or(grey);
        material.factors.base_color = color.clamp(Vec3::ZERO, Vec3::ONE).extend(1.0).into();
        material.maps[Slot::BaseColor as usize] = map;
        // An input that vertex colours feed is written with the value that it had before.
        material.color_is_default = map.is_none()
            && stated
                .is_none_or(|color| self.blender_ns.is_some() && color.abs_diff_eq(grey, 1e-3));
        material.factors.unlit = self.mtl.number("illum") == Some(0.0);

        let (map, gain) = self.map(&["map_Ke", "map_emissive"], images).unzip();
        let emissive = gain.map(Vec3::splat).or_else(|| self.mtl.color("Ke"));
        material.factors.emissive = emissive.unwrap_or_default().max(Vec3::ZERO).into();
        material.maps[Slot::Emissive as usize] = map;
    }

    fn read_metal_rough(&self, images: &mut ImageTable<'_>, material: &mut SourceMaterial) {
        let illum = self.mtl.number("illum");
        let (metallic, roughness);
        if let Some(mirror) = self.blender_ns {
            material.metallic = self.grey_map(&["map_Pm", "map_refl", "refl"], images);
            material.roughness = self.grey_map(&["map_Pr", "map_Ns"], images);
            // The ambient colour holds metalness, but for no metal it is white, as for pure metal.
            // The illumination model tells them apart, unless it says that there is no highlight.
            let is_metal = |ambient: &f32| match illum {
                Some(1.0) => *ambient < 1.0,
                illum => matches!(illum, Some(3.0 | 6.0)),
            };
            metallic = self.mtl.number("Ka").filter(is_metal);
            roughness = self.mtl.number("Ns").map(|ns| 1.0 - (ns.max(0.0) / mirror).sqrt());
        } else {
            material.metallic = self.grey_map(&["map_Pm"], images);
            material.roughness = self.grey_map(&["map_Pr"], images);
            if material.roughness.is_none() && self.mtl.number("Pr").is_none() {
                material.roughness = self.grey_map(&["map_Ns"], images);
                material.roughness_is_gloss = true;
            }
            let is_matte = illum == Some(1.0)
                || (self.mtl.color("Ks") == Some(Vec3::ZERO)
                    && self.mtl.find(&["map_Ks"]).is_none());
            metallic = None;
            roughness = self.mtl.number("Ns").filter(|_| !is_matte).map(roughness_of_phong);
        }
        if let Some((packed, _)) = self.map(&["map_ORM"], images) {
            (material.metallic, material.roughness) = (Some(packed), Some(packed));
            material.roughness_is_gloss = false;
            material.maps[Slot::Occlusion as usize] = Some(packed);
        }
        if let Some((packed, _)) = self.map(&["map_RMA"], images) {
            material.roughness = Some(packed.channel(Channel::Red));
            material.metallic = Some(packed.channel(Channel::Green));
            material.roughness_is_gloss = false;
            material.maps[Slot::Occlusion as usize] = Some(packed.channel(Channel::Blue));
        }
        material
            .set_metal_rough(self.mtl.share("Pm").or(metallic), self.mtl.share("Pr").or(roughness));
    }

    fn read_opacity(&self, images: &mut ImageTable<'_>, material: &mut SourceMaterial) {
        let color = material.map(Slot::BaseColor).map(|map| map.image);
        material.opacity = self.grey_map(&["map_d", "map_opacity"], images).or_else(|| {
            let map = self.grey_map(&["map_Tr"], images)?;
            let inverse = ImageLevels { channel: None, base: 1.0, gain: -1.0 };
            // A colour map in this place can only be meant for its alpha.
            let levels = (color != Some(map.image)).then_some(inverse);
            Some(Map { levels, ..map })
        });
        // Maya writes neither `d` nor `Tr`, but this model with the opacity in `Tf`.
        let illum = self.mtl.number("illum");
        let filter = self.mtl.shares("Tf").or_else(|| self.mtl.shares("Kt"));
        let filter = filter.map(|color| color.element_sum() / 3.0);
        let opacity = self
            .mtl
            .share("d")
            .or_else(|| Some(1.0 - self.mtl.share("Tr")?))
            .or(filter.filter(|&opacity| opacity > 0.0 && illum == Some(4.0)));
        material.set_opacity(opacity.unwrap_or(1.0));

        // Others write a filter of 0 or 1 for a solid, so only a model of glass gives those a meaning.
        let is_glass = if matches!(illum, Some(6.0 | 7.0 | 9.0)) {
            filter.is_none_or(|filter| filter > 0.01)
        } else {
            filter.is_some_and(|filter| (0.01..0.99).contains(&filter))
        };
        let is_opaque = material.factors.alpha == Alpha::Opaque && material.opacity.is_none();
        material.loses("transmission", is_glass && is_opaque && self.blender_ns.is_none());
    }

    /// Blender's `Ks` is a level, and a material with PBR statements says itself whether it is metal.
    fn read_specular(&self, material: &mut SourceMaterial) {
        let illum = self.mtl.number("illum");
        if self.blender_ns.is_none()
            && self.mtl.find(&["Pm", "map_Pm", "map_ORM", "map_RMA"]).is_none()
            && !matches!(illum, Some(0.0 | 1.0))
            && let Some(specular) = self.mtl.color("Ks")
        {
            let specular = specular / specular.max_element().max(1.0);
            material.set_phong_specular(specular, matches!(illum, Some(3.0 | 5.0 | 8.0)));
        }
    }

    fn read_other_maps(&self, images: &mut ImageTable<'_>, material: &mut SourceMaterial) {
        const NORMAL: [&str; 4] = ["norm", "map_norm", "map_normal", "map_Kn"];
        const BUMP: [&str; 2] = ["bump", "map_bump"];
        if let Some(statement) = self.mtl.map_statement(&NORMAL).or(self.mtl.map_statement(&BUMP)) {
            // The bump statement is used for both kinds of map.
            material.normal_may_be_height = true;
            material.factors.normal_scale = statement.bump * statement.gain;
            material.maps[Slot::Normal as usize] = Some(self.placed(&statement, images));
        }
        if let Some(map) = self.grey_map(&["map_ao", "map_Po"], images) {
            material.maps[Slot::Occlusion as usize] = Some(map);
        }
    }

    fn note_losses(&self, material: &mut SourceMaterial) {
        let path = |keywords: &[&str]| self.mtl.map_statement(keywords).map(|map| map.path);
        // Exporters repeat the colour map in these places.
        let has_own =
            |keyword: &str| path(&[keyword]).is_some_and(|own| Some(own) != path(&["map_Kd"]));
        let has = |keywords: &[&str]| path(keywords).is_some();
        let is_used = |keyword: &str| self.mtl.number(keyword).is_some_and(|value| value > 0.01);
        let is_blenders = self.blender_ns.is_some();
        material.loses("specular map", has_own("map_Ks"));
        material.loses("ambient map", has_own("map_Ka"));
        material.loses("reflection map", !is_blenders && has(&["refl", "map_refl"]));
        material.loses("displacement map", has(&["disp", "map_disp"]));
        material.loses("decal", has(&["decal", "map_decal"]));
        material.loses("clear coat", is_used("Pc") || has(&["map_Pc"]));
        material.loses("sheen", is_used("Ps") || has(&["map_Ps"]));
        material.loses("anisotropy", is_used("aniso"));
        material.loses("transmission", is_blenders && is_used("Tf"));
        let mut lines = self.mtl.statements.iter();
        let has_turbulence = |line: &Statement<'_>| {
            MapStatement::parse(&String::from_utf8_lossy(line.rest)).has_turbulence
        };
        material.loses("turbulence", lines.any(has_turbulence));
    }

    /// A map of colours, and the factor that goes with it.
    fn map(&self, keywords: &[&str], images: &mut ImageTable<'_>) -> Option<(Map, f32)> {
        let statement = self.mtl.map_statement(keywords)?;
        let mut map = self.placed(&statement, images);
        if statement.base == 0.0 {
            return Some((map, statement.gain));
        }
        map.levels = Some(levels(&statement, None));
        Some((map, 1.0))
    }

    /// A map of one number.
    fn grey_map(&self, keywords: &[&str], images: &mut ImageTable<'_>) -> Option<Map> {
        let statement = self.mtl.map_statement(keywords)?;
        let is_changed =
            statement.channel.is_some() || (statement.base, statement.gain) != (0.0, 1.0);
        Some(Map {
            levels: is_changed.then(|| levels(&statement, statement.channel)),
            ..self.placed(&statement, images)
        })
    }

    fn placed(&self, statement: &MapStatement, images: &mut ImageTable<'_>) -> Map {
        let wrap = if statement.clamps { Wrap::Clamp } else { Wrap::Repeat };
        Map {
            image: images.number(self.mtl.file, &statement.path),
            transform: transform_with_v_up(statement.scale, Vec2::X, statement.offset),
            sampler: Sampler::new([wrap; 2]),
            ..Map::default()
        }
    }
}

fn levels(statement: &MapStatement, channel: Option<Channel>) -> ImageLevels {
    ImageLevels { channel, base: statement.base, gain: statement.gain }
}
