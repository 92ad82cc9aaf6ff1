//! Works out which sprites a file holds, from its timeline and its rule. No pixel is looked at.

use std::collections::BTreeSet;

use lodestone_engine::{Error, Result};
use lodestone_formats::texture::{Slice, SliceKey, Sprite, SpriteFrame, Tag, Texture};

use crate::{
    decode::Timeline,
    settings::{numbers::OneOr, sprite::SpriteRule},
};

/// The most frames of all the sprites in one texture.
pub(crate) const MAX_FRAMES: usize = 65_536;

/// How many tags may cover each of that many frames. Other engines get a list of each tag's frames.
const MAX_TAGS_PER_FRAME: u64 = 16;

/// A sprite whose frames have no place in a texture yet.
#[derive(Clone)]
pub(crate) struct Cut {
    pub sprite: Sprite,
    /// Where each of its frames comes from.
    pub regions: Vec<Region>,
}

/// The top left corner of a frame in one of the source's pictures. What lies outside that is clear.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub picture: usize,
    pub origin: [i32; 2],
}

/// The cells into which a rule cuts a picture.
pub(crate) struct Grid {
    cell: [u32; 2],
    counts: [u32; 2],
    margin: [u32; 2],
    spacing: [u32; 2],
    /// The pixels at the right and at the bottom that belong to no cell and to no margin.
    pub left_over: [u32; 2],
}

impl Grid {
    pub fn of(size: [u32; 2], rule: &SpriteRule) -> Result<Option<Self>> {
        if !rule.has_grid() {
            return Ok(None);
        }
        let [margin, spacing] =
            [&rule.margin, &rule.spacing].map(|pair| pair.as_ref().map_or([0; 2], OneOr::all));
        let mut grid = Self { cell: [0; 2], counts: [0; 2], margin, spacing, left_over: [0; 2] };
        for axis in 0..2 {
            let (margin, spacing) = (margin[axis], spacing[axis]);
            let given = [&rule.grid, &rule.cells].map(|pair| Some(pair.as_ref()?.all()[axis]));
            // With the spacing that the last cell lacks, each cell takes the same room.
            let room = (size[axis] + spacing).saturating_sub(margin);
            let inner = room.saturating_sub(margin);
            let (cell, count) = match given {
                [Some(cell), Some(count)] => (cell, count),
                [Some(cell), None] if inner % (cell + spacing) == 0 => {
                    (cell, inner / (cell + spacing))
                }
                // Many sheets have no margin at their far side.
                [Some(cell), None] => (cell, room / (cell + spacing)),
                [None, count] => {
                    let count = count.unwrap_or(1);
                    ((inner / count).saturating_sub(spacing), count)
                }
            };
            if cell == 0 || count == 0 || count * (cell + spacing) > room {
                let message = format!("its grid does not fit in {}×{} pixels", size[0], size[1]);
                return Err(invalid(message).help("correct `grid`, `cells`, `margin` or `spacing`"));
            }
            (grid.cell[axis], grid.counts[axis]) = (cell, count);
            if given.contains(&None) {
                grid.left_over[axis] = inner.saturating_sub(count * (cell + spacing) + spacing);
            }
        }
        Ok(Some(grid))
    }

    fn region(&self, index: u32) -> Region {
        let place = [index % self.counts[0], index / self.counts[0]];
        let at =
            |axis: usize| self.margin[axis] + place[axis] * (self.cell[axis] + self.spacing[axis]);
        Region { picture: 0, origin: [at(0) as i32, at(1) as i32] }
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("sprite-settings", message.into())
}

pub(crate) fn check_frame_count(count: usize) -> Result<()> {
    if count <= MAX_FRAMES {
        return Ok(());
    }
    let message = format!("it has {count} frames or more, and the limit is {MAX_FRAMES}");
    Err(Error::new("texture-too-large", message).help("split it, or set `sprite = { frames = … }`"))
}

/// The file's own sprite, which has no name, and then its named cells and slices.
pub(crate) fn sprites_of(
    size: [u32; 2],
    timeline: Timeline,
    rule: &SpriteRule,
) -> Result<Vec<Cut>> {
    let grid = Grid::of(size, rule)?;
    let pictures = timeline.milliseconds.len();
    if grid.is_some() && pictures > 1 {
        let message =
            format!("it has {pictures} frames of its own, and a grid cuts only a still picture");
        return Err(invalid(message).help("leave it out of the rule that gives `grid` or `cells`"));
    }
    let count = grid.as_ref().map_or(pictures, |grid| (grid.counts[0] * grid.counts[1]) as usize);
    let count = rule.frames.map_or(count, |most| count.min(most.get() as usize));
    check_frame_count(count)?;

    let own = own_sprite(size, count, grid.as_ref(), &timeline, rule)?;
    let mut cuts = Vec::new();
    let mut taken = BTreeSet::from([""]);
    let names = rule.names.as_deref().filter(|_| grid.is_some()).unwrap_or_default();
    if names.len() > count {
        return Err(invalid(format!("`names` has {} entries for {count} cells", names.len()))
            .help("remove some, or correct the grid"));
    }
    for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if !taken.insert(name) {
            return Err(invalid(format!("two cells are called `{name}`")).help("rename one"));
        }
        let sprite = Sprite::from_frames(name, vec![own.sprite.frames[index]]);
        cuts.push(Cut { sprite, regions: vec![own.regions[index]] });
    }

    // The slices of an animation are mostly hit boxes, which need no texels of their own.
    let frames = &own.sprite.frames[..if grid.is_some() { 1 } else { count }];
    let is_drawn = |slice: &&Slice| {
        (frames.len() == 1 || slice.keys.iter().any(|key| key.borders.is_some()))
            && slice.keys.iter().all(|key| key.size.iter().all(|&side| side <= Texture::MAX_SIZE))
    };
    for slice in timeline.slices.iter().filter(is_drawn).filter(|slice| taken.insert(&slice.name)) {
        // Each gets a copy of the frames and of their tags.
        check_frame_count((cuts.len() + 1) * frames.len().max(own.sprite.tags.len()))?;
        cuts.push(slice_sprite(slice, frames, &own.sprite));
    }
    cuts.insert(0, own);
    Ok(cuts)
}

fn own_sprite(
    size: [u32; 2],
    count: usize,
    grid: Option<&Grid>,
    timeline: &Timeline,
    rule: &SpriteRule,
) -> Result<Cut> {
    let size = grid.map_or(size, |grid| grid.cell);
    let borders = rule.borders.as_ref().map(OneOr::all);
    if borders
        .is_some_and(|[left, top, right, bottom]| left + right > size[0] || top + bottom > size[1])
    {
        let message = format!("its `borders` do not fit in {}×{} pixels", size[0], size[1]);
        return Err(invalid(message).help("give the left, top, right and bottom borders in pixels"));
    }
    let durations = rule.milliseconds.as_ref().map_or(&timeline.milliseconds, |ruled| &ruled.0);
    if (durations.len() != 1 && durations.len() < count) || durations.contains(&0) {
        let message = format!("`milliseconds` does not give each of its {count} frames a time");
        return Err(invalid(message).help("give one number above 0, or one for each frame"));
    }

    // A slice speaks for the whole drawing if no other has what it has.
    let slices = if grid.is_some() { &[] } else { &timeline.slices[..] };
    let sole = |has: fn(&SliceKey) -> bool| {
        let mut having = slices.iter().filter(|slice| slice.keys.iter().any(has));
        having.next().filter(|_| having.next().is_none())
    };
    let (with_pivot, with_borders) =
        (sole(|key| key.pivot.is_some()), sole(|key| key.borders.is_some()));
    let frame = |index: usize| {
        let mut frame = SpriteFrame::new([0; 2], size);
        frame.milliseconds = *durations.get(index).unwrap_or(&durations[0]);
        frame.pivot = rule.pivot.map(|pivot| pivot.in_pixels(size)).or_else(|| {
            let key = with_pivot?.key(index)?;
            key.pivot.map(|pivot| [0, 1].map(|axis| key.origin[axis] as f32 + pivot[axis]))
        });
        frame.borders = borders.or_else(|| {
            with_borders?.key(index).filter(|key| key.origin == [0; 2] && key.size == size)?.borders
        });
        frame
    };
    let mut sprite = Sprite::from_frames("", (0..count).map(frame).collect());
    sprite.repeats = rule.repeats.unwrap_or(if count > 1 { timeline.repeats } else { 0 });
    sprite.columns = grid.map_or(0, |grid| grid.counts[0]);
    sprite.slices = slices.to_vec();
    sprite.tags = tags(count as u32, timeline, rule)?;
    let whole = |picture| Region { picture, origin: [0; 2] };
    let regions =
        (0..count).map(|index| grid.map_or(whole(index), |grid| grid.region(index as u32)));
    Ok(Cut { sprite, regions: regions.collect() })
}

/// The file's tags, as far as their frames are kept, and then the rule's.
fn tags(count: u32, timeline: &Timeline, rule: &SpriteRule) -> Result<Vec<Tag>> {
    let is_ruled =
        |tag: &Tag| rule.tags.as_ref().is_some_and(|ruled| ruled.contains_key(&tag.name));
    let mut tags = timeline.tags.clone();
    tags.retain(|tag| tag.from < count && !is_ruled(tag));
    tags.iter_mut().for_each(|tag| tag.to = tag.to.min(count - 1));
    for (name, tag) in rule.tags.iter().flatten() {
        if tag.from > tag.to || tag.to >= count {
            let message = format!("the tag `{name}` runs from {} to {}", tag.from, tag.to);
            return Err(invalid(message).help(format!("its frames run from 0 to {}", count - 1)));
        }
        tags.push(Tag::new(name, tag.from, tag.to, tag.direction, tag.repeats));
    }
    let tagged: u64 = tags.iter().map(|tag| u64::from(tag.to - tag.from) + 1).sum();
    check_frame_count((tagged / MAX_TAGS_PER_FRAME) as usize)?;
    Ok(tags)
}

fn slice_sprite(slice: &Slice, whole_frames: &[SpriteFrame], whole: &Sprite) -> Cut {
    let frame = |(picture, whole): (usize, &SpriteFrame)| {
        // Where the slice is hidden, it is one pixel from outside the picture.
        let key = slice.key(picture);
        let mut frame = SpriteFrame::new([0; 2], key.map_or([1; 2], |key| key.size));
        (frame.pivot, frame.borders) = key.map_or((None, None), |key| (key.pivot, key.borders));
        frame.milliseconds = whole.milliseconds;
        (frame, Region { picture, origin: key.map_or([-1; 2], |key| key.origin) })
    };
    let (frames, regions) = whole_frames.iter().enumerate().map(frame).unzip();
    let mut sprite = Sprite::from_frames(&slice.name, frames);
    if whole_frames.len() > 1 {
        (sprite.tags, sprite.repeats) = (whole.tags.clone(), whole.repeats);
    }
    Cut { sprite, regions }
}

/// Gives a texture that holds one still picture as it is the sprites that were cut from that.
pub(crate) fn place_in_picture(cuts: Vec<Cut>, texture: &mut Texture) {
    let whole = texture.as_sprite().frame(0);
    for Cut { mut sprite, regions } in cuts {
        let frame = &mut sprite.frames[0];
        for axis in 0..2 {
            // What lies outside the picture is trimmed away.
            let (start, side) = (i64::from(regions[0].origin[axis]), whole.source_size[axis]);
            let ends = [start, start + i64::from(frame.source_size[axis])];
            let [near, far] = ends.map(|at| at.clamp(0, side.into()) as u32);
            frame.trim_size[axis] = far - near;
            frame.trim_origin[axis] = if far > near { (i64::from(near) - start) as u32 } else { 0 };
            let [near, far] = [near, far].map(|at| (at * whole.size[axis] + side / 2) / side);
            (frame.origin[axis], frame.size[axis]) = (near, far - near);
        }
        frame.borders = frame.borders.filter(|_| frame.trim_size == frame.source_size);
        (sprite.origin, sprite.size) = (frame.origin, frame.size);
        if sprite.name.is_empty() {
            texture.own_sprite = Some(sprite);
        } else if !sprite.size.contains(&0) {
            texture.sprites.push(sprite);
        }
    }
    texture.sprites.sort_by(|a, b| a.name.cmp(&b.name));
}
