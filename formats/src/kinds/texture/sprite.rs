//! Sprites: named parts of a texture, with their frames, tags and slices.
//!
//! There are two units. A frame's place in the texture is in *texels* of mip 0. Everything else is in
//! *pixels* of the source, from the top left corner of the untrimmed sprite, so it holds whatever a
//! size cap does.

use rkyv::{Archive, Deserialize, Serialize, with::Skip};

use super::playback::{Direction, Playback};
use crate::{FormatError, Section, error::ensure_of};

/// A still or animated picture in a texture.
///
/// ```
/// use lodestone_formats::texture::{Direction, Sprite, SpriteFrame, Tag};
///
/// let frames = (0..4).map(|index| SpriteFrame::new([16 * index, 0], [16, 16]));
/// let mut hero = Sprite::from_frames("hero", frames.collect());
/// hero.tags.push(Tag::new("walk", 1, 3, Direction::PingPong, 0));
/// assert_eq!(hero.frame_at(0.15).origin, [16, 0]);
/// assert_eq!(hero.tag("walk").unwrap().index_at(0.35), 2);
/// ```
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sprite {
    /// The sprite's name.
    pub name: String,
    /// The top left corner of its first frame, in texels.
    pub origin: [u32; 2],
    /// The width and height of its first frame, in texels.
    pub size: [u32; 2],
    /// At least one. These and the fields below are stored in a section, which
    /// [`Texture::read`](super::Texture::read) reads.
    #[rkyv(with = Skip)]
    pub frames: Vec<SpriteFrame>,
    /// How often all of the frames play; 0 is for ever.
    #[rkyv(with = Skip)]
    pub repeats: u32,
    /// The cells in a row, if the frames were cut by a grid; otherwise 0.
    #[rkyv(with = Skip)]
    pub columns: u32,
    /// Its named animations, in the source's order.
    #[rkyv(with = Skip)]
    pub tags: Vec<Tag>,
    /// Its named rectangles, such as hit boxes, in the source's order.
    #[rkyv(with = Skip)]
    pub slices: Vec<Slice>,
}

/// All that is needed to draw one picture of a sprite: draw the texels from `origin` to `origin + size`
/// over the pixels from `trim_origin` to `trim_origin + trim_size` of a box of `source_size`.
#[derive(Clone, Copy, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpriteFrame {
    /// Its top left corner in the texture. [`Texture::uv_rect`](super::Texture::uv_rect) gives UVs.
    pub origin: [u32; 2],
    /// Its width and height in the texture.
    pub size: [u32; 2],
    /// Its width and height in pixels, before it was trimmed.
    pub source_size: [u32; 2],
    /// The clear pixels that were trimmed from its left and its top.
    pub trim_origin: [u32; 2],
    /// The pixels that are left. This equals `size` unless the texture was resized.
    pub trim_size: [u32; 2],
    /// The point by which it is placed and about which it turns, if it was given one.
    pub pivot: Option<[f32; 2]>,
    /// The left, top, right and bottom borders of a nine-slice. Such a frame is never trimmed.
    pub borders: Option<[u32; 4]>,
    /// How long it shows: at least 1.
    pub milliseconds: u32,
}

/// A named run of a sprite's frames.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tag {
    /// The tag's name.
    pub name: String,
    /// Its first frame.
    pub from: u32,
    /// Its last frame.
    pub to: u32,
    /// The order in which they play.
    pub direction: Direction,
    /// How often they play; 0 is for ever. Each way of a ping-pong counts as once.
    pub repeats: u32,
}

/// A named rectangle that may move from frame to frame.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slice {
    /// The slice's name.
    pub name: String,
    /// In the order of their frames. Each holds until the next.
    pub keys: Vec<SliceKey>,
}

/// Where a slice lies from one frame on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SliceKey {
    /// The first frame for which it holds.
    pub frame: u32,
    /// Its top left corner, which may lie outside the sprite.
    pub origin: [i32; 2],
    /// Its width and height. A slice with no area is hidden.
    pub size: [u32; 2],
    /// From the slice's own corner.
    pub pivot: Option<[f32; 2]>,
    /// The left, top, right and bottom borders of a nine-slice.
    pub borders: Option<[u32; 4]>,
}

impl Sprite {
    /// The still rectangle of `size` texels whose top left corner is `origin`.
    pub fn new(name: impl Into<String>, origin: [u32; 2], size: [u32; 2]) -> Self {
        Self::from_frames(name, vec![SpriteFrame::new(origin, size)])
    }

    /// A sprite that plays `frames` for ever.
    pub fn from_frames(name: impl Into<String>, frames: Vec<SpriteFrame>) -> Self {
        let (origin, size) =
            frames.first().map(|first| (first.origin, first.size)).unwrap_or_default();
        let (tags, slices) = (Vec::new(), Vec::new());
        Self { name: name.into(), origin, size, frames, repeats: 0, columns: 0, tags, slices }
    }

    /// The frame with this number, or the last if there are fewer.
    pub fn frame(&self, index: usize) -> SpriteFrame {
        let frame = self.frames.get(index).or(self.frames.last());
        frame.copied().unwrap_or(SpriteFrame::new(self.origin, self.size))
    }

    /// A cell of the grid that it was cut by.
    pub fn cell(&self, column: u32, row: u32) -> Option<SpriteFrame> {
        let index = row.checked_mul(self.columns)?.checked_add(column)?;
        self.frames.get(index as usize).copied().filter(|_| column < self.columns)
    }

    /// The frame that shows `seconds` after all of its frames began to play.
    pub fn frame_at(&self, seconds: impl Into<f64>) -> SpriteFrame {
        self.playback().frame_at(seconds)
    }

    /// All of its frames, forwards.
    pub fn playback(&self) -> Playback<'_> {
        Playback::new(self, 0..self.frames.len(), Direction::Forward, self.repeats)
    }

    /// The frames of the first tag with this name.
    pub fn tag(&self, name: &str) -> Option<Playback<'_>> {
        let tag = self.tags.iter().find(|tag| tag.name == name)?;
        let frames = tag.from as usize..(tag.to as usize).saturating_add(1);
        Some(Playback::new(self, frames, tag.direction, tag.repeats))
    }

    /// Where the first slice with this name lies in a frame, unless it is hidden there.
    pub fn slice(&self, name: &str, frame: usize) -> Option<SliceKey> {
        self.slices.iter().find(|slice| slice.name == name)?.key(frame)
    }

    /// Whether the descriptor's own fields say all that there is to it.
    pub(super) fn is_plain(&self) -> bool {
        self.frames.is_empty() || *self == Self::new(&*self.name, self.origin, self.size)
    }

    pub(super) fn validate(&self, stored_size: [u32; 2]) -> Result<(), FormatError> {
        let require = ensure_of("a sprite");
        let fits = |origin: [u32; 2], size: [u32; 2], within: [u32; 2]| {
            (0..2).all(|axis| origin[axis].saturating_add(size[axis]) <= within[axis])
        };
        let can_be_drawn = |size: [u32; 2], pivot: Option<[f32; 2]>, borders: Option<[u32; 4]>| {
            let [left, top, right, bottom] = borders.unwrap_or_default();
            fits([left, top], [right, bottom], size)
                && pivot.iter().flatten().all(|at| at.is_finite())
        };
        require(fits(self.origin, self.size, stored_size), "rectangle lies outside its texture")?;
        for frame in &self.frames {
            require(fits(frame.origin, frame.size, stored_size), "frame lies outside its texture")?;
            require(
                fits(frame.trim_origin, frame.trim_size, frame.source_size)
                    && can_be_drawn(frame.source_size, frame.pivot, frame.borders)
                    && frame.milliseconds > 0,
                "frame is invalid",
            )?;
        }
        let is_run = |tag: &Tag| tag.from <= tag.to && (tag.to as usize) < self.frames.len();
        require(self.tags.iter().all(is_run), "tag has frames that it lacks")?;
        let is_sound = |slice: &Slice| {
            slice.keys.is_sorted_by_key(|key| key.frame)
                && slice.keys.iter().all(|key| can_be_drawn(key.size, key.pivot, key.borders))
        };
        require(self.slices.iter().all(is_sound), "slice is invalid")
    }
}

impl SpriteFrame {
    /// How long a frame shows if its source does not say.
    pub const DEFAULT_MILLISECONDS: u32 = 100;

    /// An untrimmed frame of `size` texels whose top left corner is `origin`.
    pub fn new(origin: [u32; 2], size: [u32; 2]) -> Self {
        Self {
            origin,
            size,
            source_size: size,
            trim_origin: [0; 2],
            trim_size: size,
            pivot: None,
            borders: None,
            milliseconds: Self::DEFAULT_MILLISECONDS,
        }
    }
}

impl Tag {
    /// The frames from `from` to `to`, both included.
    pub fn new(
        name: impl Into<String>,
        from: u32,
        to: u32,
        direction: Direction,
        repeats: u32,
    ) -> Self {
        Self { name: name.into(), from, to, direction, repeats }
    }
}

impl Slice {
    /// A slice with these keys, in the order of their frames.
    pub fn new(name: impl Into<String>, keys: Vec<SliceKey>) -> Self {
        Self { name: name.into(), keys }
    }

    /// Where it lies in a frame, unless it is hidden there.
    pub fn key(&self, frame: usize) -> Option<SliceKey> {
        let begun = self.keys.partition_point(|key| key.frame as usize <= frame);
        self.keys[..begun].last().copied().filter(|key| !key.size.contains(&0))
    }
}

/// What a descriptor's sprites cannot hold. Without it each is one untrimmed frame.
#[derive(Archive, Serialize, Deserialize)]
pub(super) struct SpriteSection {
    /// Of [`Texture::own_sprite`](super::Texture::own_sprite).
    pub own: Option<SpriteDetails>,
    /// One for each of the descriptor's sprites.
    pub named: Vec<SpriteDetails>,
}

impl Section for SpriteSection {
    const TAG: [u8; 4] = *b"sprt";
}

#[derive(Archive, Serialize, Deserialize)]
pub(super) struct SpriteDetails {
    frames: Vec<SpriteFrame>,
    repeats: u32,
    columns: u32,
    tags: Vec<Tag>,
    slices: Vec<Slice>,
}

impl SpriteDetails {
    pub fn of(sprite: &Sprite) -> Self {
        let Sprite { mut frames, repeats, columns, tags, slices, .. } = sprite.clone();
        if frames.is_empty() {
            frames.push(sprite.frame(0));
        }
        Self { frames, repeats, columns, tags, slices }
    }

    pub fn into_sprite(self, name: String) -> Result<Sprite, FormatError> {
        let Self { frames, repeats, columns, tags, slices } = self;
        ensure_of("a sprite")(!frames.is_empty(), "frames are missing")?;
        Ok(Sprite { repeats, columns, tags, slices, ..Sprite::from_frames(name, frames) })
    }
}
