//! Encodes each distinct block once. In game art about half of all blocks are repeats.

use std::hash::{BuildHasher, Hash, Hasher};

use bytemuck::Pod;
use foldhash::{HashMap, HashMapExt, fast::RandomState};
use lodestone_engine::Result;
use lodestone_formats::texture::TextureFormat;
use rayon::prelude::*;

use crate::picture::Picture;

/// Blocks that are compared with each other. This bounds memory and keeps the table in cache.
const BAND_BLOCKS: usize = 1 << 16;

/// The fewest blocks that are worth a task.
const TASK_BLOCKS: usize = 2048;

/// A block with its hash, which is computed on all threads before the table is filled on one.
#[derive(PartialEq, Eq)]
struct Hashed<'a>(u64, &'a [u8]);

impl Hash for Hashed<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0);
    }
}

/// The texels of `rows` of blocks, block after block. Blocks past an edge repeat that edge.
pub(super) fn gather<T: Pod + Send + Sync>(
    picture: &Picture<T>,
    block: [u32; 2],
    rows: std::ops::Range<usize>,
) -> Vec<T> {
    let [block_width, block_height] = block.map(|side| side as usize);
    let area = block_width * block_height;
    let columns = picture.width().div_ceil(block_width);
    let mut texels: Vec<T> = bytemuck::zeroed_vec(rows.len() * columns * area);
    let block_rows = texels.par_chunks_exact_mut(columns * area);
    let block_rows = rows.into_par_iter().zip(block_rows);
    block_rows.with_min_len(TASK_BLOCKS.div_ceil(columns)).for_each(|(row, blocks)| {
        for line in 0..block_height {
            let source = picture.row((row * block_height + line).min(picture.size[1] as usize - 1));
            for (run, block) in source.chunks(block_width).zip(blocks.chunks_exact_mut(area)) {
                let out = &mut block[line * block_width..][..block_width];
                // A copy of a known length is one move, and this is the usual length.
                if let (Ok(out), Ok(run)) =
                    (<&mut [T; 4]>::try_from(&mut *out), <&[T; 4]>::try_from(run))
                {
                    *out = *run;
                } else {
                    out[..run.len()].copy_from_slice(run);
                    out[run.len()..].fill(run[run.len() - 1]);
                }
            }
        }
    });
    texels
}

/// The rows of blocks in a band of a picture that has this many columns of them.
pub(super) fn band_rows(columns: usize) -> usize {
    (BAND_BLOCKS / columns).max(1)
}

/// A picture's blocks in `format`. `encode` turns the texels of a band's blocks into their bytes.
pub(super) fn in_bands<T: Pod + Send + Sync>(
    picture: &Picture<T>,
    format: TextureFormat,
    encode: impl Fn(Vec<T>) -> Result<Vec<u8>> + Sync,
) -> Result<Vec<u8>> {
    let [columns, rows] = format.blocks(picture.size).map(|count| count as usize);
    let (band_rows, len) = (band_rows(columns), format.block_len() as usize);
    let encode_from = |first: usize| {
        encode(gather(picture, format.block_size(), first..rows.min(first + band_rows)))
    };
    if rows <= band_rows {
        return encode_from(0);
    }
    let mut output = vec![0; columns * rows * len];
    let bands = output.par_chunks_mut(band_rows * columns * len).enumerate();
    bands.try_for_each(|(band, output)| {
        encode_from(band * band_rows).map(|bytes| output.copy_from_slice(&bytes))
    })?;
    Ok(output)
}

/// The bytes of a band's blocks. `encode` is given the texels of the distinct ones.
pub(super) fn encode_band<T: Pod + Send + Sync>(
    texels: Vec<T>,
    format: TextureFormat,
    encode: impl Fn(&[T]) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let [width, height] = format.block_size();
    let (area, len) = ((width * height) as usize, format.block_len() as usize);
    let (distinct, places) = without_repeats(&texels, area);
    drop(texels);
    let encoded = encode(&distinct)?;
    let mut output = Vec::with_capacity(places.len() * len);
    for place in places {
        output.extend_from_slice(&encoded[place as usize * len..][..len]);
    }
    Ok(output)
}

/// The distinct blocks in the order of their first use, and each block's place among them.
fn without_repeats<T: Pod + Send + Sync>(texels: &[T], area: usize) -> (Vec<T>, Vec<u32>) {
    let hasher = RandomState::default();
    let blocks = texels.par_chunks_exact(area).with_min_len(TASK_BLOCKS);
    let blocks = blocks.map(bytemuck::cast_slice::<T, u8>);
    let hashed: Vec<_> = blocks.map(|bytes| Hashed(hasher.hash_one(bytes), bytes)).collect();

    let (mut seen, mut firsts) = (HashMap::with_capacity(hashed.len()), Vec::new());
    let places = hashed.iter().map(|block| {
        *seen.entry(block).or_insert_with(|| {
            firsts.push(block.1);
            firsts.len() as u32 - 1
        })
    });
    let places = places.collect();

    let mut distinct: Vec<T> = bytemuck::zeroed_vec(firsts.len() * area);
    let copies = distinct.par_chunks_exact_mut(area).zip(firsts);
    copies
        .with_min_len(TASK_BLOCKS)
        .for_each(|(out, block)| bytemuck::cast_slice_mut(out).copy_from_slice(block));
    (distinct, places)
}
