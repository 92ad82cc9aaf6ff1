//! Decides which blobs go into which new pack, and which old packs stay.

use lodestone_formats::{AssetId, file::HEADER_LEN, pack::PackInfo};

/// A pack is never cut before this size, and one that is smaller counts as piling up.
const SMALL_PACK: u64 = 4 << 20;
const MEAN_PACK: u64 = 16 << 20;
/// A pack is built in memory, so it is always cut after this size.
const LARGE_PACK: u64 = 64 << 20;

/// What is left of a pack is divided into packs of one to two times this size.
const DIVIDED_PACK: u64 = 5 << 20;

const MOST_SMALL_PACKS: usize = 8;

/// Splits `blobs`, which are in the order of names, into packs.
///
/// A cut follows a blob with a chance that grows with its size, drawn from the hash of its asset's
/// name. So the cuts depend on the content alone, and an added asset moves few of them.
pub(super) fn cut<T: Copy>(blobs: &[T], id_and_len: impl Fn(T) -> (AssetId, u64)) -> Vec<Vec<T>> {
    // A pack is written again when one of its blobs goes, so a large blob has no neighbours.
    let is_large = |&blob: &T| id_and_len(blob).1 >= MEAN_PACK;
    let (large, others): (Vec<T>, Vec<T>) = blobs.iter().copied().partition(is_large);
    let mut filled = 0;
    let packs = others.split_inclusive(|&blob| {
        let (id, len) = id_and_len(blob);
        filled += len;
        let draw =
            bytemuck::pod_read_unaligned::<u64>(&id.as_bytes()[..8]) % (MEAN_PACK - SMALL_PACK);
        let is_last = filled >= LARGE_PACK || (filled >= SMALL_PACK && draw < len);
        if is_last {
            filled = 0;
        }
        is_last
    });
    packs.chain(large.chunks(1)).map(<[T]>::to_vec).collect()
}

/// Splits `blobs`, which are what is left of old packs, into packs of about equal size.
///
/// They are smaller than a clean cook's, because the next edit is likely to be close to the last.
pub(super) fn divide(blobs: &[usize], len_of: impl Fn(usize) -> u64) -> Vec<Vec<usize>> {
    let total: u64 = blobs.iter().map(|&blob| len_of(blob)).sum();
    let share = total / (total / DIVIDED_PACK).max(1);
    let mut filled = 0;
    let packs = blobs.split_inclusive(|&blob| {
        filled += len_of(blob);
        let is_last = filled > share;
        if is_last {
            filled = 0;
        }
        is_last
    });
    packs.map(<[usize]>::to_vec).collect()
}

/// The blobs of an old pack that the new build has too.
#[derive(Clone, Copy, Default)]
pub(super) struct Live {
    blobs: usize,
    /// With the checksums before each, and the padding after.
    bytes: u64,
    /// Before compression.
    len: u64,
}

impl Live {
    pub fn add(&mut self, len: u64, stored_with_checksums: u64) {
        self.blobs += 1;
        self.bytes += stored_with_checksums.next_multiple_of(16);
        self.len += len;
    }

    pub fn is_empty(self) -> bool {
        self.blobs == 0
    }

    /// Whether they leave no room in `pack` for a byte of any other blob.
    fn fills(self, pack: &PackInfo) -> bool {
        !self.is_empty() && HEADER_LEN as u64 + self.bytes >= pack.len
    }
}

/// Whether a pack whose blobs are `len` bytes long before compression counts as piling up. Packs are
/// cut by that length, so merging others would only give the same packs again.
pub(super) fn is_small(pack: &PackInfo, len: u64) -> bool {
    pack.len.max(len) < SMALL_PACK
}

/// For each old pack, whether it stays. None does that holds a removed or replaced blob. `live` is `None`
/// for a pack that is known to be whole and not small.
pub(super) fn packs_to_keep(packs: &[PackInfo], live: &[Option<Live>]) -> Vec<bool> {
    let packs = || packs.iter().zip(live);
    let small = packs().filter(|(pack, live)| {
        live.is_some_and(|live| !live.is_empty() && is_small(pack, live.len))
    });
    let are_merged = small.count() >= MOST_SMALL_PACKS;
    let keep = packs().map(|(pack, live)| {
        live.is_none_or(|live| live.fills(pack) && !(are_merged && is_small(pack, live.len)))
    });
    keep.collect()
}

#[cfg(test)]
mod tests {
    use lodestone_formats::FileHash;

    use super::*;

    const MIB: u64 = 1 << 20;

    fn blobs(numbers: impl Iterator<Item = u32>) -> Vec<(AssetId, u64)> {
        numbers.map(|number| (AssetId::of(&number.to_string()), MIB / 8)).collect()
    }

    fn live(stored_lens: &[u64]) -> Option<Live> {
        let mut live = Live::default();
        stored_lens.iter().for_each(|&len| live.add(len, len));
        Some(live)
    }

    fn pack(len: u64) -> PackInfo {
        PackInfo { hash: FileHash::of(&[]), len }
    }

    #[test]
    fn packs_average_sixteen_mebibytes() {
        let blobs = blobs(0..80_000);
        let mean = 10_000.0 / cut(&blobs, |blob| blob).len() as f64;
        assert!((14.0..18.0).contains(&mean), "{mean} MiB");
    }

    #[test]
    fn removing_an_asset_moves_few_cuts() {
        let (all, fewer) = (blobs(0..8000), blobs((0..8000).filter(|&number| number != 100)));
        let (before, after) = (cut(&all, |blob| blob), cut(&fewer, |blob| blob));
        assert!(before.len() > 40);
        assert!(after.iter().filter(|pack| !before.contains(pack)).count() <= 2);
    }

    #[test]
    fn what_is_left_of_a_pack_is_divided_into_packs_that_are_not_small() {
        let lens = |kibibytes: usize| {
            let packs = divide(&vec![0; kibibytes], |_| 1024);
            Vec::from_iter(packs.iter().map(|pack| pack.len() / 1000))
        };
        assert_eq!(lens(9500), [9]);
        assert_eq!(lens(22_000), [5; 4]);
        assert!(lens(0).is_empty());
    }

    #[test]
    fn small_packs_merge_once_they_pile_up() {
        let mut packs = vec![pack(16 * MIB)];
        packs.extend([pack(MIB); 7]);
        let whole =
            |packs: &[PackInfo]| Vec::from_iter(packs.iter().map(|pack| live(&[pack.len - 32])));
        assert_eq!(packs_to_keep(&packs, &whole(&packs)), [true; 8]);
        packs.push(pack(MIB));
        let keep = packs_to_keep(&packs, &whole(&packs));
        assert!(keep[0] && !keep[1..].contains(&true));
    }

    #[test]
    fn packs_that_are_small_only_once_compressed_are_not_merged() {
        let mut live = Live::default();
        live.add(16 * MIB, MIB - 32);
        assert_eq!(packs_to_keep(&[pack(MIB); 9], &[Some(live); 9]), [true; 9]);
    }

    #[test]
    fn one_dead_byte_is_enough_to_rewrite_a_pack() {
        // After the header come blobs of 17, 1 and 1 bytes, each at a multiple of 16.
        let stays = |lens: &[u64]| packs_to_keep(&[pack(32 + 32 + 16 + 1)], &[live(lens)])[0];
        assert!(stays(&[17, 1, 1]));
        assert!(!stays(&[17, 1]) && !stays(&[1, 1]) && !stays(&[]));
    }

    #[test]
    fn a_large_blob_has_a_pack_to_itself() {
        let mut blobs = blobs(0..3);
        blobs[1].1 = 16 * MIB;
        let packs = cut(&blobs, |blob| blob);
        assert_eq!(packs, [vec![blobs[0], blobs[2]], vec![blobs[1]]]);
    }
}
