//! Raises the error in steps, and at each step sweeps over the places for the collapses that it allows.
//!
//! A sweep cuts the surface into regions that threads take, and then does the places between regions.
//! Regions are cut by their number of places alone, so the result does not depend on the number of threads.

use rayon::prelude::*;

use super::{
    collapse::Collapser,
    original::{NONE, Original, area_vector},
    pieces::Pieces,
    removal,
    samples::Samples,
    surface::{Changes, Face, NEVER, Place, Region, Sweep, Wait},
};

/// The places in a region, unless that would make more regions than there can be threads for.
const REGION_PLACES: usize = 4096;
const MAX_REGIONS: usize = 64;
/// The most that the error grows at once when no collapse is waiting for less.
const MAX_SKIP: f32 = 16.0;

pub(super) struct Simplifier<'a> {
    original: &'a Original,
    samples: Samples,
    pieces: Option<Pieces>,
    spare_areas: Vec<f32>,
    lock_borders: bool,
    pub faces: Vec<Face>,
    pub face_count: usize,
    places: Vec<Place>,
    /// The places that are left, in order.
    live_places: Vec<u32>,
    /// For each place, the first face that it had.
    first_faces: Vec<u32>,
    /// Twice the area of full detail.
    area: f32,
    sweeps: u32,
    /// The error that is allowed so far, and the largest that has been measured.
    pub allowed: f32,
    pub error: f32,
}

impl<'a> Simplifier<'a> {
    /// With `pieces`, small ones are removed whole, and a low-poly mesh follows the rules for a kit.
    pub fn new(
        original: &'a Original,
        pieces: Option<Pieces>,
        faceted: &[bool],
        lock_borders: bool,
    ) -> Self {
        let (samples, first_samples) = Samples::new(original, pieces.as_ref(), faceted);
        let place = |_| Place { first_link: NONE, changed_in: 0, wait: Wait::OVER };
        let mut places: Vec<Place> = original.points.iter().map(place).collect();
        let (mut faces, mut first_faces) = (Vec::with_capacity(first_samples.len()), Vec::new());
        let mut area = 0.0;
        for (number, (&corners, first_sample)) in
            (0..).zip(original.triangles.iter().zip(first_samples))
        {
            let links = [0, 1, 2].map(|slot| {
                let place = corners[slot].place as usize;
                first_faces.resize(first_faces.len().max(place + 1), number);
                std::mem::replace(&mut places[place].first_link, 3 * number + slot as u32)
            });
            faces.push(Face { corners, links, first_sample, hint: number, stray: 0.0, bulge: 0.0 });
            area += f64::from(area_vector(&original.shape(&corners)).length());
        }
        let live_places = (0..).zip(&places).filter(|(_, place)| place.first_link != NONE);
        Self {
            original,
            samples,
            spare_areas: pieces.as_ref().map_or_else(Vec::new, Pieces::spare_areas),
            pieces,
            lock_borders,
            face_count: faces.len(),
            faces,
            live_places: live_places.map(|(number, _)| number).collect(),
            places,
            first_faces,
            area: area as f32,
            sweeps: 0,
            allowed: original.style.first_error,
            error: original.style.first_error,
        }
    }

    /// Makes the changes that the error allows. Returns whether `target` faces are reached; if not,
    /// the error is raised.
    pub fn step(&mut self, target: usize) -> bool {
        let style = self.original.style;
        self.remove_pieces(target);
        // A collapse frees its neighbours to try again. They wait for the next sweep, so that the
        // surface thins evenly.
        let mut next = 0.0;
        while self.face_count > target {
            let before = self.face_count;
            next = self.sweep(target);
            let needed = (before - target).min(before / 2);
            if (before - self.face_count) as f32 <= needed as f32 * style.min_progress {
                break;
            }
        }
        if self.face_count > target {
            // Pieces can go in between, so only a mesh without them skips ahead to its next collapse.
            let next = if self.pieces.is_some() { 0.0 } else { next.min(self.allowed * MAX_SKIP) };
            self.allowed = (self.allowed * style.error_step).max(next);
        }
        self.face_count <= target
    }

    /// The whole surface as one region, for a new sweep, with the places that are left and their first faces.
    fn whole(&mut self) -> (Region<'_>, &mut Vec<u32>, &[u32]) {
        self.sweeps += 1;
        let style = self.original.style;
        let mean_area = self.area / self.face_count as f32;
        let sweep = Sweep {
            original: self.original,
            samples: &self.samples,
            kit: self.pieces.as_ref().filter(|_| style.is_low_poly),
            lock_borders: self.lock_borders,
            number: self.sweeps,
            face_count: self.face_count,
            error: self.allowed,
            enough: self.error.max(self.allowed * style.enough).min(self.allowed),
            error_per_volume: 1.0 / (mean_area * style.volume_share).max(1e-30),
        };
        let region = Region {
            sweep,
            places: &mut self.places,
            first_place: 0,
            faces: &mut self.faces,
            first_face: 0,
            spare_areas: &mut self.spare_areas,
            changes: Changes::default(),
        };
        (region, &mut self.live_places, &self.first_faces)
    }

    fn remove_pieces(&mut self, target: usize) {
        let Some(mut pieces) = self.pieces.take_if(|_| !self.lock_borders) else {
            return;
        };
        let spare_faces = self.face_count.saturating_sub(target);
        let (mut region, ..) = self.whole();
        removal::remove_pieces(&mut region, &mut pieces, spare_faces);
        let changes = region.changes;
        self.pieces = Some(pieces);
        self.apply(changes);
    }

    /// Tries each place whose wait is over. Returns the least error that any was waiting for.
    fn sweep(&mut self, target: usize) -> f32 {
        let spare_faces = self.face_count - target;
        let (mut whole, live_places, first_faces) = self.whole();
        let (sweep, places) = (whole.sweep, &*whole.places);
        live_places.retain(|&place| places[place as usize].first_link != NONE);
        // A low-poly mesh is one region, since the faces of a piece share the area that it may lose.
        let size = if sweep.original.style.is_low_poly {
            places.len()
        } else {
            REGION_PLACES.max(live_places.len().div_ceil(MAX_REGIONS))
        };
        // Places are taken in order of cost only near the target, since memory prefers their own order.
        let count = live_places.len().div_ceil(size);
        let find_due = |run: &[u32]| {
            let needed = |place: u32| sweep.needed(places[place as usize].wait);
            let (mut due, mut least) = (Vec::new(), NEVER);
            for &place in run {
                least = least.min(needed(place));
                due.extend((needed(place) <= sweep.error).then_some(place));
            }
            if 4 * due.len() * count > spare_faces {
                due.sort_by_cached_key(|&place| needed(place).to_bits());
            }
            (due, least)
        };
        let (due, waits): (Vec<Vec<u32>>, Vec<f32>) =
            live_places.par_chunks(size).map(find_due).unzip();

        let left_over = if count > 1 {
            let starts =
                live_places.iter().step_by(size).map(|&place| [place, first_faces[place as usize]]);
            try_regions(&mut whole, starts.collect(), &due, spare_faces)
        } else {
            due.concat()
        };
        try_places(&mut whole, &left_over, spare_faces);
        let changes = whole.changes;
        self.apply(changes);
        waits.into_iter().fold(NEVER, f32::min)
    }

    fn apply(&mut self, changes: Changes) {
        self.face_count -= changes.removed_faces;
        self.error = self.error.max(changes.error);
    }
}

/// Tries the places that are `due` in each region, in parallel. `starts` gives each region's first place
/// and face. Returns the places that reach out of their regions.
fn try_regions(
    whole: &mut Region<'_>,
    starts: Vec<[u32; 2]>,
    due: &[Vec<u32>],
    spare_faces: usize,
) -> Vec<u32> {
    let (mut places, mut faces, mut regions) = (&mut *whole.places, &mut *whole.faces, Vec::new());
    for ([first_place, first_face], due) in starts.into_iter().zip(due).rev() {
        let region = Region {
            sweep: whole.sweep,
            places: places.split_off_mut(first_place as usize..).expect("the starts rise"),
            first_place,
            faces: faces.split_off_mut(first_face as usize..).expect("the starts rise"),
            first_face,
            spare_areas: &mut [],
            changes: Changes::default(),
        };
        regions.push((region, due));
    }
    // Each region may take its share of the faces that are still to go.
    let due_count = due.iter().map(Vec::len).sum::<usize>().max(1) as u64;
    let try_region = |(mut region, due): (Region<'_>, &Vec<u32>)| {
        let share = (spare_faces as u64 * due.len() as u64).div_ceil(due_count);
        let outside = try_places(&mut region, due, share as usize);
        (region.changes, outside)
    };
    let (changes, outside): (Vec<Changes>, Vec<_>) =
        regions.into_par_iter().map(try_region).unzip();
    for changes in changes {
        whole.changes.removed_faces += changes.removed_faces;
        whole.changes.error = whole.changes.error.max(changes.error);
    }
    outside.concat()
}

/// Tries `places` until `spare_faces` have gone. Returns those that reach out of the region.
fn try_places(region: &mut Region<'_>, places: &[u32], spare_faces: usize) -> Vec<u32> {
    let (mut collapser, mut outside) = (Collapser::default(), Vec::new());
    for &place in places {
        if region.changes.removed_faces >= spare_faces {
            break;
        }
        let is_settled = region.place(place).changed_in != region.sweep.number;
        if is_settled && collapser.try_place(region, place).is_err() {
            outside.push(place);
        }
    }
    outside
}
