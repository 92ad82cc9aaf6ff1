//! Rate-distortion optimization: trades error for blocks that an LZ compressor can shrink.
//!
//! A compressor gains only where a run of bytes repeats, and a block is its endpoints followed by
//! its indices. So each block is offered earlier blocks whole, and the endpoints of an earlier block,
//! called a *donor*, with new indices. It takes the offer with the least `error + λ × bits`, as in
//! Sullivan and Wiegand, "Rate-Distortion Optimization for Video Compression" (1998).
//!
//! Only blocks of one subset are donors. Other endpoints seldom suit a second block, and nor do any
//! indices.

use fearless_simd::{f32x16, prelude::*};
use foldhash::{HashMap, HashMapExt};

use crate::{
    Alpha, Texels, Tradeoff,
    block::Block,
    donor::{Donor, TargetBlock},
    screen::{SLOT_BITS, Screen},
};

/// What zstd spends on a byte that it cannot match.
const LITERAL_BITS: f32 = 7.5;

/// What it is worth that a block with no match becomes a donor.
const NEW_DONOR_BITS: f32 = 12.0;

/// The most donors that a block tries, of those with the best estimates.
const TRIES: usize = 6;

/// A donor is tried only if its estimate times this would win.
const ESTIMATE_SCALE: f32 = 0.7;

/// The bits of the bytes after a donor's endpoints.
#[inline(always)]
fn literal_bits(block: &Block) -> f32 {
    if block.mode == 4 { 10.0 * LITERAL_BITS } else { 8.0 * LITERAL_BITS }
}

/// The compressor's last match, which makes the next one cheaper if it has the same distance.
#[derive(Clone, Copy, Default)]
struct LastMatch {
    /// How many blocks back it reached.
    distance: usize,
    /// Whether it ran to the end of the block before, so that it can simply go on.
    is_open: bool,
}

impl LastMatch {
    /// An estimate of the bits of a match at `distance`.
    #[inline(always)]
    fn bits(self, distance: usize) -> f32 {
        if distance != self.distance {
            // zstd codes a new offset, whose length grows with the distance.
            11.0 + distance.ilog2() as f32
        } else if self.is_open {
            // The last match only grows longer.
            0.5
        } else {
            // A new match can repeat the last offset.
            7.0
        }
    }
}

/// What a block is given.
enum Offer<S: Simd> {
    Own,
    /// The whole block that lies this far back.
    Whole(usize),
    /// The endpoints in a slot, which the block that lies this far back has too, with new indices.
    Endpoints {
        slot: usize,
        distance: usize,
        indices: [f32x16<S>; 2],
    },
}

/// The cheapest way found to store a block.
struct Choice<S: Simd> {
    cost: f32,
    offer: Offer<S>,
}

/// A block that has been written.
#[derive(Clone, Copy)]
struct Written {
    colors: Texels,
    /// The slot that its endpoints were put in. Another donor may have taken that since.
    slot: Option<usize>,
}

#[inline(always)]
pub(crate) fn optimize<S: Simd>(
    simd: S,
    blocks: &[Texels],
    columns: usize,
    alpha: Alpha,
    tradeoff: Tradeoff,
    encoded: &mut [[u8; 16]],
) {
    // For each encoding, count the blocks that have it, and note the latest of them.
    let mut repeats: HashMap<[u8; 16], (f32, Option<usize>)> = HashMap::with_capacity(blocks.len());
    for &bytes in encoded.iter() {
        repeats.entry(bytes).or_default().0 += 1.0;
    }
    let mut window = DonorWindow::new(simd, tradeoff.window, alpha);
    let mut written: Vec<Written> = Vec::with_capacity(blocks.len());
    let mut last = LastMatch::default();
    for (number, texels) in blocks.iter().enumerate() {
        let target = TargetBlock::new(simd, texels, alpha);
        let (count, latest_equal) =
            repeats.get_mut(&encoded[number]).expect("every encoding was counted");
        let equal_distance = latest_equal.replace(number).map_or(0, |equal| number - equal);
        // The first of several equal blocks pays for its bytes once, but its error will show in all
        // of them.
        let lambda = if equal_distance == 0 { tradeoff.lambda / *count } else { tradeoff.lambda };
        // The choice to beat is the block's own encoding, with no match.
        let own = Block::unpack(&encoded[number]).unwrap_or_default();
        let own_colors = own.decode();
        let own_error = target.error(&own_colors);
        let is_donor = own.layout().subsets == 1;
        let own_bits = 16.0 * LITERAL_BITS - f32::from(is_donor) * NEW_DONOR_BITS;
        let mut choice = Choice { cost: own_error + lambda * own_bits, offer: Offer::Own };

        // First try the whole blocks that are likely to match: the one that continues the last
        // match, the last equal block, and the neighbours.
        for distance in [last.distance, equal_distance, 1, columns, columns - 1, columns + 1] {
            if (1..=number).contains(&distance) {
                let error = target.error(&written[number - distance].colors);
                choice.consider(error + lambda * last.bits(distance), Offer::Whole(distance));
            }
        }
        // A new match costs over 12 bits, so donors are tried only if that could still win. This makes
        // flat areas fast.
        if choice.cost > own_error + lambda * 12.0 {
            // Endpoints at the last match's distance are the cheapest of all.
            let cheapest = written.get(number - last.distance).and_then(|block| block.slot);
            let cheapest = cheapest
                .filter(|&slot| window.slots[slot].key == key(&encoded[number - last.distance]));
            let cheapest = cheapest.map(|slot| (slot, 0.0, Some(last.distance)));
            let shortlist = window.screen.shortlist(&target, number, lambda);
            let shortlist =
                shortlist[..TRIES].iter().map(|&(slot, estimate)| (slot, estimate, None));
            for (slot, estimate, distance) in cheapest.into_iter().chain(shortlist) {
                if estimate * ESTIMATE_SCALE >= choice.cost {
                    break;
                }
                let distance = distance.unwrap_or(number - window.slots[slot].latest);
                let (donor, rate) = (&window.slots[slot].donor, lambda * last.bits(distance));
                let error = target.error(&written[number - distance].colors);
                choice.consider(error + rate, Offer::Whole(distance));
                let (error, indices) = donor.with_new_indices(&target);
                let cost = error + rate + lambda * literal_bits(&donor.block);
                choice.consider(cost, Offer::Endpoints { slot, distance, indices });
            }
        }

        // Write the choice, and make it a donor for later blocks.
        let block = match choice.offer {
            Offer::Own => {
                last.is_open = false;
                let slot = is_donor.then(|| window.admit(own, key(&encoded[number]), number));
                Written { colors: own_colors, slot }
            }
            Offer::Whole(distance) => {
                last = LastMatch { distance, is_open: true };
                encoded[number] = encoded[number - distance];
                written[number - distance]
            }
            Offer::Endpoints { slot, distance, indices } => {
                last = LastMatch { distance, is_open: false };
                let mut block = window.slots[slot].donor.block;
                block.indices = indices.map(|plane| plane.to_array().map(|index| index as u8));
                encoded[number] = block.pack();
                Written { colors: block.decode(), slot: Some(slot) }
            }
        };
        if let Some(slot) = block.slot {
            window.touch(slot, key(&encoded[number]), number);
        }
        written.push(block);
    }
}

impl<S: Simd> Choice<S> {
    #[inline(always)]
    fn consider(&mut self, cost: f32, offer: Offer<S>) {
        if cost < self.cost {
            *self = Self { cost, offer };
        }
    }
}

/// The bytes of a block of one subset that a match of its endpoints covers.
#[inline(always)]
fn key(bytes: &[u8; 16]) -> u64 {
    let first_eight = u128::from_le_bytes(*bytes) as u64;
    if bytes[0].trailing_zeros() == 4 { first_eight << 16 } else { first_eight }
}

/// A donor, and how it has been used.
struct Slot {
    donor: Donor,
    key: u64,
    /// The number of the latest block that has its endpoints.
    latest: usize,
    /// Whether a block has taken them since the slot was last up for replacement.
    is_used: bool,
}

/// The donors that were most recently written or matched.
struct DonorWindow<S: Simd> {
    capacity: usize,
    ignores_alpha: bool,
    slots: Vec<Slot>,
    screen: Screen<S>,
    /// The next slot to be up for replacement.
    hand: usize,
}

impl<S: Simd> DonorWindow<S> {
    #[inline(always)]
    fn new(simd: S, capacity: usize, alpha: Alpha) -> Self {
        Self {
            capacity: capacity.clamp(8, 1 << SLOT_BITS),
            ignores_alpha: alpha == Alpha::Unused,
            slots: Vec::new(),
            screen: Screen::new(simd),
            hand: 0,
        }
    }

    /// Gives a new donor a slot. In a full window it replaces one that has not been used for a whole
    /// turn, as in the clock algorithm for pages of memory.
    #[inline(always)]
    fn admit(&mut self, block: Block, key: u64, number: usize) -> usize {
        let slot = Slot { donor: Donor::new(block), key, latest: number, is_used: false };
        let index = if self.slots.len() < self.capacity {
            self.slots.push(slot);
            self.slots.len() - 1
        } else {
            loop {
                self.hand = (self.hand + 1) % self.capacity;
                if !std::mem::take(&mut self.slots[self.hand].is_used) {
                    self.slots[self.hand] = slot;
                    break self.hand;
                }
            }
        };
        self.screen.set(index, &self.slots[index].donor, literal_bits(&block), self.ignores_alpha);
        index
    }

    /// Notes that block `number` has the endpoints `key`, if the slot still holds them.
    #[inline(always)]
    fn touch(&mut self, index: usize, key: u64, number: usize) {
        let slot = &mut self.slots[index];
        if slot.key == key {
            slot.is_used = slot.latest != number;
            slot.latest = number;
            self.screen.touch(index, number);
        }
    }
}
