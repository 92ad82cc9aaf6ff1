//! The hints for BC1 and BC3, which let a transcoder skip its own search where that loses little.

use crate::{
    block::Block,
    ladder::{LEVELS_32, LEVELS_64},
    lanes::{Lanes, Planes},
    line::LineTask,
    modes::{Channels, ModeLayout},
};

/// How much more error than a search a short cut may have.
const ALLOWANCE: f32 = 1.05;

/// Whether the block's endpoints and weights will do, and whether its weights will with new endpoints.
pub(crate) fn hints(block: &Block, source: &Planes) -> [bool; 2] {
    // BC1 has one line, and a transcoder would take only the first.
    if block.mode.layout != ModeLayout::OneLine {
        return [false; 2];
    }
    let task = LineTask {
        source,
        members: Lanes::ONE,
        importance: Channels::Rgb.importance(),
        ladders: [&LEVELS_32, &LEVELS_64, &LEVELS_32, &LEVELS_32],
        weight_bits: 2,
    };
    let limit = ALLOWANCE * task.fit(&task.extent(), 1).error;
    let scale = 3.0 / f32::from(block.mode.largest_index());
    let indices = (Lanes(block.indices[0].map(f32::from)) * scale).round();
    let is_grey = block.mode.channels == Channels::GreyAlpha;
    let own = block.endpoints[0].map(|end| if is_grey { [end[0]; 4] } else { end }.map(f32::from));
    let will_do = |endpoints| task.error(endpoints, indices) <= limit;
    [will_do(task.snapped(&own)), task.endpoints_for(indices).is_some_and(will_do)]
}
