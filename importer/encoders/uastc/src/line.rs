//! Fits a line to some of a block's texels: the principal axis first, then weights and endpoints in turn
//! by least squares, and last the endpoints' neighbours on their ladder.

use crate::{
    ladder::Ladder,
    lanes::{Lanes, Planes, greater, lesser},
};

/// What a line must match, and what it may use.
#[derive(Clone, Copy)]
pub(crate) struct LineTask<'a> {
    pub source: &'a Planes,
    /// 1 for each texel that is on the line, and 0 for the others.
    pub members: Lanes,
    /// How much each channel's error counts. The line leaves out those with none.
    pub importance: [f32; 4],
    pub ladders: [&'static Ladder; 4],
    pub weight_bits: u32,
}

/// By end and channel.
pub(crate) type Endpoints = [[u8; 4]; 2];

#[derive(Clone, Copy, Default)]
pub(crate) struct Line {
    pub endpoints: Endpoints,
    pub indices: Lanes,
    /// The sum of squares.
    pub error: f32,
}

/// The ends of the texels' principal axis, by end and channel.
pub(crate) type Extent = [[f32; 4]; 2];

impl LineTask<'_> {
    pub fn channels(&self) -> impl Iterator<Item = usize> {
        (0..4).filter(|&channel| self.importance[channel] > 0.0)
    }

    fn largest_index(&self) -> f32 {
        ((1 << self.weight_bits) - 1) as f32
    }

    pub fn extent(&self) -> Extent {
        let count = self.members.sum();
        let (mut mean, mut centred) = ([0.0; 4], Planes::default());
        for channel in self.channels() {
            mean[channel] = (self.source[channel] * self.members).sum() / count;
            centred[channel] = (self.source[channel] - mean[channel]) * self.members;
        }
        // Power iteration, from the channel that varies most.
        let spread = centred.map(|plane| plane.squared().sum());
        let widest = (0..4).max_by(|&a, &b| spread[a].total_cmp(&spread[b])).unwrap_or(0);
        let (mut along, mut axis) = (centred[widest], [0.0; 4]);
        for _ in 0..2 {
            axis = centred.map(|plane| (plane * along).sum());
            let squares = self
                .channels()
                .map(|channel| self.importance[channel] * axis[channel] * axis[channel]);
            let scale = 1.0 / greater(squares.sum::<f32>().sqrt(), 1e-6);
            axis = axis.map(|part| part * scale);
            along = Lanes::default();
            for channel in self.channels() {
                along = along + centred[channel] * (axis[channel] * self.importance[channel]);
            }
        }
        let at = |place: f32| [0, 1, 2, 3].map(|channel| mean[channel] + axis[channel] * place);
        [at(along.fold(lesser)), at(along.fold(greater))]
    }

    /// The line from `extent`, after at most `rounds` of least squares.
    pub fn fit(&self, extent: &Extent, rounds: usize) -> Line {
        self.refined(self.through(self.snapped(extent)), rounds)
    }

    fn refined(&self, mut line: Line, rounds: usize) -> Line {
        for _ in 0..rounds {
            let endpoints = self.endpoints_for(line.indices).filter(|&new| new != line.endpoints);
            match endpoints.map(|endpoints| self.through(endpoints)) {
                Some(next) if next.error < line.error => line = next,
                _ => break,
            }
        }
        line
    }

    /// Moves each endpoint up and down its ladder, for as long as that helps.
    pub fn polish(&self, mut line: Line, sweeps: usize) -> Line {
        for _ in 0..sweeps {
            let before = line.error;
            for channel in self.channels() {
                // A flat 0 or 255 stays, because in alpha any error there would show.
                if matches!(line.endpoints.map(|end| end[channel]), [0, 0] | [255, 255]) {
                    continue;
                }
                let ladder = self.ladders[channel];
                for (end, steps) in
                    [0, 1].into_iter().flat_map(|end| [(end, &ladder.below), (end, &ladder.above)])
                {
                    let mut endpoints = line.endpoints;
                    let value = &mut endpoints[end][channel];
                    *value = ladder.value(steps[usize::from(*value)]);
                    let next = self.through(endpoints);
                    if next.error < line.error {
                        line = next;
                    }
                }
            }
            line = self.refined(line, 1);
            if line.error == before {
                break;
            }
        }
        line
    }

    pub fn snapped(&self, extent: &Extent) -> Endpoints {
        let mut endpoints = Endpoints::default();
        for channel in self.channels() {
            for (end, ideal) in endpoints.iter_mut().zip(extent) {
                end[channel] = self.ladders[channel].snap(ideal[channel]);
            }
        }
        endpoints
    }

    /// The line with these endpoints, and for each texel the step that is nearest to its projection.
    fn through(&self, endpoints: Endpoints) -> Line {
        let (mut along, mut length) = (Lanes::default(), 1e-6);
        for channel in self.channels() {
            let [low, high] = endpoints.map(|end| f32::from(end[channel]));
            let pull = (high - low) * self.importance[channel];
            along = along + (self.source[channel] - low) * pull;
            length += (high - low) * pull;
        }
        let largest = self.largest_index();
        let indices = (along * (largest / length)).clamp(0.0, largest).round();
        Line { endpoints, indices, error: self.error(endpoints, indices) }
    }

    /// From 0 to 64, as a decoder has them.
    #[inline(always)]
    fn weights(&self, indices: Lanes) -> Lanes {
        // Multiplying by these repeats an index to six bits.
        let repeat = [63.0, 21.0, 9.0, 4.25, 2.0625][self.weight_bits as usize - 1];
        (indices * repeat).floor().map(|six| if six > 32.0 { six + 1.0 } else { six })
    }

    /// The exact error of the decoded texels.
    #[inline(always)]
    pub fn error(&self, endpoints: Endpoints, indices: Lanes) -> f32 {
        let (weights, mut squares) = (self.weights(indices), Lanes::default());
        for channel in self.channels() {
            const UNIT: f32 = 257.0 / 16_384.0;
            let [low, high] = endpoints.map(|end| f32::from(end[channel]));
            let start = low * (64.0 * UNIT) + 32.0 / 16_384.0;
            let decoded = (weights * ((high - low) * UNIT) + start).floor();
            squares =
                squares + (decoded - self.source[channel]).squared() * self.importance[channel];
        }
        (squares * self.members).sum()
    }

    /// The best endpoints for these indices, unless they are all alike.
    pub fn endpoints_for(&self, indices: Lanes) -> Option<Endpoints> {
        let weights = self.weights(indices) * self.members;
        let (count, sum, squares) = (self.members.sum(), weights.sum(), weights.squared().sum());
        let spread = count * squares - sum * sum;
        if spread < 1.0 {
            return None;
        }
        let mut endpoints = Endpoints::default();
        for channel in self.channels() {
            let (plane, ladder) = (self.source[channel], self.ladders[channel]);
            let (total, moment) = ((plane * self.members).sum(), (plane * weights).sum());
            let slope = (count * moment - sum * total) / spread;
            // The far end makes up for the rounding of the near one.
            let low = ladder.snap((total - slope * sum) / count);
            let rise = 64.0 * (moment - f32::from(low) * sum) / squares;
            (endpoints[0][channel], endpoints[1][channel]) =
                (low, ladder.snap(f32::from(low) + rise));
        }
        Some(endpoints)
    }
}
