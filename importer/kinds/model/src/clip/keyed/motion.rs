//! Turns one node's keys, which are relative to its rest pose and along the model's axes, into tracks.

use glam::{DMat3, DQuat, DVec3, Vec4};
use lodestone_engine::{Error, Result};
use lodestone_formats::{
    Trs,
    animation::{Interpolation, Property},
};
use toml::Spanned;

use super::file::{Ease, Key, NodeKeys};
use crate::source::clip::{SourceTrack, distance, mix};

/// How far a track may be from its curve: in metres, in radians, or as a share of the size.
pub(super) const TOLERANCE: f32 = 1e-4;
/// The most keys that a clip's curves may take.
pub(super) const MAX_KEYS: usize = 1 << 20;
/// The most degrees that a rotation turns, at an even pace, before it is first looked at again. An eased
/// one turns twice that, which is still far from the half turn at which its way would be unclear.
const WIDEST_STEP: f64 = 45.0;
/// How often a span is halved at most. That meets the tolerance on a move of a kilometre.
const MAX_HALVINGS: u32 = 12;

/// One of position, rotation and scale over time.
struct Curve(Vec<CurveKey>);

#[derive(Clone, Copy)]
struct CurveKey {
    time: f32,
    value: DVec3,
    ease: Ease,
}

impl Curve {
    /// It starts at `rest`, and comes back there at each key that has only a time.
    fn new(keys: &NodeKeys, rest: DVec3, value: fn(&Key) -> Option<DVec3>) -> Self {
        let mut curve = vec![CurveKey { time: 0.0, value: rest, ease: Ease::Step }];
        for key in keys.keys.iter().map(Spanned::get_ref) {
            let is_rest = key.position.is_none() && key.rotation.is_none() && key.scale.is_none();
            if let Some(value) = value(key).or(is_rest.then_some(rest)) {
                curve.pop_if(|last| last.time == key.time.0);
                curve.push(CurveKey {
                    time: key.time.0,
                    value,
                    ease: key.ease.unwrap_or(keys.ease),
                });
            }
        }
        Self(curve)
    }

    /// The last key up to `time`, and the one after it.
    fn around(&self, time: f32) -> (CurveKey, Option<CurveKey>) {
        let next = self.0.partition_point(|key| key.time <= time);
        (self.0[next - 1], self.0.get(next).copied())
    }

    fn at(&self, time: f32) -> DVec3 {
        let (from, to) = self.around(time);
        to.map_or(from.value, |to| {
            let share = f64::from(time - from.time) / f64::from(to.time - from.time);
            from.value + (to.value - from.value) * to.ease.apply(share)
        })
    }

    fn is_always(&self, value: DVec3) -> bool {
        self.0.iter().all(|key| key.value == value)
    }
}

/// A node's movement. It is worked out in doubles, whose vectors give one result on every processor.
pub(super) struct Motion {
    position: Curve,
    rotation: Curve,
    scale: Curve,
    rest: Trs,
    /// From the parent's space at rest to the model's, without translation.
    parent: DMat3,
    /// From the node's origin to its pivot, in the parent's space.
    pivot: DVec3,
}

impl Motion {
    /// `pivot` is in metres from the node's origin, along the model's axes. `parent` has an inverse.
    pub fn new(keys: &NodeKeys, rest: Trs, parent: DMat3, pivot: DVec3) -> Self {
        Self {
            position: Curve::new(keys, DVec3::ZERO, |key| Some(key.position?.0)),
            rotation: Curve::new(keys, DVec3::ZERO, |key| Some(key.rotation?.0)),
            scale: Curve::new(keys, DVec3::ONE, |key| Some(key.scale?.0)),
            rest,
            parent,
            pivot: parent.inverse() * pivot,
        }
    }

    /// A track for each property that changes. Their keys are taken from `keys_left`.
    pub fn tracks(&self, node: usize, keys_left: &mut usize) -> Result<Vec<SourceTrack>> {
        let turns = !self.rotation.is_always(DVec3::ZERO);
        let scales = !self.scale.is_always(DVec3::ONE);
        let moves = !self.position.is_always(DVec3::ZERO);
        let swings = self.pivot != DVec3::ZERO && (turns || scales);
        let all = [&self.position, &self.rotation, &self.scale];
        // A node that only rests still gets a track, so that the clip names it.
        let wanted = [
            (
                Property::Translation,
                moves || swings || !(turns || scales),
                &all[..if swings { 3 } else { 1 }],
            ),
            (Property::Rotation, turns, &all[1..2]),
            (Property::Scale, scales, &all[2..]),
        ];
        let mut tracks = Vec::new();
        for (property, _, curves) in wanted.into_iter().filter(|&(_, is_wanted, _)| is_wanted) {
            let (times, values) = (vec![0.0], vec![self.value(property, 0.0)]);
            let interpolation = Interpolation::Linear;
            let mut track = SourceTrack { node, property, interpolation, times, values };
            self.sample(&mut track, curves, *keys_left)?;
            *keys_left = keys_left.saturating_sub(track.times.len());
            tracks.push(track);
        }
        Ok(tracks)
    }

    /// Gives a track the keys of the curves that it follows, and as many between those as it takes.
    fn sample(&self, track: &mut SourceTrack, curves: &[&Curve], most_keys: usize) -> Result<()> {
        let mut times =
            Vec::from_iter(curves.iter().flat_map(|curve| &curve.0).map(|key| key.time));
        times.sort_by(f32::total_cmp);
        times.dedup();
        let turns = curves.iter().any(|&curve| std::ptr::eq(curve, &self.rotation));
        for &[start, end] in times.array_windows() {
            // A step holds until the last instant before its key.
            let jumps = |curve: &&Curve| {
                curve.around(start).1.is_some_and(|key| key.time == end && key.ease == Ease::Step)
            };
            let smooth_end = if curves.iter().any(jumps) { end.next_down() } else { end };
            let turn = self.rotation.at(smooth_end) - self.rotation.at(start);
            let steps = if turns { (turn.abs().element_sum() / WIDEST_STEP) as u32 + 1 } else { 1 };
            for step in (0..steps).rev() {
                let time = smooth_end - (smooth_end - start) * (step as f32 / steps as f32);
                self.extend(track, time, MAX_HALVINGS);
                if track.times.len() > most_keys {
                    let message = format!("its curves take over {MAX_KEYS} keys");
                    let help = "key one turn of what spins, and set `loop = true`";
                    return Err(Error::new("clip-too-large", message).help(help));
                }
            }
            self.extend(track, end, 0);
        }
        Ok(())
    }

    /// Carries a track on to the time `end`, halving the span where one straight line would stray.
    fn extend(&self, track: &mut SourceTrack, end: f32, halvings: u32) {
        let (property, last) = (track.property, track.times.len() - 1);
        let (start, from, to) = (track.times[last], track.values[last], self.value(property, end));
        if end <= start {
            return;
        }
        // Floats of a far node are coarser than the tolerance, and more keys would not mend that.
        let tolerance = self.tolerance(property).max(4.0 * f32::EPSILON * to.abs().max_element());
        let strays = |share: f32| {
            let time = start + (end - start) * share;
            let straight = mix(property, from, to, (time - start) / (end - start));
            distance(property, straight, self.value(property, time)) > tolerance
        };
        if halvings > 0 && [0.25, 0.5, 0.75].into_iter().any(strays) {
            self.extend(track, start.midpoint(end), halvings - 1);
            self.extend(track, end, halvings - 1);
        } else {
            track.times.push(end);
            track.values.push(to);
        }
    }

    /// In the property's own unit, with room for what lies between the points that are tested.
    fn tolerance(&self, property: Property) -> f32 {
        let unit = match property {
            Property::Translation => 1.0 / axis_lengths(self.parent).max_element() as f32,
            Property::Scale => self.rest.scale.map(f32::abs).into_iter().fold(0.0, f32::max),
            _ => 1.0,
        };
        0.9 * TOLERANCE * unit
    }

    /// What a track holds at `time`: a part of the node's transform in its parent's space.
    fn value(&self, property: Property, time: f32) -> Vec4 {
        let rest_rotation = DQuat::from_array(self.rest.rotation.map(f64::from)).normalize();
        let rotation = self.turn_in_parent(time) * rest_rotation;
        // Each of the node's own axes takes the factor of the model's axis that it lies along.
        let (own_axes, wanted) =
            (self.parent * DMat3::from_quat(rest_rotation), self.scale.at(time));
        let factor =
            |axis: usize| (own_axes.col(axis).normalize().map(|part| part * part)).dot(wanted);
        let factors = DVec3::from(std::array::from_fn(factor));
        let value = match property {
            Property::Rotation => return Vec4::from(rotation.as_quat()),
            Property::Scale => DVec3::from(self.rest.scale.map(f64::from)) * factors,
            _ => {
                // The origin moves so that the pivot does not.
                let moved_pivot = rotation * (factors * (rest_rotation.inverse() * self.pivot));
                let offset = self.parent.inverse() * self.position.at(time);
                DVec3::from(self.rest.translation.map(f64::from)) + offset + self.pivot
                    - moved_pivot
            }
        };
        value.as_vec3().extend(0.0)
    }

    /// The keyed turn about the model's axes, as one about the parent's.
    fn turn_in_parent(&self, time: f32) -> DQuat {
        let degrees = self.rotation.at(time);
        // In a mirror, a turn goes the other way round.
        let (inverse, handedness) = (self.parent.inverse(), self.parent.determinant().signum());
        let about = |axis: DVec3| {
            let (sin, cos) = libm::sincos(degrees.dot(axis).to_radians() / 2.0);
            DQuat::from_vec4(((inverse * axis).normalize() * handedness * sin).extend(cos))
        };
        // Roll, then pitch, then yaw, as in a scene.
        about(DVec3::Y) * about(DVec3::X) * about(DVec3::Z)
    }
}

fn axis_lengths(matrix: DMat3) -> DVec3 {
    DVec3::new(matrix.x_axis.length(), matrix.y_axis.length(), matrix.z_axis.length())
}
