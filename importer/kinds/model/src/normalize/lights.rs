//! Brings the lights that Blender exports to the brightness that Blender shows.
//!
//! A lamp of P watts gives P / 4π at one metre, and a sun's strength is its irradiance. Those are
//! the renderer's units too. An FBX holds the watts; a glTF holds one of three things, and does not
//! say which.

use std::f32::consts::{FRAC_PI_2, PI};

use lodestone_engine::{Context, Result};
use lodestone_formats::model::{Light, LightShape};

use crate::{rules::ModelRule, source::SourceModel};

/// What Blender's glTF exporter multiplies by in its default mode, from version 3.4.
const LUMENS_PER_WATT: f32 = 683.0;

/// From a lamp's watts, or a sun's strength.
pub(crate) fn from_watts(light: &mut Light) {
    if light.shape != LightShape::Directional {
        light.intensity /= 4.0 * PI;
    }
}

/// From an area lamp's watts. It shines into a half space, brightest straight ahead.
pub(crate) fn from_area_watts(light: &mut Light) {
    light.intensity /= PI;
    light.shape = LightShape::Spot { inner: 0.0, outer: FRAC_PI_2 };
}

/// Converts the lights of a glTF. `blender` is the version of the exporter, if Blender wrote it.
pub(crate) fn convert_gltf(
    cx: &Context<'_>,
    model: &mut SourceModel,
    blender: Option<[u32; 2]>,
) -> Result<()> {
    if blender.is_some_and(|version| version < [3, 4]) {
        all(model).for_each(from_watts);
        return Ok(());
    }
    match are_in_lumens(model, blender.is_some()) {
        Some(true) => scale(model, 1.0 / LUMENS_PER_WATT),
        None if cx.rule::<ModelRule>()?.light_scale.is_none() => cx.warn(
            "light-ambiguous",
            "Blender does not write the unit of its lights, and these are faint, so they are taken \
             as they are; set `model.light_scale` to 0.001464 if they are too bright, or else to 1",
        ),
        _ => {}
    }
    Ok(())
}

pub(crate) fn scale(model: &mut SourceModel, factor: f32) {
    all(model).for_each(|light| light.intensity *= factor);
}

fn all(model: &mut SourceModel) -> impl Iterator<Item = &mut Light> {
    model.nodes.iter_mut().filter_map(|node| node.light.as_mut())
}

/// People type round numbers into Blender, so the mode in which they come out round is the one that
/// was used. That also holds after another tool has rewritten the file under its own name. `None` if
/// nothing tells.
fn are_in_lumens(model: &SourceModel, is_from_blender: bool) -> Option<bool> {
    /// In lumens, lights that are all fainter would leave most of Blender's pictures black.
    const FAINT: f32 = 50.0;
    let lights = || model.nodes.iter().filter_map(|node| node.light);
    let watts = |light: Light| match light.shape {
        LightShape::Directional => light.intensity,
        _ => light.intensity * 4.0 * PI,
    };
    let count = |typed: &dyn Fn(Light) -> f32| lights().filter(|&one| is_round(typed(one))).count();
    let lumens = count(&|light| watts(light) / LUMENS_PER_WATT);
    if is_from_blender {
        let (unitless, raw) = (count(&watts), count(&|light| light.intensity));
        let brightest = lights().map(|light| light.intensity).fold(0.0, f32::max);
        let is_known = lumens + unitless + raw > 0 || brightest == 0.0 || brightest >= FAINT;
        is_known.then_some(lumens >= unitless.max(raw))
    } else {
        // A lamp whose candela are round is more likely to be just that.
        let is_typed =
            |light: Light| light.shape != LightShape::Directional && is_round(light.intensity);
        Some(lumens * 2 > lights().count() && !lights().any(is_typed))
    }
}

/// Whether a number has at most four significant digits, within the error of an `f32`.
fn is_round(value: f32) -> bool {
    let value = f64::from(value);
    let digits = value * 10f64.powf(3.0 - value.log10().floor());
    (digits - digits.round()).abs() < digits * 3e-7
}
