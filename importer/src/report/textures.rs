//! Each texture's format and fidelity, and pictures of the largest.

use std::{cmp::Reverse, collections::HashSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use lodestone_engine::{Build, Result};
use lodestone_formats::{Descriptor, index::Entry, texture::Texture};
use lodestone_texture::thumbnail;
use rayon::prelude::*;
use serde::Serialize;

/// Only so many distinct textures get a picture, which keeps pictures to about 10 MB of the page.
const MOST_PICTURES: usize = 4000;
/// Up to this many get larger ones.
const FEW_PICTURES: usize = 1000;

#[derive(Serialize)]
pub(super) struct Row {
    asset: usize,
    format: String,
    size: [u32; 2],
    mips: u32,
    /// Absent for HDR, and zero if nothing was lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    psnr: Option<f64>,
    /// A JPEG in base 64. Of textures with the same blob, only the first has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<String>,
}

pub(super) fn rows(build: &Build, entries: &[Entry<'_>]) -> Result<Vec<Row>> {
    let ranks = (0..entries.len()).filter(|&rank| entries[rank].kind == Texture::KIND);
    let ranks: Vec<_> = ranks.collect();
    let mut blobs = HashSet::new();
    let mut pictured = ranks.clone();
    pictured.retain(|&rank| blobs.insert(entries[rank].hash));
    pictured.sort_by_key(|&rank| Reverse(entries[rank].len));
    pictured.truncate(MOST_PICTURES);
    pictured.sort_unstable();
    let side = match pictured.len() <= FEW_PICTURES {
        true => 128,
        false => 64,
    };

    let row = |asset: usize| {
        let entry = &entries[asset];
        let head = build.head::<Texture>(entry)?;
        let texture = Texture::read(&head)?;
        let is_pictured = pictured.binary_search(&asset).is_ok();
        let picture = is_pictured.then(|| thumbnail(build, entry, &head, side));
        Ok(Row {
            asset,
            format: texture.format.to_string(),
            size: texture.size,
            mips: texture.mip_count(),
            psnr: texture.psnr().map(|psnr| match psnr.is_finite() {
                true => super::rounded(psnr),
                false => 0.0,
            }),
            picture: picture.transpose()?.map(|it| BASE64_STANDARD.encode(it)),
        })
    };
    ranks.into_par_iter().map(row).collect()
}
