//! The files whose sprites share one texture, and the pieces of them that it has to hold.

use std::collections::HashMap;

use lodestone_engine::{Content, Error, Result};
use lodestone_formats::texture::{Sprite, SpriteFrame, Texture};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    SourceTexel,
    cut::{self, Cut, Region},
    in_order,
};
use crate::{
    decode::{self, DecodedImage, ImageHeader, Tagging, area},
    picture::Picture,
    settings::sprite::SpriteRule,
};

/// The most pixels in the frames of one animation.
const MAX_ANIMATION_PIXELS: u64 = 1 << 27;

/// An atlas, or else one animation or grid.
#[derive(Clone, Serialize)]
pub(crate) struct Sheet {
    pub members: Vec<Member>,
    pub padding: u32,
}

#[derive(Clone, Serialize)]
pub(crate) struct Member {
    /// Empty for a file that has the texture to itself.
    pub name: String,
    pub file: Content,
    pub rule: SpriteRule,
}

/// A sheet's sprites, whose regions count the pictures of all members in turn.
pub(crate) struct CutSheet {
    /// Each with whether it may be trimmed.
    cuts: Vec<(Cut, bool)>,
    pub padding: u32,
    /// The size of the file that has the texture to itself.
    pub own_size: Option<[u32; 2]>,
}

impl Member {
    /// Its sprites, and how many of the file's frames they come from.
    fn cut(&self, size: [u32; 2]) -> Result<(Vec<Cut>, usize)> {
        let mut cuts = cut::sprites_of(size, decode::timeline(&self.file)?, &self.rule)?;
        let pictures = if self.rule.has_grid() { 1 } else { cuts[0].regions.len() };
        if pictures > 1 && area(size) * pictures as u64 > MAX_ANIMATION_PIXELS {
            let message = format!(
                "it has {pictures} frames of {}×{}, and the limit is {MAX_ANIMATION_PIXELS} pixels in all",
                size[0], size[1]
            );
            return Err(Error::new("texture-too-large", message).help(
                "scale it down, keep fewer with `sprite = { frames = … }`, or add it to `ignore`",
            ));
        }
        for Cut { sprite, .. } in cuts.iter_mut().filter(|_| !self.name.is_empty()) {
            let slash = if sprite.name.is_empty() { "" } else { "/" };
            sprite.name = format!("{}{slash}{}", self.name, sprite.name);
        }
        Ok((cuts, pictures))
    }

    fn blame(&self, error: Error) -> Error {
        if self.name.is_empty() { error } else { error.within(&self.name) }
    }
}

impl Sheet {
    pub fn header(&self) -> Result<ImageHeader> {
        // The sheet's own size is known only once it is packed.
        let mut sheet = ImageHeader {
            size: [Texture::MAX_SIZE; 2],
            texels: 0,
            texel_len: 8,
            is_tagged: true,
            ..ImageHeader::plain([1, 1])
        };
        let mut frame_count = 0;
        for member in &self.members {
            let header = decode::header(&member.file)?;
            let (cuts, _) = member.cut(header.size).map_err(|error| member.blame(error))?;
            let frames = cuts.iter().flat_map(|cut| &cut.sprite.frames);
            let padded = |frame: &SpriteFrame| area(frame.size.map(|side| side + 2 * self.padding));
            sheet.texels += frames.clone().map(padded).sum::<u64>().max(header.texels);
            sheet.is_pixel_art |= header.is_pixel_art;
            frame_count += frames.count();
            cut::check_frame_count(frame_count)?;
        }
        sheet.checked()
    }

    pub fn decode(&self, tagging: Tagging) -> Result<(Vec<DecodedImage>, CutSheet)> {
        let decoded = self.members.par_iter().map(|member| {
            let decode = || {
                let (_, pictures) = member.cut(decode::header(&member.file)?.size)?;
                let frames = decode::frames(&member.file, tagging, pictures)?;
                // With its orientation ignored, it may not have its header's size.
                let size = [frames[0].pixels.width(), frames[0].pixels.height()];
                Ok((member.cut(size)?.0, frames))
            };
            decode().map_err(|error| member.blame(error))
        });
        let mut sheet = CutSheet { cuts: Vec::new(), padding: self.padding, own_size: None };
        let mut images = Vec::new();
        for (member, (cuts, frames)) in self.members.iter().zip(in_order(decoded)?) {
            if member.name.is_empty() {
                sheet.own_size = Some([frames[0].pixels.width(), frames[0].pixels.height()]);
            }
            for mut cut in cuts {
                cut.regions.iter_mut().for_each(|region| region.picture += images.len());
                sheet.cuts.push((cut, member.rule.trim.unwrap_or(!member.name.is_empty())));
            }
            images.extend(frames);
        }
        Ok((images, sheet))
    }
}

/// What has to be packed.
pub(super) struct Pieces<T> {
    /// No two are equal.
    pub pictures: Vec<Picture<T>>,
    /// Their frames are trimmed, and have no place yet.
    pub sprites: Vec<Sprite>,
    /// The picture of each frame of each sprite in turn.
    pub picture_of_frame: Vec<usize>,
}

impl CutSheet {
    /// Cuts each frame out. Clear edges are trimmed only where alpha `covers`: other alpha hides nothing.
    pub(super) fn pieces<T: SourceTexel>(
        &self,
        sources: Vec<Picture<T>>,
        covers: bool,
    ) -> Pieces<T> {
        let mut sprites: Vec<_> = self.cuts.iter().map(|(cut, _)| cut.sprite.clone()).collect();
        let frames = sprites.iter_mut().zip(&self.cuts).flat_map(|(sprite, (cut, trims))| {
            sprite
                .frames
                .iter_mut()
                .zip(&cut.regions)
                .map(|(frame, region)| (frame, *region, *trims))
        });
        let cut_out = |(frame, Region { picture, origin }, trims): (&mut SpriteFrame, _, bool)| {
            let mut piece = sources[picture].crop(origin, frame.source_size);
            if trims && covers && frame.borders.is_none() {
                (frame.trim_origin, frame.trim_size) = visible_part(&piece);
                piece = piece.crop(frame.trim_origin.map(|at| at as i32), frame.trim_size);
            }
            (blake3::hash(bytemuck::cast_slice(&piece.texels)), piece)
        };
        let hashed: Vec<_> = Vec::from_iter(frames).into_par_iter().map(cut_out).collect();

        let (mut pictures, mut known) = (Vec::new(), HashMap::new());
        let share = |(hash, piece): (blake3::Hash, Picture<T>)| {
            *known.entry((hash, piece.size)).or_insert_with(|| {
                pictures.push(piece);
                pictures.len() - 1
            })
        };
        let picture_of_frame = hashed.into_iter().map(share).collect();
        Pieces { pictures, sprites, picture_of_frame }
    }
}

/// The corner and the size of the box around the texels that are not clear. An empty picture keeps
/// one texel, so that no renderer meets a rectangle with no area.
fn visible_part<T: SourceTexel>(picture: &Picture<T>) -> ([u32; 2], [u32; 2]) {
    let (mut first, mut last) = ([u32::MAX; 2], [0; 2]);
    for (y, row) in (0..).zip(picture.texels.chunks(picture.width())) {
        let ends = row.iter().position(T::is_visible).zip(row.iter().rposition(T::is_visible));
        if let Some((left, right)) = ends {
            first = [first[0].min(left as u32), first[1].min(y)];
            last = [last[0].max(right as u32), y];
        }
    }
    let first = [0, 1].map(|axis| first[axis].min(last[axis]));
    (first, [0, 1].map(|axis| last[axis] - first[axis] + 1))
}
