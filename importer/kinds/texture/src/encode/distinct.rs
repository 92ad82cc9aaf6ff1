//! Encodes each distinct block once. In game art about half of all blocks are repeats.

use std::hash::{BuildHasher, Hash, Hasher};

use bytemuck::Pod;
use foldhash::{HashMap, HashMapExt, fast::RandomState};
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

/// A picture's blocks in `format`. `encode` turns the texels of some blocks into their bytes.
pub(super) fn encode_distinct<T: Pod + Send + Sync, E: Send>(
    picture: &Picture<T>,
    format: TextureFormat,
    encode: impl Fn(&[T]) -> Result<Vec<u8>, E> + Sync,
) -> Result<Vec<u8>, E> {
    let block = format.block_size();
    let (area, len) = ((block[0] * block[1]) as usize, format.block_len() as usize);
    let [columns, rows] = format.blocks(picture.size).map(|count| count as usize);
    let band_rows = (BAND_BLOCKS / columns).max(1);
    let mut output = vec![0; columns * rows * len];
    let bands = output.par_chunks_mut(band_rows * columns * len).enumerate();
    bands.try_for_each(|(band, output)| {
        let first = band * band_rows;
        let texels = gather(picture, block, first..rows.min(first + band_rows));
        let (distinct, places) = without_repeats(&texels, area);
        drop(texels);
        let encoded = encode(&distinct)?;
        for (out, place) in output.chunks_exact_mut(len).zip(places) {
            out.copy_from_slice(&encoded[place as usize * len..][..len]);
        }
        Ok(())
    })?;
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
