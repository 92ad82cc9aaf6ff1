//! Draws a sound's waveform.

use std::sync::Arc;

use lodestone_formats::{Bytes, FormatError, Span, sound::Sound};

use crate::Decoder;

const BACKGROUND: [u8; 4] = [22, 25, 31, 255];
const LOOP_BACKGROUND: [u8; 4] = [34, 44, 42, 255];
const BORDER: [u8; 4] = [70, 76, 88, 255];
const PEAK: [u8; 4] = [66, 138, 214, 255];
const RMS: [u8; 4] = [156, 204, 250, 255];
const CLIPPED: [u8; 4] = [232, 92, 80, 255];

/// The samples of one channel that fall in one column.
#[derive(Clone, Copy)]
struct Column {
    low: f32,
    high: f32,
    energy: f32,
    count: u32,
}

/// A picture of a whole sound, as rows of sRGB pixels with alpha.
///
/// Each channel has a lane, with its peaks and, paler, its RMS level. Peaks that reach full scale are
/// red, and the loop has a green background.
pub fn waveform<E: From<FormatError>>(
    sound: &Arc<Sound>,
    [width, height]: [u32; 2],
    read_page: impl FnMut(Span) -> Result<Bytes, E>,
) -> Result<Vec<u8>, E> {
    let (width, height, channels) = (width as usize, height as usize, sound.channels as usize);
    let frames = u64::from(sound.frames.max(1));
    let column_of = |frame: u32| (u64::from(frame) * width as u64 / frames) as usize;

    let empty = Column { low: 0.0, high: 0.0, energy: 0.0, count: 0 };
    let (mut columns, mut frame) = (vec![empty; width * channels], 0);
    Decoder::for_each(sound, read_page, |samples| {
        for samples in samples.chunks(channels) {
            let lanes = columns.iter_mut().skip(column_of(frame) * channels);
            for (column, &sample) in lanes.zip(samples) {
                (column.low, column.high) = (column.low.min(sample), column.high.max(sample));
                (column.energy, column.count) = (column.energy + sample * sample, column.count + 1);
            }
            frame += 1;
        }
    })?;
    // A sound of fewer frames than the picture has columns leaves gaps.
    for place in channels..columns.len() {
        if columns[place].count == 0 {
            columns[place] = columns[place - channels];
        }
    }

    let looped =
        sound.loop_frames.clone().map_or(0..0, |of| column_of(of.start)..column_of(of.end));
    let lane_height = (height / channels).max(1);
    let pixel = |x: usize, y: usize| {
        let (lane, row) = (y / lane_height, y % lane_height);
        if lane >= channels || (lane > 0 && row == 0) {
            return BORDER;
        }
        let Column { low, high, energy, count } = columns[x * channels + lane];
        let [top, bottom] = [row, row + 1].map(|edge| 1.0 - 2.0 * edge as f32 / lane_height as f32);
        let level = top.midpoint(bottom);
        if top < low || bottom > high {
            if looped.contains(&x) { LOOP_BACKGROUND } else { BACKGROUND }
        } else if level * level * (count as f32) < energy {
            RMS
        } else if high.max(-low) > 0.9999 {
            CLIPPED
        } else {
            PEAK
        }
    };
    Ok((0..width * height).flat_map(|place| pixel(place % width, place / width)).collect())
}
