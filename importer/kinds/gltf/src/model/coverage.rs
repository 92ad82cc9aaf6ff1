//! When a level of detail gives way to the next, as `MSFT_screencoverage` says it: the share of the
//! screen that the mesh's bounding sphere covers.

use std::f32::consts::FRAC_PI_4;

use serde_json::Value;

use crate::document::json::numbers;

/// The screen that the shares are worked out for, in pixels.
const SCREEN: [f32; 2] = [1920.0, 1080.0];

/// The pixels that a metre spans at a distance of one, with a vertical field of view of 60°.
const FOCAL_LENGTH: f32 = 935.3;

/// For generated levels, from the error of each but the first. One starts where that is a pixel.
pub(super) fn of_errors(diameter: f32, errors: impl Iterator<Item = f32>) -> Value {
    shares(errors.map(|error| diameter / error))
}

/// For an artist's levels, from the distance at which each but the first starts.
pub(super) fn of_distances(diameter: f32, distances: impl Iterator<Item = f32>) -> Value {
    shares(distances.map(|distance| FOCAL_LENGTH * diameter / distance))
}

/// The shares fall strictly, and end at zero so that the last level is never culled.
fn shares(diameters_in_pixels: impl Iterator<Item = f32>) -> Value {
    let mut previous = 1.0f32;
    let shares = diameters_in_pixels.map(|diameter| {
        let share = FRAC_PI_4 * diameter * diameter / (SCREEN[0] * SCREEN[1]);
        previous = share.min(previous * 0.75);
        previous
    });
    numbers(&shares.chain([0.0]).collect::<Vec<_>>())
}
