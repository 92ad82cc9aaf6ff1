//! Chooses the code for a block: by the channels that it uses, since fewer take fewer bits and less
//! time, and by the CPU.

use crate::settings::{Content, Texel};

/// 1 for opaque grey, 2 for grey with alpha, 3 for opaque colours and 4 for colours with alpha.
/// `None` if the block has only one colour.
pub(crate) fn channels(block: &[Texel], content: Content) -> Option<usize> {
    let first = u32::from_le_bytes(block[0]);
    let (mut varies, mut tint, mut transparency) = (0, 0, 0);
    for word in block.iter().map(|&texel| u32::from_le_bytes(texel)) {
        varies |= word ^ first;
        tint |= (word ^ word >> 8) & 0xFFFF;
        transparency |= !word >> 24;
    }
    (varies != 0).then_some(match content {
        Content::Normal => 2,
        _ => 1 + 2 * usize::from(tint != 0) + usize::from(transparency != 0),
    })
}

/// Evaluates an expression with the best instruction set, as `fearless_simd::dispatch` does. But SSE4.2
/// would add little to SSE2 here, and a third to the time that this crate takes to compile.
macro_rules! with_simd {
    ($simd:ident => $work:expr) => {{
        let level = lodestone_lanes::level();
        #[cfg(target_arch = "x86_64")]
        let result = if let Some($simd) = level.as_avx512() {
            $work
        } else if let Some($simd) = level.as_avx2() {
            $work
        } else {
            let $simd = level.as_sse2().expect("every x86-64 CPU has SSE2");
            $work
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!(level, $simd => $work);
        result
    }};
}

pub(crate) use with_simd;
