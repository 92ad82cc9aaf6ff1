//! Removes a place by moving it onto a neighbour.
//!
//! Neighbours are tried in order of the volume that the move sweeps, after Lindstrom and Turk, "Fast and
//! Memory Efficient Polygonal Simplification" (1998), which keeps the mean error low. The first whose
//! [measured](super::measure) error is allowed is taken, which bounds the largest.

use glam::Vec3A;

use super::{
    measure::{Candidate, PROBES, best_fit, quick_fit},
    original::{Corner, MAX_SIBLINGS, NONE, area_vector},
    pieces::FLUSH,
    surface::{MAX_FAN, NEVER, NoFan, Region, Sweep, Wait, Wing},
};
use crate::mesh::distance::{cross, nearest_point};

/// The cosine of the most that one collapse turns a face.
const MAX_TURN: f32 = 0.25;
/// The cosine of the furthest that the faces of a gentle fan lean from their mean.
const GENTLE_LEAN: f32 = 0.45;
/// How much the change in the volume between a fan and full detail counts beside the volume that is swept.
const DRIFT_WEIGHT: f32 = 0.25;
/// A face whose middles are within this share of the error is not measured elsewhere.
const SAFE_SHARE: f32 = 0.75;
/// A corner leaves its seam only at an error of this many times the step.
const SEAM_FACTOR: f32 = 1.5;
/// The last faces of a separate piece go at an error of this many times their size.
const VANISHING_FACTOR: f32 = 4.0;

/// The place is too near the edge of its region, and must be tried with the whole surface.
pub(super) struct Outside;

/// Why a collapse is not made.
enum Refusal {
    /// The least error at which it may be worth trying again.
    Until(f32),
    Outside,
}

/// The lists that one thread uses again for each collapse.
#[derive(Default)]
pub(super) struct Collapser {
    fan: Vec<Wing>,
    target_fan: Vec<Wing>,
    /// The far end of each edge, and how many more faces run along it outward than inward.
    edges: Vec<(u32, i32)>,
    /// The sum of the fan's areas, or zero if it has an open edge.
    normal: Vec3A,
    /// Each neighbour that the place may move onto, with the volume that this counts as.
    targets: Vec<(f32, u32)>,
    /// The faces that move, and then maybe the others around the target.
    candidates: Vec<Candidate>,
    /// Each sample of the fan, and the face that is to hold it.
    homes: Vec<(u32, u32)>,
}

impl Collapser {
    /// Removes `place` if the sweep allows, or else notes how long it has to wait.
    pub fn try_place(&mut self, region: &mut Region<'_>, place: u32) -> Result<(), Outside> {
        let mut wait = Wait { error: NEVER, volume: 0.0 };
        match region.find_fan(place, &mut self.fan) {
            Err(NoFan::Outside) => return Err(Outside),
            Err(NoFan::TooLarge) => self.targets.clear(),
            Ok(()) => self.find_targets(region, place)?,
        }
        let sweep = region.sweep;
        let style = &sweep.original.style;
        for number in 0..self.targets.len().min(style.max_targets) {
            // Only the first one or two are needed as a rule, so they are not sorted ahead.
            let rest = &mut self.targets[number..];
            let least = (1..rest.len()).fold(0, |a, b| if rest[b].0 < rest[a].0 { b } else { a });
            rest.swap(0, least);
            let (volume, target) = rest[0];
            let mut needed = Wait { error: 0.0, volume };
            let is_allowed = sweep.needed(needed) <= sweep.error;
            if is_allowed {
                match self.collapse(region, place, target) {
                    Ok(()) => return Ok(()),
                    Err(Refusal::Until(error)) => {
                        needed.error = error.max(sweep.error * style.backoff)
                    }
                    Err(Refusal::Outside) => return Err(Outside),
                }
            }
            if sweep.needed(needed) < sweep.needed(wait) {
                wait = needed;
            }
            if !is_allowed {
                break;
            }
        }
        region.place(place).wait = wait;
        Ok(())
    }

    fn find_targets(&mut self, region: &mut Region<'_>, place: u32) -> Result<(), Outside> {
        let (sweep, edges) = (region.sweep, &mut self.edges);
        edges.clear();
        edges.extend(self.fan.iter().map(|wing| (wing.corners[1].place, 1)));
        let (mut area, mut bulge, mut balance) = (Vec3A::ZERO, 0.0, 0u64);
        for wing in &self.fan {
            (area, bulge) = (area + wing.area, bulge + region.face(wing.face).bulge);
            let [outward, inward] = [1, 2].map(|end| scramble(wing.corners[end].place));
            balance = balance.wrapping_add(outward).wrapping_sub(inward);
        }
        // Most fans are closed, which the sum tells without pairing their edges.
        let is_on_border = balance != 0;
        for wing in self.fan.iter().filter(|_| is_on_border) {
            let end = wing.corners[2].place;
            match edges.iter_mut().find(|edge| **edge == (end, 1)) {
                Some(edge) => edge.1 = 0,
                None => edges.push((end, -1)),
            }
        }
        if !edges.iter().all(|edge| region.has_place(edge.0)) {
            return Err(Outside);
        }

        // A place on an open edge moves only along it.
        self.targets.clear();
        if is_on_border {
            edges.retain(|edge| edge.1 != 0 && !sweep.lock_borders);
        }
        let points = &sweep.original.points;
        let offset = |end: u32| points[end as usize] - points[place as usize];
        let unevenness = area.length() * sweep.original.style.evenness;
        let border = if is_on_border { &edges[..] } else { &[] };
        for &(target, _) in edges.iter() {
            let step = offset(target);
            let swept: f32 = self.fan.iter().map(|wing| wing.area.dot(step).abs()).sum();
            // A move that takes back what earlier ones added or cut away is the better for it.
            let drift = (bulge + area.dot(step)).abs() - bulge.abs();
            let mut volume = swept + drift * DRIFT_WEIGHT + step.length() * unevenness;
            // An open edge that moves uncovers a strip, whose points stray by up to its width.
            for &(end, _) in border.iter().filter(|edge| edge.0 != target) {
                let span = offset(end).distance(step).max(f32::MIN_POSITIVE);
                volume += cross(offset(end), step).length_squared() / span;
            }
            self.targets.push((volume, target));
        }
        if let Some(pieces) = sweep.kit {
            let may_move = pieces.keeps_outline(sweep.original, place, border);
            self.targets.retain(|&(_, target)| may_move && pieces.keeps_contacts(place, target));
        }
        self.normal = if is_on_border { Vec3A::ZERO } else { area };
        Ok(())
    }

    fn collapse(
        &mut self,
        region: &mut Region<'_>,
        place: u32,
        target: u32,
    ) -> Result<(), Refusal> {
        let sweep = region.sweep;
        self.check_shape(&sweep, place, target)?;
        let lost_area = self.move_faces(region, place, target)?;
        let moved = self.candidates.len();
        let piece = sweep.kit.map(|pieces| pieces.of_triangle[self.fan[0].face as usize] as usize);
        let is_last =
            moved == 0 && region.changes.removed_faces + self.fan.len() >= sweep.face_count;
        if is_last || piece.is_some_and(|piece| lost_area > region.spare_areas[piece]) {
            return Err(Refusal::Until(NEVER));
        }

        // Full detail must stay near the surface, and the faces that move near full detail.
        let mut error = self.fit_samples(region, place, target)?;
        error = error.max(self.probe(&sweep, moved)?);

        self.commit(region, [place, target], moved);
        // Between the probes of a low-poly mesh's large faces, only what is `enough` is certain.
        let least = if sweep.original.style.is_low_poly { sweep.enough } else { 0.0 };
        region.changes.error = region.changes.error.max(error).max(least);
        if let Some(piece) = piece {
            region.spare_areas[piece] -= lost_area;
        }
        Ok(())
    }

    /// Refuses a move that turns a face over or flattens it, or that takes the surface too far from the
    /// place itself. That is most refusals, at little cost.
    fn check_shape(&self, sweep: &Sweep<'_>, place: u32, target: u32) -> Result<(), Refusal> {
        let point = |place: u32| sweep.original.points[place as usize];
        let (from, to, mut nearest) = (point(place), point(target), NEVER);
        for wing in &self.fan {
            let [_, next, last] = wing.corners.map(|corner| corner.place);
            if next != target && last != target {
                let shape = [to, point(next), point(last)];
                let area = area_vector(&shape);
                let (before, after) = (wing.area.length(), area.length());
                let is_sliver = after <= shape[1].distance_squared(shape[2]) * FLUSH;
                if (is_sliver && after < before / 2.0)
                    || area.dot(wing.area) < MAX_TURN * before * after
                {
                    return Err(Refusal::Until(NEVER));
                }
            }
        }
        for wing in &self.fan {
            let [_, next, last] = wing.corners.map(|corner| corner.place);
            if (next != target && last != target)
                || self.normal == Vec3A::ZERO
                || self.fan.len() < 3
            {
                nearest = nearest.min(nearest_point(from, &[to, point(next), point(last)]).0);
                if nearest <= sweep.error * sweep.error {
                    return Ok(());
                }
            }
        }
        Err(Refusal::Until(nearest.sqrt()))
    }

    /// How far the first `moved` candidates are from full detail.
    fn probe(&mut self, sweep: &Sweep<'_>, moved: usize) -> Result<f32, Refusal> {
        // A low-poly mesh is always measured in full. Another face whose middles are well within the
        // error is not far past it anywhere else.
        let is_low_poly = sweep.original.style.is_low_poly;
        let safe = if is_low_poly { sweep.enough } else { sweep.enough * SAFE_SHARE };
        let is_upright = |wing: &Wing| {
            let lengths = wing.area.length() * self.normal.length();
            wing.area.dot(self.normal) > GENTLE_LEAN * lengths
        };
        let is_gentle = !is_low_poly && self.fan.iter().all(is_upright);
        // A gentle fan is closed, so each edge that moves is the first of one face.
        let middles = &PROBES[..if is_gentle { 2 } else { 3 }];
        let (candidates, mut doubtful) = (&mut self.candidates[..moved], [false; MAX_FAN]);
        let check =
            |stray: f32| if stray > sweep.error { Err(Refusal::Until(stray)) } else { Ok(stray) };
        for (candidate, is_doubtful) in candidates.iter_mut().zip(&mut doubtful) {
            if !is_gentle || candidate.stray > sweep.enough {
                candidate.stray = check(candidate.probe(sweep, middles, safe))?;
                *is_doubtful = is_low_poly || candidate.stray > safe;
            }
        }
        for (candidate, _) in candidates.iter_mut().zip(doubtful).filter(|pair| pair.1) {
            let found = check(candidate.probe(sweep, &PROBES[3..], sweep.enough))?;
            candidate.stray = candidate.stray.max(found);
        }
        Ok(candidates.iter().map(|candidate| candidate.stray).fold(0.0, f32::max))
    }

    /// Makes a candidate of each face that outlasts the move. Returns twice the area that is lost.
    fn move_faces(
        &mut self,
        region: &mut Region<'_>,
        place: u32,
        target: u32,
    ) -> Result<f32, Refusal> {
        let original = region.sweep.original;
        let step = original.points[target as usize] - original.points[place as usize];
        self.candidates.clear();
        let (mut lost_area, mut stray, mut lift) = (0.0, 0.0f32, 0.0f32);
        for wing in &self.fan {
            let (before, face) = (wing.area.length(), region.face(wing.face));
            (lost_area, stray) = (lost_area + before, stray.max(face.stray));
            let (hint, [own, next, last]) = (face.hint, wing.corners);
            if next.place == target || last.place == target {
                continue;
            }
            let corners = [self.moved_corner(region, own, target), next, last];
            // A corner that takes its UVs along slides them by the whole step, and costs a vertex.
            let needed = step.length() * SEAM_FACTOR;
            let leaves_seam = corners[0].vertex == own.vertex && !original.style.is_low_poly;
            if leaves_seam && needed > region.sweep.error {
                return Err(Refusal::Until(needed));
            }
            let mut candidate = Candidate::new(original, wing.face, corners);
            lost_area -= candidate.area.length();
            lift = lift.max(wing.area.dot(step).abs() / before.max(f32::MIN_POSITIVE));
            candidate.hint = hint as usize;
            self.candidates.push(candidate);
        }
        // On a gentle fan no point moves further than the target is from the faces' planes.
        self.candidates.iter_mut().for_each(|candidate| candidate.stray = stray + lift);
        Ok(lost_area)
    }

    /// Where a corner's UVs run on along the edge, it takes the target's. Otherwise it keeps its own, and
    /// so stays in its chart of an atlas, or in its cell of a palette.
    fn moved_corner(&self, region: &Region<'_>, own: Corner, target: u32) -> Corner {
        let original = region.sweep.original;
        let wedge = |vertex: u32| original.vertex(vertex).wedge;
        let mut across_crease = None;
        for &Wing { corners: [first, next, last], .. } in &self.fan {
            let end = if next.place == target { next } else { last };
            if end.place == target && first == own {
                return end;
            } else if end.place == target && wedge(first.vertex) == wedge(own.vertex) {
                across_crease = Some(end);
            }
        }
        let Some(end) = across_crease else {
            return Corner { place: target, ..own };
        };
        let alike = original.vertices_at(original.vertex(end.vertex).place).take(MAX_SIBLINGS);
        let alike = alike.filter(|&vertex| wedge(vertex) == wedge(end.vertex));
        let cosine =
            |vertex: u32| original.vertex(vertex).normal.dot(original.vertex(own.vertex).normal);
        let vertex = alike.max_by(|&a, &b| cosine(a).total_cmp(&cosine(b))).unwrap_or(end.vertex);
        Corner { place: target, vertex }
    }

    /// Finds a face for each sample of the fan, and returns the largest error.
    fn fit_samples(
        &mut self,
        region: &mut Region<'_>,
        place: u32,
        target: u32,
    ) -> Result<f32, Refusal> {
        let (sweep, moved) = (region.sweep, self.candidates.len());
        let (mut error, mut has_all) = (0.0f32, false);
        self.homes.clear();
        for wing in 0..self.fan.len() {
            // Most samples stay with their face.
            let face = self.fan[wing].face;
            let first =
                self.candidates[..moved].iter().position(|moved| moved.face == face).unwrap_or(0);
            for (number, sample) in sweep.samples.list(region.face(face).first_sample) {
                let mut fit = quick_fit(&sweep, sample, &self.candidates[..moved], first);
                if !fit.is_good(&sweep) {
                    fit = best_fit(&sweep, sample, &self.candidates[..moved], 0, fit);
                }
                // A sample that is near no face that moves may be near another around the target.
                if fit.error > sweep.enough {
                    if !std::mem::replace(&mut has_all, true) {
                        self.add_target_fan(region, place, target)?;
                    }
                    fit = best_fit(&sweep, sample, &self.candidates, moved, fit);
                }
                if self.candidates.is_empty() {
                    let reach =
                        sweep.original.points[target as usize].distance(sample.point.into());
                    error = error.max(reach * VANISHING_FACTOR);
                } else {
                    let candidate = &mut self.candidates[fit.candidate];
                    candidate.shading += fit.shading;
                    error = error.max(fit.error).max(candidate.shading.sqrt());
                    self.homes.push((number, candidate.face));
                }
                if error > sweep.error {
                    return Err(Refusal::Until(error));
                }
            }
        }
        Ok(error)
    }

    fn add_target_fan(
        &mut self,
        region: &mut Region<'_>,
        place: u32,
        target: u32,
    ) -> Result<(), Refusal> {
        if let Err(NoFan::Outside) = region.find_fan(target, &mut self.target_fan) {
            return Err(Refusal::Outside);
        }
        for &Wing { face, corners, .. } in &self.target_fan {
            if corners.iter().all(|corner| corner.place != place) {
                self.candidates.push(Candidate::new(region.sweep.original, face, corners));
            }
        }
        Ok(())
    }

    /// The first `moved` candidates are the faces that move, in the order of the fan.
    fn commit(&self, region: &mut Region<'_>, [place, target]: [u32; 2], moved: usize) {
        let points = &region.sweep.original.points;
        let step = points[target as usize] - points[place as usize];
        let bulges = self.fan.iter().map(|wing| region.face(wing.face).bulge + wing.area.dot(step));
        let bulge: f32 = bulges.sum();
        let area: f32 = self.candidates[..moved].iter().map(|moved| moved.area.length()).sum();
        let mut candidates = self.candidates[..moved].iter().peekable();
        for wing in &self.fan {
            region.wake(wing.corners[1].place);
            region.wake(wing.corners[2].place);
            let Some(candidate) = candidates.next_if(|moved| moved.face == wing.face) else {
                region.remove_face(wing.face);
                continue;
            };
            let link = 3 * wing.face + wing.slot as u32;
            let next = std::mem::replace(&mut region.place(target).first_link, link);
            let face = region.face(wing.face);
            (face.corners[wing.slot], face.links[wing.slot]) = (candidate.corners[0], next);
            (face.hint, face.stray, face.first_sample) =
                (candidate.hint as u32, candidate.stray, NONE);
            face.bulge = bulge * (candidate.area.length() / area.max(f32::MIN_POSITIVE));
        }
        region.place(place).first_link = NONE;
        let samples = region.sweep.samples;
        for &(sample, face) in &self.homes {
            samples.link(sample, &mut region.face(face).first_sample);
        }
    }
}

/// A number for a place. Sums of them are equal only for equal sets of places.
fn scramble(place: u32) -> u64 {
    let mixed = (u64::from(place) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
