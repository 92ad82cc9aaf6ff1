//! Decides which blobs go into which new pack, and which old packs stay.

use lodestone_formats::{AssetId, pack::PackInfo};

/// A pack is never cut before this size, and one that is smaller counts as piling up.
const SMALL_PACK: u64 = 4 << 20;
const MEAN_PACK: u64 = 16 << 20;
/// A pack is built in memory, so it is always cut after this size.
const LARGE_PACK: u64 = 64 << 20;

const MOST_SMALL_PACKS: usize = 8;
/// Replaced blobs may take this much, or a quarter of the build if that is more.
const TOLERATED_WASTE: u64 = 64 << 20;

/// Splits `blobs`, which are in the order of names, into packs.
///
/// A cut follows a blob with a chance that grows with its size, drawn from the hash of its asset's
/// name. So the cuts depend on the content alone, and an added asset moves few of them.
pub(super) fn cut<T>(blobs: &[T], id_and_len: impl Fn(&T) -> (AssetId, u64)) -> Vec<&[T]> {
    let mut filled = 0;
    let packs = blobs.split_inclusive(|blob| {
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
    packs.collect()
}

/// For each old pack, whether it stays. `live` holds the bytes of each that are still used.
pub(super) fn packs_to_keep(packs: &[PackInfo], live: &[u64]) -> Vec<bool> {
    let used = || packs.iter().zip(live).filter(|&(_, &live)| live > 0);
    let small = used().filter(|(pack, _)| pack.len < SMALL_PACK).count();
    let waste: u64 = used()
        .map(|(pack, &live)| pack.len.saturating_sub(live))
        .sum();
    let is_wasteful = waste > TOLERATED_WASTE.max(live.iter().sum::<u64>() / 4);
    let keep = packs.iter().zip(live).map(|(pack, &live)| {
        let is_merged = small >= MOST_SMALL_PACKS && pack.len < SMALL_PACK;
        let is_rewritten = is_wasteful && pack.len.saturating_sub(live) > pack.len / 5;
        live > 0 && !is_merged && !is_rewritten
    });
    keep.collect()
}

#[cfg(test)]
mod tests {
    use lodestone_formats::FileHash;

    use super::*;

    const MIB: u64 = 1 << 20;

    fn blobs(numbers: impl Iterator<Item = u32>) -> Vec<(AssetId, u64)> {
        numbers
            .map(|number| (AssetId::of(&number.to_string()), MIB / 8))
            .collect()
    }

    fn pack(len: u64) -> PackInfo {
        PackInfo {
            hash: FileHash::of(&[]),
            len,
        }
    }

    #[test]
    fn packs_average_sixteen_mebibytes() {
        let blobs = blobs(0..80_000);
        let mean = 10_000.0 / cut(&blobs, |&blob| blob).len() as f64;
        assert!((14.0..18.0).contains(&mean), "{mean} MiB");
    }

    #[test]
    fn removing_an_asset_moves_few_cuts() {
        let (all, fewer) = (
            blobs(0..8000),
            blobs((0..8000).filter(|&number| number != 100)),
        );
        let (before, after) = (cut(&all, |&blob| blob), cut(&fewer, |&blob| blob));
        assert!(before.len() > 40);
        assert!(after.iter().filter(|pack| !before.contains(pack)).count() <= 2);
    }

    #[test]
    fn small_packs_merge_once_they_pile_up() {
        let mut packs = vec![pack(16 * MIB)];
        packs.extend([pack(MIB); 7]);
        let live = |packs: &[PackInfo]| packs.iter().map(|pack| pack.len).collect::<Vec<_>>();
        assert_eq!(packs_to_keep(&packs, &live(&packs)), [true; 8]);
        packs.push(pack(MIB));
        let keep = packs_to_keep(&packs, &live(&packs));
        assert!(keep[0] && !keep[1..].contains(&true));
    }

    #[test]
    fn packs_that_are_mostly_dead_are_rewritten() {
        let packs = [pack(60 * MIB); 3];
        assert_eq!(packs_to_keep(&packs, &[60 * MIB, MIB, 60 * MIB]), [true; 3]);
        assert_eq!(
            packs_to_keep(&packs, &[60 * MIB, MIB, MIB]),
            [true, false, false]
        );
    }
}
