//! Finds each object's parent by name, and puts parents first.

use std::collections::HashMap;

use lodestone_formats::scene::Object;

use super::manifest::ObjectKeys;
use crate::{Context, Error, Result, suggest};

#[derive(Clone, Copy)]
enum Mark {
    Unseen,
    /// It waits for its ancestors.
    Climbing,
    Placed(u32),
}

/// `objects` with their parents set, in the file's order except that ancestors move up.
pub(super) fn link(
    cx: &Context<'_>,
    keys: &[ObjectKeys],
    mut objects: Vec<Object>,
) -> Result<Vec<Object>> {
    let parents = find_parents(cx, keys)?;
    let mut marks = vec![Mark::Unseen; keys.len()];
    let mut ordered = Vec::with_capacity(keys.len());
    let mut line = Vec::new();
    for start in 0..keys.len() {
        let mut next = Some(start);
        let mut parent = loop {
            match next.map(|index| (index, marks[index])) {
                None => break None,
                Some((_, Mark::Placed(place))) => break Some(place),
                Some((index, Mark::Climbing)) => return Err(cycle(cx, &keys[index])),
                Some((index, Mark::Unseen)) => {
                    marks[index] = Mark::Climbing;
                    line.push(index);
                    next = parents[index];
                }
            }
        };
        while let Some(index) = line.pop() {
            let place = ordered.len() as u32;
            let object = std::mem::take(&mut objects[index]);
            ordered.push(Object { parent, ..object });
            (marks[index], parent) = (Mark::Placed(place), Some(place));
        }
    }
    Ok(ordered)
}

fn find_parents(cx: &Context<'_>, keys: &[ObjectKeys]) -> Result<Vec<Option<usize>>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, object) in keys
        .iter()
        .enumerate()
        .filter(|(_, it)| !it.name.is_empty())
    {
        by_name.entry(&object.name).or_default().push(index);
    }
    let find = |object: &ObjectKeys| {
        let Some(parent) = &object.parent else {
            return Ok(None);
        };
        let name = parent.as_ref().as_str();
        let error = match by_name.get(name).map_or(&[][..], Vec::as_slice) {
            [only] => return Ok(Some(*only)),
            [] => Error::new("scene-parent", format!("no object is called `{name}`")).help(
                suggest::did_you_mean(name, by_name.keys().copied(), "name an object of this file"),
            ),
            all => Error::new(
                "scene-parent",
                format!("{} objects are called `{name}`", all.len()),
            )
            .help("give the parent a name of its own"),
        };
        Err(cx.error_at(parent.span(), error))
    };
    keys.iter().map(find).collect()
}

fn cycle(cx: &Context<'_>, object: &ObjectKeys) -> Error {
    let message = format!("`{}` is its own ancestor", object.name);
    let error = Error::new("scene-cycle", message).help("remove one `parent` of the circle");
    match &object.parent {
        Some(parent) => cx.error_at(parent.span(), error),
        None => error,
    }
}
