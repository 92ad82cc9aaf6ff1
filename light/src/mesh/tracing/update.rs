//! Mends the result of a block once the level has changed.
//!
//! In the open, some ray of nearly every block hits any given prop, so to know which blocks depend on
//! it would save little. But each ray is a pure function of its point. So all are aimed again, which
//! is cheap, and only those that meet the box of a changed instance are traced.

use bytemuck::cast_slice;
use glam::Vec3;

use super::{
    direct::{ShadowRays, sun_lines, sunlight},
    hemisphere::Fan,
    hits::Hits,
    point::Point,
    traced::{Block, Traced, bounds_of},
};
use crate::mesh::{
    bvh::{Aabb, Line},
    input::Effort,
    level::{Caster, Changes, Level, RETRY_ANGLE},
};

/// To test a ray against more boxes than this would take as long as to trace it.
const MAX_BOXES: usize = 64;

impl Traced {
    /// Makes this what [`Traced::new`] would give for `level`, given that it was traced for the same
    /// block and effort before these `changes`. Returns whether its bytes may differ now.
    ///
    /// # Panics
    ///
    /// If the level does not have the block's receivers.
    pub fn update(
        &mut self,
        level: &Level,
        block: &Block,
        effort: &Effort,
        changes: &Changes,
    ) -> bool {
        if changes.is_empty() {
            return false;
        }
        let (caster, effort) = (&mut Caster::new(level), effort.clamped());
        let is_far_reaching = changes.instances.len() > MAX_BOXES || changes.has_other_sky_cells;

        // If a point has moved, the block starts over.
        let around = Aabb::around(self.points.iter().map(|point| point.position)).grow(self.reach);
        let own =
            self.start.and_then(|(id, _)| level.find(id)).map(|nth| level.instances[nth].bounds);
        let is_near = |changed: &Aabb| changed.meets(around) || Some(*changed) == own;
        let mut has_changed = false;
        if is_far_reaching
            || own.is_some_and(Aabb::is_empty)
            || changes.instances.iter().any(is_near)
        {
            let settled = block.settle(caster);
            if is_far_reaching
                || cast_slice::<_, u8>(&settled.points) != cast_slice::<_, u8>(&self.points)
            {
                *self = Self::of(caster, block, settled, &effort);
                return true;
            }
            has_changed = settled.reach != self.reach || settled.links != self.links.keys(level);
            self.links = Hits::new(level, vec![4; self.points.len()], &settled.links);
            self.reach = settled.reach;
        }
        let bounds = bounds_of(&self.points);
        if bounds.is_empty() {
            return has_changed;
        }

        let boxes = ChangedBoxes::new(&changes.instances, bounds);
        let has_other_sources =
            changes.has_other_emitters || changes.lamps.iter().any(|lamp| lamp.meets(bounds));
        if !boxes.0.is_empty() {
            has_changed |= self.update_hits(caster, &effort, &boxes);
        }
        if !boxes.0.is_empty() || has_other_sources {
            has_changed |= self.update_direct(caster, &effort, &boxes, has_other_sources);
        }
        for (point, sun) in self.points.iter().zip(&mut self.sun) {
            if changes.has_other_sun || sun_lines(level, point).any(|line| boxes.meet(line)) {
                let new = sunlight(caster, point);
                has_changed |= std::mem::replace(sun, new) != new;
            }
        }
        has_changed
    }

    fn update_hits(
        &mut self,
        caster: &mut Caster<'_>,
        effort: &Effort,
        boxes: &ChangedBoxes,
    ) -> bool {
        let (level, mut fan) = (caster.level, Fan::new(effort.bounce_rays));
        let (mut retraced, mut glows, mut met) = (Vec::new(), Vec::new(), Vec::new());
        let (mut ends, mut firsts) = ([Vec::new(), Vec::new()], [0; 2]);
        for (number, point) in
            self.points.iter().enumerate().filter(|(_, one)| !one.has(Point::BURIED))
        {
            let [coarse, fine] = fan.counts(point);
            if boxes.are_in_front_of(point) {
                level.instructions.run(
                    #[inline(always)]
                    || {
                        fan.aim(point);
                        if !boxes.may_meet(&fan, point) {
                            return;
                        }
                        for ray in 0..coarse + fine {
                            if boxes.meet(fan.line(ray)) {
                                met.push(ray);
                            }
                        }
                    },
                );
            }
            for ray in met.drain(..) {
                let key = fan.trace(caster, (number, point), ray, &mut glows);
                let set = usize::from(ray >= coarse);
                ends[set].push((firsts[set] + ray - set * coarse, key));
                retraced.push((number as u32, ray as u16));
            }
            firsts = [firsts[0] + coarse, firsts[1] + fine];
        }

        let kept = self.glows.iter();
        glows.extend(kept.filter(|glow| retraced.binary_search(&(glow.point, glow.ray)).is_err()));
        glows.sort_by_key(|glow| (glow.point, glow.ray));
        let mut has_changed = std::mem::replace(&mut self.glows, glows) != self.glows;
        for (hits, ends) in self.hits.iter_mut().zip(ends).filter(|(_, ends)| !ends.is_empty()) {
            let mut keys = hits.keys(level);
            if ends.iter().any(|&(ray, key)| keys[ray] != key) {
                ends.iter().for_each(|&(ray, key)| keys[ray] = key);
                *hits = Hits::new(level, hits.visibility.counts.to_vec(), &keys);
                has_changed = true;
            }
        }
        has_changed
    }

    fn update_direct(
        &mut self,
        caster: &mut Caster<'_>,
        effort: &Effort,
        boxes: &ChangedBoxes,
        has_other_sources: bool,
    ) -> bool {
        let mut shadows =
            ShadowRays::new(caster.level, bounds_of(&self.points), effort.shadow_rays);
        let (mut direct, mut earlier) = (Vec::new(), &self.direct[..]);
        for (number, point) in self.points.iter().enumerate() {
            let count = earlier.iter().take_while(|one| one.point == number as u32).count();
            let own = earlier.split_off(..count).unwrap_or_default();
            let may_differ = has_other_sources
                || boxes.are_in_front_of(point) && {
                    let radius = point.radius();
                    shadows.aim_some(caster.level, point, |cluster| {
                        boxes.lie_between(
                            point.position,
                            cluster.centre,
                            radius + cluster.half_size.length(),
                        )
                    });
                    shadows.rays.iter().any(|ray| boxes.meet(ray.line))
                };
            if may_differ {
                shadows.aim(caster.level, point);
                shadows.trace(caster, number, &mut direct);
            } else {
                direct.extend_from_slice(own);
            }
        }
        std::mem::replace(&mut self.direct, direct) != self.direct
    }
}

/// The boxes of the changed instances, each with the centre and the radius of a ball around it.
struct ChangedBoxes(Vec<(Aabb, Vec3, f32)>);

impl ChangedBoxes {
    /// For rays from within `from`.
    fn new(boxes: &[Aabb], from: Aabb) -> Self {
        let widened = boxes.iter().map(|&changed| {
            // Leave room for the second try of a ray, and for rounding.
            let both = changed.union(from);
            let margin = 1.5 * RETRY_ANGLE * both.min.distance(both.max) + 1e-5 * both.magnitude();
            let bounds = changed.grow(margin + 1e-3);
            (bounds, bounds.centre(), bounds.max.distance(bounds.centre()))
        });
        Self(widened.collect())
    }

    fn are_in_front_of(&self, point: &Point) -> bool {
        self.0.iter().any(|&(bounds, centre, _)| {
            (centre - point.position).dot(point.face) + (bounds.max - centre).dot(point.face.abs())
                >= 0.0
        })
    }

    /// Whether any is within `margin` of the line between two points.
    fn lie_between(&self, from: Vec3, to: Vec3, margin: f32) -> bool {
        self.0.iter().any(|&(_, centre, radius)| {
            let (path, offset) = (to - from, centre - from);
            let share = (offset.dot(path) / path.length_squared().max(1e-20)).clamp(0.0, 1.0);
            offset.distance_squared(path * share) <= (radius + margin) * (radius + margin)
        })
    }

    /// Whether any ray of a point may meet one. This tests them all at once.
    #[inline(always)]
    fn may_meet(&self, fan: &Fan, point: &Point) -> bool {
        self.0.iter().any(|&(_, centre, radius)| {
            let (axis, radius) = (centre - point.position, radius + point.radius());
            let tangent_squared = 0.9999 * axis.length_squared() - radius * radius;
            tangent_squared <= 0.0 || fan.any_along(axis, tangent_squared.sqrt())
        })
    }

    #[inline(always)]
    fn meet(&self, line: Line) -> bool {
        self.0.iter().any(|&(bounds, centre, radius)| {
            // Nearly all lines miss the ball around the box, which takes no division to tell.
            (centre - line.origin).cross(line.direction).length_squared() <= radius * radius && {
                let inverse = line.direction.recip().clamp(Vec3::splat(-1e20), Vec3::splat(1e20));
                let [a, b] =
                    [bounds.min, bounds.max].map(|corner| (corner - line.origin) * inverse);
                a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(line.length)
            }
        })
    }
}
