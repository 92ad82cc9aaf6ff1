//! Colours as they are written, and the ramps that turn a number from 0 to 1 into one.

use glam::Vec4;
use serde::{Deserialize, Serialize};

/// Four numbers from 0 to 1, as a file would store them.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "ColorAsWritten")]
pub(crate) struct Color(pub [f32; 4]);

#[derive(Deserialize)]
#[serde(untagged, expecting = "give a colour such as \"#ff8000\", or a grey from 0 to 1")]
pub(crate) enum ColorAsWritten {
    Grey(f32),
    Hex(String),
}

impl TryFrom<ColorAsWritten> for Color {
    type Error = &'static str;

    fn try_from(written: ColorAsWritten) -> Result<Self, Self::Error> {
        let color = match written {
            ColorAsWritten::Grey(grey) => {
                (0.0..=1.0).contains(&grey).then_some([grey, grey, grey, 1.0])
            }
            ColorAsWritten::Hex(text) => from_hex(&text),
        };
        color
            .map(Self)
            .ok_or("give a colour as \"#rgb\", \"#rrggbb\" or \"#rrggbbaa\", or a grey from 0 to 1")
    }
}

fn from_hex(text: &str) -> Option<[f32; 4]> {
    let digits = text.strip_prefix('#')?.chars().map(|digit| digit.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    let width = match digits.len() {
        3 | 4 => 1,
        6 | 8 => 2,
        _ => return None,
    };
    let mut color = [1.0; 4];
    for (channel, digits) in color.iter_mut().zip(digits.chunks(width)) {
        *channel = (digits[0] * 16 + digits[width - 1]) as f32 / 255.0;
    }
    Some(color)
}

/// Colours at rising places.
pub(crate) struct Ramp(Vec<(f32, Vec4)>);

impl Ramp {
    /// From black to white if there are no `colors`, and evenly spaced if there are no `stops`.
    pub fn new(colors: Option<&[Color]>, stops: Option<&[f32]>) -> Result<Self, &'static str> {
        let colors = colors.unwrap_or(&[Color([0.0, 0.0, 0.0, 1.0]), Color([1.0; 4])]);
        if !(2..=256).contains(&colors.len()) {
            return Err("`colors` needs 2 to 256 entries");
        }
        let even = (0..colors.len()).map(|index| index as f32 / (colors.len() - 1) as f32);
        let stops = stops.map_or_else(|| even.collect(), <[f32]>::to_vec);
        let is_in_range = stops.iter().all(|stop| (0.0..=1.0).contains(stop));
        if stops.len() != colors.len() || !stops.is_sorted() || !is_in_range {
            return Err("`stops` needs one number from 0 to 1 for each colour, in rising order");
        }
        Ok(Self(stops.into_iter().zip(colors.iter().map(|color| color.0.into())).collect()))
    }

    pub fn at(&self, place: f32) -> Vec4 {
        let next = self.0.partition_point(|&(stop, _)| stop <= place);
        let [(start, from), (end, to)] =
            [next.saturating_sub(1), next.min(self.0.len() - 1)].map(|index| self.0[index]);
        if end > start { mix(from, to, (place - start) / (end - start)) } else { from }
    }
}

/// Alpha weights the colours, so a fade to clear does not pass through the clear end's colour.
pub(super) fn mix(from: Vec4, to: Vec4, share: f32) -> Vec4 {
    let alpha = from.w + (to.w - from.w) * share;
    let color_share = if alpha > 0.0 { to.w * share / alpha } else { share };
    (from + (to - from) * color_share).with_w(alpha)
}
