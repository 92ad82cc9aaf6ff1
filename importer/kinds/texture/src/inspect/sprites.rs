//! A texture's sprites as JSON, for `inspect` and for a manifest's `details`.

use lodestone_formats::texture::{SliceKey, Sprite, SpriteFrame, Tag};
use serde_json::{Value, json};

/// Its first frame's keys, and whatever else it has.
pub(super) fn describe(sprite: &Sprite) -> Value {
    let mut fields = frame(&sprite.frame(0));
    if sprite.frames.len() > 1 {
        let timed = sprite.frames.iter().map(|one| {
            let mut fields = frame(one);
            fields["milliseconds"] = json!(one.milliseconds);
            fields
        });
        fields["frames"] = timed.collect();
        fields["repeats"] = json!(sprite.repeats);
    }
    if sprite.columns > 0 {
        fields["columns"] = json!(sprite.columns);
    }
    if !sprite.tags.is_empty() {
        fields["tags"] = sprite.tags.iter().map(tag).collect();
    }
    if !sprite.slices.is_empty() {
        let slices = sprite.slices.iter().map(|slice| {
            json!({"name": slice.name, "keys": Value::from_iter(slice.keys.iter().map(slice_key))})
        });
        fields["slices"] = slices.collect();
    }
    fields
}

fn frame(frame: &SpriteFrame) -> Value {
    let ([x, y], [width, height]) = (frame.origin, frame.size);
    let mut fields = json!({"x": x, "y": y, "width": width, "height": height});
    if frame.source_size != frame.size {
        let ([x, y], [width, height]) = (frame.trim_origin, frame.trim_size);
        fields["source_width"] = json!(frame.source_size[0]);
        fields["source_height"] = json!(frame.source_size[1]);
        fields["trim"] = json!({"x": x, "y": y, "width": width, "height": height});
    }
    with_handles(fields, frame.pivot, frame.borders)
}

fn tag(Tag { name, from, to, direction, repeats, .. }: &Tag) -> Value {
    json!({"name": name, "from": from, "to": to, "direction": direction.name(), "repeats": repeats})
}

fn slice_key(key: &SliceKey) -> Value {
    let ([x, y], [width, height]) = (key.origin, key.size);
    let fields = json!({"frame": key.frame, "x": x, "y": y, "width": width, "height": height});
    with_handles(fields, key.pivot, key.borders)
}

fn with_handles(mut fields: Value, pivot: Option<[f32; 2]>, borders: Option<[u32; 4]>) -> Value {
    if let Some(pivot) = pivot {
        fields["pivot"] = json!(pivot);
    }
    if let Some(borders) = borders {
        fields["borders"] = json!(borders);
    }
    fields
}
