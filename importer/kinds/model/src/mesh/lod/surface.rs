//! The surface as it is being simplified: its faces, and the fan of them around each place.

use glam::Vec3A;

use super::{
    original::{Corner, NONE, Original},
    pieces::Pieces,
    samples::Samples,
};
use crate::mesh::distance::cross;

/// A place with more faces around it stays until it has fewer, which keeps the time linear.
pub(super) const MAX_FAN: usize = 32;
pub(super) const NEVER: f32 = f32::INFINITY;

/// What has become of one triangle of full detail.
pub(super) struct Face {
    pub corners: [Corner; 3],
    /// For each corner, the next in the list of its place, as three times a face plus a corner.
    pub links: [u32; 3],
    pub first_sample: u32,
    /// A triangle of full detail that it lies near, or [`NONE`] once it is gone.
    pub hint: u32,
    /// How far it is from full detail at most.
    pub stray: f32,
    /// The volume by which it lies outside of full detail.
    pub bulge: f32,
}

impl Face {
    pub fn is_gone(&self) -> bool {
        self.hint == NONE
    }
}

pub(super) struct Place {
    /// Starts the list of the corners here, which can still hold those of faces that are gone.
    pub first_link: u32,
    /// The last sweep that changed a face around it.
    pub changed_in: u32,
    /// What must be allowed before it is worth trying to remove it.
    pub wait: Wait,
}

/// An error, and a volume between the surfaces before and after a collapse.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    pub error: f32,
    pub volume: f32,
}

impl Wait {
    pub const OVER: Self = Self { error: 0.0, volume: 0.0 };
}

/// What holds for all of the surface during one sweep over its places.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a> {
    pub original: &'a Original,
    pub samples: &'a Samples,
    /// If the rules for the pieces of a kit apply.
    pub kit: Option<&'a Pieces>,
    pub lock_borders: bool,
    pub number: u32,
    /// The faces at its start.
    pub face_count: usize,
    /// The most that the surface may stray,
    pub error: f32,
    /// and a distance within which it need not be measured more exactly.
    pub enough: f32,
    /// The error that a collapse counts as for each unit of volume that it moves.
    pub error_per_volume: f32,
}

impl Sweep<'_> {
    /// The error at which a wait is over.
    pub fn needed(&self, wait: Wait) -> f32 {
        wait.error.max(wait.volume * self.error_per_volume)
    }
}

/// A face as it is seen from one of its corners.
#[derive(Clone, Copy)]
pub(super) struct Wing {
    pub face: u32,
    /// Which of the face's corners that is.
    pub slot: usize,
    /// They start at that corner.
    pub corners: [Corner; 3],
    /// Twice its area, along its normal.
    pub area: Vec3A,
}

/// Why a place's fan cannot be had.
pub(super) enum NoFan {
    TooLarge,
    /// It reaches out of the region.
    Outside,
}

/// A run of the places and a run of the faces, which one thread may change.
pub(super) struct Region<'a> {
    pub sweep: Sweep<'a>,
    pub places: &'a mut [Place],
    pub first_place: u32,
    pub faces: &'a mut [Face],
    pub first_face: u32,
    /// For each piece of a kit, twice the area that it may still lose.
    pub spare_areas: &'a mut [f32],
    pub changes: Changes,
}

/// What has been done to a region.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    pub removed_faces: usize,
    /// The largest error that was measured.
    pub error: f32,
}

impl Region<'_> {
    pub fn has_place(&self, place: u32) -> bool {
        (place.wrapping_sub(self.first_place) as usize) < self.places.len()
    }

    pub fn place(&mut self, place: u32) -> &mut Place {
        &mut self.places[(place - self.first_place) as usize]
    }

    pub fn face(&mut self, face: u32) -> &mut Face {
        &mut self.faces[(face - self.first_face) as usize]
    }

    /// Lists the faces around a place in `fan`, and drops those that are gone from its list.
    pub fn find_fan(&mut self, place: u32, fan: &mut Vec<Wing>) -> Result<(), NoFan> {
        fan.clear();
        let points = &self.sweep.original.points;
        let (point, mut link) = (points[place as usize], self.place(place).first_link);
        while link != NONE {
            let (number, slot) = (link / 3, link as usize % 3);
            let face = self.faces.get(number.wrapping_sub(self.first_face) as usize);
            let face = face.ok_or(NoFan::Outside)?;
            link = face.links[slot];
            if face.is_gone() {
                match fan.last() {
                    Some(before) => self.face(before.face).links[before.slot] = link,
                    None => self.place(place).first_link = link,
                }
            } else if fan.len() == MAX_FAN {
                return Err(NoFan::TooLarge);
            } else {
                let (next, last) = (face.corners[[1, 2, 0][slot]], face.corners[[2, 0, 1][slot]]);
                let edge = |end: Corner| points[end.place as usize] - point;
                let (corners, area) =
                    ([face.corners[slot], next, last], cross(edge(next), edge(last)));
                fan.push(Wing { face: number, slot, corners, area });
            }
        }
        Ok(())
    }

    /// Its samples must be given to other faces.
    pub fn remove_face(&mut self, number: u32) {
        let face = self.face(number);
        if !face.is_gone() {
            (face.hint, face.first_sample) = (NONE, NONE);
            self.changes.removed_faces += 1;
        }
    }

    /// Notes that a face around a place has changed, which may have freed it.
    pub fn wake(&mut self, place: u32) {
        let sweep = self.sweep;
        let place = self.place(place);
        place.changed_in = sweep.number;
        if sweep.original.style.is_low_poly {
            place.wait = Wait::OVER;
        } else if place.wait.error == NEVER {
            place.wait.error = sweep.error;
        }
    }
}
