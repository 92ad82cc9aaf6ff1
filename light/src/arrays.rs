//! The format in which results of the solver are stored: numbered arrays in one run of bytes.
//!
//! The layout is the count of arrays, each one's length in bytes, and then the arrays, each at a
//! multiple of four bytes.

use bytemuck::Pod;

/// Joins arrays. Empty ones at the end take no room.
pub fn join(arrays: &[&[u8]]) -> Vec<u8> {
    let arrays = &arrays[..arrays.iter().rposition(|array| !array.is_empty()).map_or(0, |n| n + 1)];
    let len: usize = arrays.iter().map(|array| array.len() + 8).sum();
    let mut bytes = Vec::with_capacity(len + 4);
    bytes.extend((arrays.len() as u32).to_le_bytes());
    bytes.extend(arrays.iter().flat_map(|a| (a.len() as u32).to_le_bytes()));
    for array in arrays {
        bytes.extend_from_slice(array);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    bytes
}

/// The bytes of one array; none if `joined` has no such array.
#[inline]
pub fn array(joined: &[u8], number: usize) -> &[u8] {
    let word = |index: usize| {
        let bytes = joined.get(4 * index..4 * index + 4);
        bytes.map_or(0, bytemuck::pod_read_unaligned::<u32>) as usize
    };
    if number >= word(0) {
        return &[];
    }
    let before: usize = (1..=number).map(|i| word(i).next_multiple_of(4)).sum();
    let start = 4 + 4 * word(0) + before;
    joined.get(start..start + word(number + 1)).unwrap_or_default()
}

/// A copy of one array, which need not be aligned. `None` if it is not whole values.
pub fn copy<T: Pod>(joined: &[u8], number: usize) -> Option<Vec<T>> {
    values(array(joined, number))
}

pub(crate) fn values<T: Pod>(bytes: &[u8]) -> Option<Vec<T>> {
    let values = bytes.chunks_exact(size_of::<T>());
    values.remainder().is_empty().then(|| values.map(bytemuck::pod_read_unaligned).collect())
}
