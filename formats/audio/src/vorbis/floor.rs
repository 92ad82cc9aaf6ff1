//! Floors of type 1: a spectrum's envelope, as straight lines in decibels. Section 7 of the specification.

use super::{
    bits::{Bits, width},
    codebook::Codebook,
};

const MAX_POINTS: usize = 65;

/// The amplitude of each of the 256 heights, which span 140 dB.
const AMPLITUDES: [f32; 256] = {
    let (mut table, mut amplitude, mut height) = ([0.0; 256], 1.0f64, 256);
    while height > 0 {
        height -= 1;
        table[height] = amplitude as f32;
        amplitude /= 1.064_986_3;
    }
    table
};

/// The height of each point, or `None` where the line passes it by.
pub(super) type Heights = [Option<u8>; MAX_POINTS];

pub(super) struct Floor {
    /// The class of each run of points.
    partitions: Vec<usize>,
    classes: Vec<Class>,
    multiplier: usize,
    points: Vec<Point>,
    /// The points' numbers from left to right.
    order: Vec<usize>,
}

struct Class {
    points: usize,
    subclass_bits: u32,
    master_book: Option<usize>,
    books: Vec<Option<usize>>,
}

struct Point {
    x: i32,
    /// The nearest of the earlier points on each side, from which its height is predicted.
    neighbours: [usize; 2],
}

impl Floor {
    pub fn read(bits: &mut Bits<'_>, book_count: usize) -> Option<Self> {
        let mut partitions = Vec::new();
        for _ in 0..bits.read(5)? {
            partitions.push(bits.read(4)?);
        }
        let mut classes = Vec::new();
        for _ in 0..partitions.iter().max().map_or(0, |last| last + 1) {
            let (points, subclass_bits) = (bits.read(3)? + 1, bits.read(2)? as u32);
            let master_book =
                if subclass_bits > 0 { Some(bits.index(8, book_count)?) } else { None };
            let mut books = Vec::new();
            for _ in 0..1 << subclass_bits {
                books.push(bits.index(8, book_count + 1)?.checked_sub(1));
            }
            classes.push(Class { points, subclass_bits, master_book, books });
        }

        let (multiplier, x_bits) = (bits.read(2)? + 1, bits.read(4)? as u32);
        let mut points = Vec::from([0, 1 << x_bits].map(|x| Point { x, neighbours: [0, 1] }));
        let mut order = vec![0, 1];
        for _ in 0..partitions.iter().map(|&class| classes[class].points).sum() {
            let x = bits.read(x_bits)? as i32;
            let place = order.partition_point(|&point| points[point].x < x);
            if points[order[place]].x == x || points.len() == MAX_POINTS {
                return None;
            }
            points.push(Point { x, neighbours: [order[place - 1], order[place]] });
            order.insert(place, points.len() - 1);
        }
        Some(Self { partitions, classes, multiplier, points, order })
    }

    /// `None` if the channel is silent in this packet.
    pub fn decode(&self, bits: &mut Bits<'_>, books: &[Codebook]) -> Option<Heights> {
        if !bits.flag()? {
            return None;
        }
        let range = [256, 128, 86, 64][self.multiplier - 1];
        let (mut values, mut count) = ([0; MAX_POINTS], 2);
        for value in &mut values[..2] {
            *value = bits.read(width(range as usize - 1))? as i32;
        }
        for class in self.partitions.iter().map(|&class| &self.classes[class]) {
            let mut choices = class.master_book.map_or(Some(0), |book| books[book].number(bits))?;
            for _ in 0..class.points {
                let book = class.books[choices % class.books.len()];
                choices >>= class.subclass_bits;
                values[count] = book.map_or(Some(0), |book| books[book].number(bits))? as i32;
                count += 1;
            }
        }

        // Each later value is an offset from the line between its neighbours. Offsets alternate in
        // sign until one side has no more room.
        let mut is_drawn = [true; MAX_POINTS];
        for (number, &Point { x, neighbours }) in self.points.iter().enumerate().skip(2) {
            let [(x0, y0), (x1, y1)] =
                neighbours.map(|point| (self.points[point].x, values[point]));
            let (predicted, value) = (y0 + (y1 - y0) * (x - x0) / (x1 - x0), values[number]);
            let (room_below, room_above) = (predicted, range - predicted);
            let height = if value < 2 * room_below.min(room_above) || value == 0 {
                predicted + if value % 2 == 0 { value / 2 } else { -(value + 1) / 2 }
            } else if room_above > room_below {
                value
            } else {
                range - value - 1
            };
            values[number] = height.clamp(0, 255);
            is_drawn[number] = value != 0;
            neighbours.iter().for_each(|&point| is_drawn[point] |= value != 0);
        }
        let height = |point: usize| (values[point] * self.multiplier as i32).min(255) as u8;
        Some(std::array::from_fn(|point| is_drawn[point].then(|| height(point))))
    }

    /// Multiplies `spectrum` by the envelope.
    pub fn apply(&self, heights: &Heights, spectrum: &mut [f32]) {
        let (mut x0, mut y0) = (0, i32::from(heights[0].unwrap_or(0)));
        for &point in &self.order[1..] {
            let Some(y1) = heights[point].map(i32::from) else { continue };
            let x1 = self.points[point].x as usize;
            // The format fixes how the line is rounded: it is Bresenham's.
            let (run, rise) = ((x1 - x0) as i32, y1 - y0);
            let (step, remainder, mut y, mut error) = (rise / run, (rise % run).abs(), y0, 0);
            for value in spectrum.iter_mut().take(x1).skip(x0) {
                *value *= AMPLITUDES[usize::from(y as u8)];
                (y, error) = (y + step, error + remainder);
                if error >= run {
                    (y, error) = (y + rise.signum(), error - run);
                }
            }
            (x0, y0) = (x1, y1);
        }
        spectrum.iter_mut().skip(x0).for_each(|value| *value *= AMPLITUDES[y0 as usize]);
    }
}
