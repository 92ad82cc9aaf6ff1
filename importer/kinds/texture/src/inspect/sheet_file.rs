//! A texture's sprites in the "JSON hash" of TexturePacker and Aseprite, which most 2D engines read.
//!
//! Each of those tools has its own keys for what the others lack, and readers pass over the keys that
//! they do not know. So a frame has PixiJS's `anchor` and `borders` beside Phaser's `pivot` and
//! `scale9Borders`, and tags are both PixiJS's `animations` and Aseprite's `frameTags`.

use lodestone_engine::{Content, FileContext, FileWriter, Result};
use lodestone_formats::{
    AssetId, Descriptor, Kind,
    texture::{Direction, SliceKey, Sprite, SpriteFrame, Tag, Texture},
};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

/// The kind and the part of the asset that stands for the file, beside its texture.
pub(crate) const SHEET_KIND: Kind = Kind::new("sprite-sheet");
pub(crate) const SHEET_PART: &str = "sprites";

pub(crate) struct SheetWriter;

impl FileWriter for SheetWriter {
    fn kind(&self) -> Kind {
        SHEET_KIND
    }

    fn version(&self) -> u32 {
        1
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["json"]
    }

    fn takes_in(&self) -> &'static [Kind] {
        &[Texture::KIND]
    }

    fn write(&self, cx: &FileContext<'_>) -> Result<Content> {
        let name = cx.name(cx.id())?;
        let id = AssetId::of(name.rsplit_once('#').map_or(name, |(source, _)| source));
        let texture = Texture::from_blob(&cx.blob(id)?)?;
        // Readers take it for a file's name, and a path needs no escapes to follow a URL.
        let uri = cx.uri(id).unwrap_or_default();
        Ok(write(&texture, &percent_decode_str(&uri).decode_utf8_lossy()).into())
    }
}

/// The file for a texture whose picture is called `image`.
pub(super) fn write(texture: &Texture, image: &str) -> Vec<u8> {
    let own =
        (texture.own_sprite.is_some() || texture.sprites.is_empty()).then(|| texture.as_sprite());
    let has_numbers = texture.sprites.iter().any(|sprite| sprite.name.parse::<u32>().is_ok());
    let (mut frames, mut animations) = (Vec::new(), Map::new());
    let (mut tags, mut slices) = (Vec::new(), Vec::new());
    for sprite in own.as_deref().into_iter().chain(&texture.sprites) {
        // The source's own frames are called by their numbers, which is what Aseprite's readers expect.
        let key = |index: u32| match (&*sprite.name, sprite.frames.len()) {
            ("", _) if !has_numbers => index.to_string(),
            (name, 1) if !name.is_empty() => name.into(),
            (name, _) => format!("{name}#{index}"),
        };
        let first = frames.len() as u32;
        for (index, one) in (0..).zip(&sprite.frames) {
            frames.push(format!("{}:{}", json!(key(index)), frame(one)));
        }
        if sprite.frames.len() > 1 {
            let name = if sprite.name.is_empty() { "default" } else { &sprite.name };
            animations.insert(name.into(), (0..sprite.frames.len() as u32).map(key).collect());
        }
        for tag in &sprite.tags {
            let name = within(sprite, &tag.name);
            animations.insert(name.clone(), one_loop(tag).into_iter().map(key).collect());
            let (from, to, direction) = (first + tag.from, first + tag.to, tag.direction.name());
            let mut fields = json!({"name": name, "from": from, "to": to, "direction": direction});
            if tag.repeats > 0 {
                fields["repeat"] = json!(tag.repeats.to_string());
            }
            tags.push(fields);
        }
        for slice in &sprite.slices {
            let keys = Value::from_iter(slice.keys.iter().map(|key| slice_key(key, first)));
            slices.push(json!({"name": within(sprite, &slice.name), "keys": keys}));
        }
    }
    let [w, h] = texture.stored_size;
    let meta = json!({
        "app": "lodestone", "image": image, "format": "RGBA8888", "size": {"w": w, "h": h}, "scale": "1",
        "frameTags": tags, "slices": slices,
    });
    // Tags count frames in the order of the file, which a map would not keep.
    let (frames, animations) = (frames.join(",\n"), Value::Object(animations));
    format!("{{\"frames\":{{\n{frames}\n}},\n\"animations\":{animations},\n\"meta\":{meta}}}\n")
        .into()
}

fn within(sprite: &Sprite, name: &str) -> String {
    if sprite.name.is_empty() { name.into() } else { format!("{}/{name}", sprite.name) }
}

/// The frames that play a tag when they are looped forwards.
fn one_loop(tag: &Tag) -> Vec<u32> {
    let mut frames: Vec<_> = (tag.from..=tag.to).collect();
    if matches!(tag.direction, Direction::Reverse | Direction::PingPongReverse) {
        frames.reverse();
    }
    if matches!(tag.direction, Direction::PingPong | Direction::PingPongReverse) && frames.len() > 2
    {
        let back: Vec<_> = frames[1..frames.len() - 1].iter().rev().copied().collect();
        frames.extend(back);
    }
    frames
}

fn rectangle<T: serde::Serialize>([x, y]: [T; 2], [w, h]: [u32; 2]) -> Value {
    json!({"x": x, "y": y, "w": w, "h": h})
}

fn middle_of_nine(size: [u32; 2], [left, top, right, bottom]: [u32; 4]) -> Value {
    rectangle(
        [left, top],
        [size[0].saturating_sub(left + right), size[1].saturating_sub(top + bottom)],
    )
}

/// The format has one unit, so a frame that was resized is given in texels.
fn frame(frame: &SpriteFrame) -> Value {
    let in_texels = |pixels: u32, axis: usize| {
        let ratio = f64::from(frame.size[axis]) / f64::from(frame.trim_size[axis].max(1));
        (f64::from(pixels) * ratio).round() as u32
    };
    let [offset, size] = [frame.trim_origin, frame.source_size]
        .map(|pair| [0, 1].map(|axis| in_texels(pair[axis], axis)));
    let mut fields = json!({
        "frame": rectangle(frame.origin, frame.size),
        "rotated": false,
        "trimmed": frame.trim_size != frame.source_size,
        "spriteSourceSize": rectangle(offset, frame.size),
        "sourceSize": {"w": size[0], "h": size[1]},
        "duration": frame.milliseconds,
    });
    if let Some(pivot) = frame.pivot {
        let [x, y] = [0, 1].map(|axis| f64::from(pivot[axis]) / f64::from(frame.source_size[axis]));
        fields["pivot"] = json!({"x": x, "y": y});
        fields["anchor"] = json!({"x": x, "y": y});
    }
    if let Some(borders) = frame.borders {
        let borders @ [left, top, right, bottom] =
            std::array::from_fn(|side| in_texels(borders[side], side % 2));
        fields["borders"] = json!({"left": left, "top": top, "right": right, "bottom": bottom});
        fields["scale9Borders"] = middle_of_nine(size, borders);
    }
    fields
}

fn slice_key(key: &SliceKey, first_frame: u32) -> Value {
    let frame = key.frame.saturating_add(first_frame);
    let mut fields = json!({"frame": frame, "bounds": rectangle(key.origin, key.size)});
    if let Some(borders) = key.borders {
        fields["center"] = middle_of_nine(key.size, borders);
    }
    if let Some([x, y]) = key.pivot {
        fields["pivot"] = json!({"x": x as i32, "y": y as i32});
    }
    fields
}
