//! Tells each object of a file from its siblings, in a way that edits to the others do not change.
//!
//! An object is known by the first of these that no sibling shares: its `id` key, its name, what it shows
//! and where, all of its content, and its number among objects that are the same in every way.

use lodestone_formats::scene::{LastingId, Object};

/// Gives new keys to the objects at some indices, which have one key.
type TieBreak<'a> = dyn Fn(&[usize], &mut [LastingId]) + 'a;

/// For each object, what [`LastingId::join`] adds to the id of its parent. For one with an `id` key it
/// is added to that of the object which nests the file.
pub(super) fn keys(objects: &[Object]) -> Vec<LastingId> {
    let first = |object: &Object| match object.id {
        Some(id) => id,
        None if object.name.is_empty() => by_place(object),
        None => LastingId::named(&object.name),
    };
    let mut keys: Vec<_> = objects.iter().map(first).collect();

    // An `id` key wins, as no other in its file has it.
    let steps: [&TieBreak<'_>; 3] = [
        &|tie, keys| {
            for &index in tie.iter().filter(|&&index| objects[index].id.is_none()) {
                keys[index] = by_place(&objects[index]);
            }
        },
        &|tie, keys| {
            let contents: Vec<_> = tie.iter().map(|&index| by_content(&objects[index])).collect();
            if contents.iter().any(|&content| content != contents[0]) {
                tie.iter().zip(contents).for_each(|(&index, content)| keys[index] = content);
            }
        },
        &|tie, keys| {
            for (number, &index) in (0..).zip(tie).skip(1) {
                keys[index] = variant(keys[index], number);
            }
        },
    ];
    for step in steps {
        let scope = |object: &Object| object.parent.filter(|_| object.id.is_none());
        let sorted = objects.iter().zip(&keys).zip(0..);
        let mut sorted: Vec<_> =
            sorted.map(|((object, &key), at)| ((scope(object), key), at)).collect();
        sorted.sort_unstable();
        let mut ties = sorted.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).peekable();
        if ties.peek().is_none() {
            break;
        }
        for tie in ties {
            step(&tie.iter().map(|&(_, index)| index).collect::<Vec<_>>(), &mut keys);
        }
    }
    keys
}

/// Another key that follows from this one.
pub(super) fn variant(key: LastingId, number: u64) -> LastingId {
    LastingId::described([key.to_bits(), number].map(u64::to_le_bytes).as_flattened())
}

/// Leaves out values that an author tunes, such as a light's colour or a component's fields.
fn by_place(object: &Object) -> LastingId {
    let mut bytes = Vec::with_capacity(160);
    add_text(&mut bytes, &object.name);
    for asset in [object.model, object.scene] {
        bytes.extend(asset.map_or([0; 16], |asset| *asset.as_bytes()));
    }
    // Rounded, so that a tool which writes a digit more or fewer moves nothing.
    let transform = object.transform;
    for value in [&transform.translation[..], &transform.rotation, &transform.scale].concat() {
        bytes.extend(((f64::from(value) * 1024.0).round() as i64).to_le_bytes());
    }
    bytes.extend([object.light.is_some(), object.camera.is_some()].map(u8::from));
    object.components.iter().for_each(|component| add_text(&mut bytes, &component.name));
    LastingId::described(&bytes)
}

fn by_content(object: &Object) -> LastingId {
    let mut bytes = by_place(object).to_bits().to_le_bytes().to_vec();
    bytes.extend([object.inactive, object.is_static == Some(false)].map(u8::from));
    if let Some(light) = object.light {
        let [r, g, b] = light.color;
        let values = [r, g, b, light.intensity, light.range.unwrap_or(0.0)];
        bytes.extend(values.map(f32::to_le_bytes).as_flattened());
    }
    object.components.iter().for_each(|component| add_text(&mut bytes, &component.json));
    LastingId::described(&bytes)
}

fn add_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u64).to_le_bytes());
    bytes.extend(text.as_bytes());
}
