//! Numbers distinct keys in the order that they are first seen.
//!
//! Every ray that hits comes through here. A `HashMap` takes twice the cache, and mispredicts a
//! branch for each new key.

use std::hint::select_unpredictable as select;

const EMPTY: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct KeyInterner {
    /// The first `count` are the keys, and the rest is spare capacity.
    keys: Vec<u64>,
    count: usize,
    /// An open-addressed table of numbers, at most a quarter full.
    slots: Vec<u32>,
}

impl KeyInterner {
    /// The keys, by number.
    pub(crate) fn keys(&self) -> &[u64] {
        &self.keys[..self.count]
    }

    /// Appends the number of each of `keys` to `numbers`.
    pub(crate) fn number(&mut self, keys: &[u64], numbers: &mut Vec<u32>) {
        if self.count + keys.len() >= self.keys.len() {
            self.grow(self.count + keys.len());
        }
        numbers.extend(keys.iter().map(|&key| self.insert(key)));
    }

    #[inline(always)]
    fn insert(&mut self, key: u64) -> u32 {
        // The key is written past the end first. An empty slot then compares equal to it, just as a
        // match does, and the two need no branch between them.
        self.keys[self.count] = key;
        let mut slot = hash(key);
        loop {
            slot &= self.slots.len() - 1;
            let is_new = self.slots[slot] == EMPTY;
            let number = select(is_new, self.count as u32, self.slots[slot]);
            if self.keys[number as usize] == key {
                self.slots[slot] = number;
                self.count += usize::from(is_new);
                return number;
            }
            slot += 1;
        }
    }

    fn grow(&mut self, least: usize) {
        let room = (least + 1).next_power_of_two().max(1 << 14);
        self.keys.resize(room, 0);
        self.slots = vec![EMPTY; 4 * room];
        for number in 0..std::mem::take(&mut self.count) {
            self.insert(self.keys[number]);
        }
    }
}

fn hash(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize
}
